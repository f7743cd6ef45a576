"""The control chart's limits and run rules, modelled on ISO 12099."""

from collections.abc import Iterable, Sequence
from typing import Literal

from app.history.alarms import Rule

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
