"""A control chart of errors over time, with the limits and run rules of ISO 12099."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from app.history.alarms import Rule
from app.models.result import Status

WARNING_LIMIT = 2.0
ACTION_LIMIT = 3.0
LONG_RUN = 9

ChartState = Literal["no_data", "in_control", "warning", "action"]

RULE_WORDS: dict[Rule, str] = {
    "beyond_action_limit": "a point beyond the action limit",
    "two_of_three_beyond_warning": "two of three points beyond the same warning limit",
    "nine_on_one_side": "nine points in a row on one side",
    "rejected": "a check sample that the model no longer knows",
}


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
    """The first point of each stretch that calls for action."""
    # Without what came before them, the first points would pass for the start of a run.
    unsure = {p.record_id for p in chart.points[:LONG_RUN]} if has_earlier_points else set()
    return [
        point
        for series in _series(chart.points)
        for before, point in zip([None, *series], series, strict=False)
        if point.rules and not (before and before.rules) and point.record_id not in unsure
    ]


def broken_rules(scores: Sequence[float], *, dead_band: float = 0.0) -> list[list[Rule]]:
    """The rules that each point completes. `scores` are errors in SEPs, oldest first.

    A point within `dead_band` of zero is on neither side.
    """
    broken: list[list[Rule]] = []
    run = last_side = 0
    for index, score in enumerate(scores):
        side = (score > dead_band) - (score < -dead_band)
        run = run + 1 if side == last_side else 1
        last_side = side
        rules: list[Rule] = []
        if abs(score) > ACTION_LIMIT:
            rules.append("beyond_action_limit")
        if abs(score) > WARNING_LIMIT and any(
            side * earlier > WARNING_LIMIT for earlier in scores[max(index - 2, 0) : index]
        ):
            rules.append("two_of_three_beyond_warning")
        if side and run >= LONG_RUN:
            rules.append("nine_on_one_side")
        broken.append(rules)
    return broken


def point_state(score: float, rules: Sequence[Rule]) -> ChartState:
    if rules:
        return "action"
    return "warning" if abs(score) > WARNING_LIMIT else "in_control"


def worst_state(states: Iterable[ChartState]) -> ChartState:
    order: tuple[ChartState, ...] = ("no_data", "in_control", "warning", "action")
    return max(states, key=order.index, default="no_data")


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
