"""Scores a model's outputs against reference values, as the service would have answered them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from app.models.graph import Outputs
from app.models.result import Result, Status
from app.models.targets import ValuePrediction, half_width_output
from training.data.dataset import Dataset
from training.evaluation.figures_of_merit import target_metrics
from training.wording import show_number

# The figures that people are shown, in this order. Each is a key of the wording too.
METRICS = (
    "n", "rmse", "bias", "sep", "slope", "r2", "rpd", "accuracy", "balanced_accuracy", "kappa",
    "coverage", "half_width", "sensitivity", "specificity", "identified", "false_passes",
)  # fmt: skip
SHARES = {"accuracy", "balanced_accuracy", "coverage", *METRICS[-4:]}


@dataclass(frozen=True)
class Score:
    """One target's figures. `data` and `outputs` are the scans that have a reference value.

    `answered` leaves out rejected scans, as the service does. It adds `coverage` (of intervals or
    plausible classes) and, for a value, the median `half_width`. `all_scans` leaves none out.
    """

    data: Dataset
    outputs: Outputs
    answered: dict[str, float]
    all_scans: dict[str, float]

    def rows(self, key: str) -> dict[str, dict[str, float]]:
        """The figures as rows of the report, under `key`: two where scans were rejected."""
        if self.answered["n"] == len(self.data):
            return {key: self.answered}
        return {key: self.all_scans, "test_answered": self.answered}


@dataclass(frozen=True)
class Evaluation:
    """`targets` has those with at least one reference value."""

    scans: int
    statuses: dict[str, int]
    targets: dict[str, Score]


def evaluate(data: Dataset, outputs: Outputs, results: Sequence[Result]) -> Evaluation:
    """`outputs` and `results` are a model's for `data`, whose classes must be the model's."""
    counts = Counter(result.status for result in results)
    scores = {}
    for target in data.targets:
        if len(rows := target.known):
            own = {name: output[rows] for name, output in outputs.items()}
            scores[target.name] = _score(data.for_target(target), own, [results[r] for r in rows])
    return Evaluation(len(data), {status: counts[status] for status in get_args(Status)}, scores)


def _score(data: Dataset, outputs: Outputs, results: Sequence[Result]) -> Score:
    target = data.target
    predicted = outputs[target.name].astype(np.float64)
    everything = target_metrics(target, predicted)
    answers = {row: by[target.name] for row, each in enumerate(results) if (by := each.predictions)}
    predicted[[each.predictions is None for each in results]] = np.nan
    answered = target_metrics(target, predicted)
    held = [each.covers(target.reference(row)) for row, each in answers.items()]
    if held and not target.library:
        answered["coverage"] = float(np.mean(held))
    if any(isinstance(each, ValuePrediction) for each in answers.values()):
        answered["half_width"] = float(
            np.median(outputs[half_width_output(target.name)][list(answers)])
        )
    return Score(data, outputs, answered, everything)


def show_metric(metrics: Mapping[str, float], key: str) -> str:
    if key not in metrics:
        return "-"
    return f"{metrics[key]:.1%}" if key in SHARES else show_number(metrics[key])
