"""A control chart of errors over time, with each instrument's series judged by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from app.history.alarms import Rule
from app.models.result import Status
from app.quality.monitoring.run_rules import (
    ACTION_LIMIT,
    LONG_RUN,
    WARNING_LIMIT,
    ChartState,
    broken_rules,
    point_state,
    worst_state,
)


@dataclass(slots=True)
class ChartPoint:
    """One sample on one instrument. error = predicted - reference; score = error / standard_error.

    A corrected instrument has a standard error of its own, so limits are drawn point by point.
    """

    record_id: str
    lab_value_id: int | None
    sample_id: str | None
    instrument_id: str | None
    measured_at: datetime
    correction: int | None
    status: Status
    predicted: float | None
    reference: float | None
    standard_error: float | None
    error: float | None = None
    score: float | None = None
    state: ChartState = "in_control"
    rules: list[Rule] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    """`instruments` has the state of each one's latest point, and `state` the worst of those.

    The limits are for an instrument without a correction. A class has none.
    """

    target: str
    unit: str | None
    standard_error: float | None
    warning_limit: float | None
    action_limit: float | None
    state: ChartState
    instruments: dict[str, ChartState]
    points: list[ChartPoint]


def draw_chart(
    target: str,
    unit: str | None,
    standard_error: float | None,
    points: Sequence[ChartPoint],
    *,
    dead_band: float = 0.0,
) -> Chart:
    """Scores and judges `points`, which are oldest first. A new correction starts a new run."""
    for series in _series(points):
        scores = [_score(point) for point in series]
        judged = zip(series, scores, broken_rules(scores, dead_band=dead_band), strict=True)
        for point, score, rules in judged:
            point.rules = ["rejected"] if point.status == "rejected" else rules
            point.state = point_state(score, point.rules)
    instruments = {point.instrument_id or "": point.state for point in points}
    return Chart(
        target,
        unit,
        standard_error,
        warning_limit=standard_error and WARNING_LIMIT * standard_error,
        action_limit=standard_error and ACTION_LIMIT * standard_error,
        state=worst_state(instruments.values()),
        instruments=instruments,
        points=list(points),
    )


def onsets(chart: Chart, *, has_earlier_points: bool) -> list[ChartPoint]:
    """The points at which a series began to call for action. One drift is one alarm."""
    # Without what came before them, the first points would pass for the start of a run.
    unsure = {p.record_id for p in chart.points[:LONG_RUN]} if has_earlier_points else set()
    return [
        point
        for series in _series(chart.points)
        for before, point in zip([None, *series], series, strict=False)
        if point.rules and not (before and before.rules) and point.record_id not in unsure
    ]


def _series(points: Sequence[ChartPoint]) -> list[list[ChartPoint]]:
    found: dict[tuple[str | None, int | None], list[ChartPoint]] = {}
    for point in points:
        found.setdefault((point.instrument_id, point.correction), []).append(point)
    return list(found.values())


def _score(point: ChartPoint) -> float:
    if point.predicted is not None and point.reference is not None and point.standard_error:
        point.error = point.predicted - point.reference
        point.score = point.error / point.standard_error
    return point.score or 0.0
