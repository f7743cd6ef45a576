"""How close predictions come to their reference values.

A row whose reference or prediction is NaN is left out. So is a figure that has no value, such as
R for a constant, which keeps every result fit for JSON.
"""

import math
from typing import assert_never

import numpy as np

from app.quality.monitoring.agreement import error_statistics
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Target


def target_metrics(target: Target, predicted: Floats) -> dict[str, float]:
    """`predicted` holds values [n], probabilities [n, classes] or distances [n, materials]."""
    match target.kind:
        case "value":
            return regression_metrics(target.values, predicted)
        case "class":
            return classification_metrics(target.values, predicted)
        case "identity":
            return identity_metrics(target.values, predicted)
        case unknown:
            assert_never(unknown)


def rmse(reference: Floats, predicted: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - reference))))


def regression_metrics(reference: Floats, predicted: Floats) -> dict[str, float]:
    """n, rmse, bias (predicted - reference), sep, slope, r, r2, rpd and mre (in percent).

    `slope` and `r2` are ISO 12099's, of lab on predicted. `rpd` is the lab's SD over `rmse`.
    """
    known = np.isfinite(reference) & np.isfinite(predicted)
    y, fitted = reference[known].astype(np.float64), predicted[known].astype(np.float64)
    if not len(y):
        return {"n": 0.0}
    found = error_statistics(fitted, y)
    figures = {"n": len(y), "rmse": found.rmsep, "bias": found.bias, "sep": found.sep}
    if (line := found.line) and line.r2 is not None:
        r = math.copysign(math.sqrt(max(line.r2, 0)), line.slope)
        figures |= {"slope": line.slope, "r": r, "r2": line.r2}
    if len(y) > 1 and found.rmsep:
        figures["rpd"] = y.std(ddof=1) / found.rmsep
    if y.all():
        figures["mre"] = 100 * np.abs(fitted / y - 1).mean()
    return {name: float(value) for name, value in figures.items() if value is not None}


def confusion_matrix(labels: Floats | Indices, probabilities: Floats) -> Indices:
    """Counts [true class, predicted class]."""
    known = np.isfinite(labels) & np.isfinite(probabilities).all(axis=1)
    counts = np.zeros((probabilities.shape[1],) * 2, np.intp)
    np.add.at(counts, (labels[known].astype(np.intp), probabilities[known].argmax(axis=1)), 1)
    return counts


def class_scores(confusion: Indices) -> dict[str, Floats]:
    """Precision, recall and f1 [classes]; 0 where a class never occurs or is never predicted."""
    hits, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        "precision": hits / np.maximum(predicted, 1),
        "recall": hits / np.maximum(true, 1),
        "f1": 2 * hits / np.maximum(true + predicted, 1),
    }


def identity_metrics(labels: Floats, distances: Floats) -> dict[str, float]:
    """Shares of scans. Labels past the library's materials are of ones that it lacks.

    `sensitivity`: match their own material. `specificity`: match no other. `identified`: do both.
    `false_passes`: match exactly one material, which is not their own.
    """
    answered = ~np.isnan(distances).any(axis=1)
    labels, matches = labels[answered], distances[answered] <= 1
    own = labels[:, None] == np.arange(distances.shape[1])
    members, found, others = own.any(axis=1), (matches & own).any(axis=1), (matches & ~own).sum(1)
    figures = {"n": float(len(labels))}
    if members.any():
        figures["sensitivity"] = float(found[members].mean())
        figures["identified"] = float((found & (others == 0))[members].mean())
    if (rivalled := (~own).any(axis=1)).any():
        figures["specificity"] = float((others == 0)[rivalled].mean())
        figures["false_passes"] = float((~found & (others == 1))[rivalled].mean())
    return figures


def classification_metrics(labels: Floats | Indices, probabilities: Floats) -> dict[str, float]:
    """n, accuracy, balanced_accuracy, Cohen's kappa, and precision, recall and f1 by class size."""
    confusion = confusion_matrix(labels, probabilities)
    count = confusion.sum()
    if not count:
        return {"n": 0.0}
    shares = confusion.sum(axis=1) / count
    scores = class_scores(confusion)
    accuracy = confusion.trace() / count
    chance = shares @ confusion.sum(axis=0) / count
    figures = {
        "n": count,
        "accuracy": accuracy,
        "balanced_accuracy": scores["recall"][shares > 0].mean(),
        **{name: shares @ values for name, values in scores.items()},
    }
    if chance < 1:
        figures["kappa"] = (accuracy - chance) / (1 - chance)
    return {name: float(value) for name, value in figures.items()}
