"""Scores a model's outputs against reference values, as the service would have answered them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from app.models.graph import Outputs
from app.models.result import Result, Status
from app.models.targets import ValuePrediction
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset, Target
from training.evaluation.figures_of_merit import target_metrics

# The figures that people are shown, in this order.
METRIC_NAMES = {
    "n": "Scans",
    "rmse": "RMSE",
    "bias": "Bias",
    "sep": "SEP",
    "slope": "Slope",
    "r2": "R²",
    "rpd": "RPD",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "coverage": "Coverage",
    "half_width": "95% interval (±)",
}
SHARES = {"accuracy", "balanced_accuracy", "coverage"}


@dataclass(frozen=True)
class Score:
    """One target's figures, on the scans that have a reference value.

    `answered` leaves out rejected scans, as the service does. It adds `coverage` (of intervals or
    plausible classes) and, for a value, the median `half_width`. `all_scans` leaves none out.
    """

    answered: dict[str, float]
    all_scans: dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    scans: int
    statuses: dict[str, int]
    targets: dict[str, Score]
    pairs: dict[str, tuple[Floats, Floats]]  # reference values and predictions


def evaluate(data: Dataset, outputs: Outputs, results: Sequence[Result]) -> Evaluation:
    """`outputs` and `results` are a model's for `data`, whose classes must be the model's."""
    counts = Counter(result.status for result in results)
    return Evaluation(
        len(data),
        {status: counts[status] for status in get_args(Status)},
        {target.name: _score(target, outputs, results) for target in data.targets},
        {target.name: (target.values, outputs[target.name]) for target in data.targets},
    )


def _score(target: Target, outputs: Outputs, results: Sequence[Result]) -> Score:
    predicted = outputs[target.name].astype(np.float64)
    everything = target_metrics(target, predicted)
    answers = {row: by[target.name] for row in target.known if (by := results[row].predictions)}
    predicted[~np.isin(np.arange(len(results)), list(answers))] = np.nan
    answered = target_metrics(target, predicted)
    if held := [each.covers(target.reference(row)) for row, each in answers.items()]:
        answered["coverage"] = float(np.mean(held))
    if widths := [
        each.half_width for each in answers.values() if isinstance(each, ValuePrediction)
    ]:
        answered["half_width"] = float(np.median(widths))
    return Score(answered, everything)


def show_number(value: float) -> str:
    """Four significant digits, and no exponent for everyday sizes."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def show_metric(metrics: Mapping[str, float], key: str) -> str:
    if key not in metrics:
        return "-"
    return f"{metrics[key]:.1%}" if key in SHARES else show_number(metrics[key])
