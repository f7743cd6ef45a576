"""A control chart of errors over time, with the limits and run rules of ISO 12099."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from app.history.alarms import Alarm, Rule
from app.history.due_charts import Place
from app.models.result import Status
from app.text.names import name_key

WARNING_LIMIT = 2.0
ACTION_LIMIT = 3.0
LONG_RUN = 9

# From the best to the worst.
ChartState = Literal["no_data", "in_control", "no_baseline", "warning", "action"]

RULE_SENTENCES: dict[Rule, str] = {
    "beyond_action_limit": "A point is beyond the action limit.",
    "two_of_three_beyond_warning": "Two of three points are beyond the same warning limit.",
    "nine_on_one_side": "Nine points in a row are on one side.",
    "rejected": "The model rejects the check sample.",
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

    @property
    def place(self) -> Place:
        return self.measured_at, self.record_id


@dataclass(frozen=True)
class Chart:
    """`instruments` has the state of each one's latest point, and `state` the worst of those.

    `alarmed` are those with an open alarm on this chart, whatever their latest point.
    The limits are for an instrument without a correction. A class has none.
    """

    target: str
    unit: str | None
    standard_error: float | None
    warning_limit: float | None
    action_limit: float | None
    state: ChartState
    instruments: dict[str, ChartState]
    alarmed: list[str]
    points: list[ChartPoint]


@dataclass(frozen=True)
class Stretch:
    """Consecutive points that call for action. `onset` is when the run behind the first began."""

    points: list[ChartPoint]
    onset: datetime


def draw_chart(
    target: str,
    unit: str | None,
    standard_error: float | None,
    points: Sequence[ChartPoint],
    alarms: Sequence[Alarm],
) -> Chart:
    """The chart of points that `judge_points` has judged."""
    keys = _instrument_keys(points)
    latest = {keys[point.instrument_id]: point for point in points}
    instruments = {point.instrument_id or "": point.state for point in latest.values()}
    alarmed = {alarm.series.instrument_key for alarm in alarms if alarm.state == "open"}
    return Chart(
        target,
        unit,
        standard_error,
        warning_limit=standard_error and WARNING_LIMIT * standard_error,
        action_limit=standard_error and ACTION_LIMIT * standard_error,
        state=worst_state(instruments.values()),
        instruments=instruments,
        alarmed=[point.instrument_id or "" for key, point in latest.items() if key in alarmed],
        points=list(points),
    )


def judge_points(
    points: Sequence[ChartPoint], alarms: Iterable[Alarm] = (), *, dead_band: float = 0.0
) -> list[Stretch]:
    """Set the score, rules and state of `points` (oldest first), and return their stretches.

    Each instrument is judged by itself. Its run starts again with a new correction, and after a
    stretch whose alarm, among the chart's `alarms`, a person has closed.
    """
    stretches: list[Stretch] = []
    for run in _runs(points, alarms):
        scores = [_score(point) for point in run]
        for index, rules in enumerate(broken_rules(scores, dead_band=dead_band)):
            point = run[index]
            point.rules = ["rejected"] if point.status == "rejected" else rules
            if point.rules or abs(scores[index]) > WARNING_LIMIT:
                point.state = "action" if point.rules else worst_state([point.state, "warning"])
            if point.rules and index and run[index - 1].rules:
                stretches[-1].points.append(point)
            elif point.rules:
                first = run[_run_start(scores, index, point.rules)]
                stretches.append(Stretch([point], first.measured_at))
    return stretches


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
        if abs(score) > WARNING_LIMIT and _earlier_warnings(scores, index):
            rules.append("two_of_three_beyond_warning")
        if side and run >= LONG_RUN:
            rules.append("nine_on_one_side")
        broken.append(rules)
    return broken


def worst_state(states: Iterable[ChartState]) -> ChartState:
    return max(states, key=get_args(ChartState).index, default="no_data")


def _earlier_warnings(scores: Sequence[float], index: int) -> list[int]:
    """Those of the two points before this one that are beyond the warning limit on its side."""
    side = 1 if scores[index] > 0 else -1
    return [at for at in range(max(index - 2, 0), index) if side * scores[at] > WARNING_LIMIT]


def _run_start(scores: Sequence[float], index: int, rules: Sequence[Rule]) -> int:
    if "nine_on_one_side" in rules:
        return index - LONG_RUN + 1
    return _earlier_warnings(scores, index)[0] if "two_of_three_beyond_warning" in rules else index


def _runs(points: Sequence[ChartPoint], alarms: Iterable[Alarm]) -> list[list[ChartPoint]]:
    restarts: dict[tuple[str, int | None], list[Place]] = {}
    for alarm in alarms:
        if alarm.last_place:
            own = (alarm.series.instrument_key, alarm.correction)
            restarts.setdefault(own, []).append(alarm.last_place)
    runs: dict[tuple[object, ...], list[ChartPoint]] = {}
    keys = _instrument_keys(points)
    for point in points:
        own = (keys[point.instrument_id], point.correction)
        passed = sum(place < point.place for place in restarts.get(own, ()))
        runs.setdefault((*own, passed), []).append(point)
    return list(runs.values())


def _instrument_keys(points: Sequence[ChartPoint]) -> dict[str | None, str]:
    return {name: name_key(name or "") for name in {point.instrument_id for point in points}}


def _score(point: ChartPoint) -> float:
    if point.predicted is not None and point.reference is not None and point.standard_error:
        point.error = point.predicted - point.reference
        point.score = point.error / point.standard_error
    return point.score or 0.0
