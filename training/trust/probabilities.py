"""Calibrated class probabilities, and the conformal set of classes that cannot be ruled out."""

import numpy as np
from scipy.optimize import minimize_scalar

from app.spectra.spectrum import Floats, Indices
from training.graph.operations import softmax
from training.trust.control_limits import sample_weights, specimens, weighted_quantile
from training.trust.intervals import conformal_share

LEAST_PROBABILITY = 1e-30  # Within float32.
# However good the model is on the whole, a class this probable is not ruled out.
ALWAYS_PLAUSIBLE = 0.1
LOG_TEMPERATURE_RANGE = (-3.0, 4.0)


def temperature_scaled(probabilities: Floats, temperature: Floats | float) -> Floats:
    """Temperature scaling, which keeps the classes' order. `temperature` is a number or [n, 1]."""
    return softmax(np.log(np.maximum(probabilities, LEAST_PROBABILITY)) / temperature)


def fit_temperature(held_out: Floats, labels: Indices, groups: Indices) -> float:
    """The temperature of least log loss.

    Labels are softened by the rule of succession, as in Platt scaling: a few samples without a
    mistake then do not lead to certainty.
    """
    weights = sample_weights(specimens(groups, labels))
    # The doubt goes to the runner-up. Spread over all classes, it would blur even the absurd ones.
    rivals = np.where(np.eye(held_out.shape[1], dtype=bool)[labels], -1, held_out).argmax(axis=1)
    doubt = 1 / (weights.sum() + 2)
    rows = np.arange(len(labels))

    def loss(log_temperature: float) -> float:
        logs = np.log(temperature_scaled(held_out, np.exp(log_temperature)) + 1e-300)
        return -float(weights @ ((1 - doubt) * logs[rows, labels] + doubt * logs[rows, rivals]))

    return float(np.exp(minimize_scalar(loss, bounds=LOG_TEMPERATURE_RANGE, method="bounded").x))


def plausible_threshold(calibrated: Floats, labels: Indices, groups: Indices) -> float:
    """The probability that a new sample's true class reaches, at the stated coverage."""
    of_true_class = calibrated[np.arange(len(labels)), labels]
    samples = specimens(groups, labels)
    share = conformal_share(samples.max() + 1)
    return min(-weighted_quantile(-of_true_class, sample_weights(samples), share), ALWAYS_PLAUSIBLE)


def plausible_coverage(probabilities: Floats, labels: Indices, threshold: float) -> float:
    """The share of scans whose true class is the label or at least `threshold` probable."""
    of_true_class = probabilities[np.arange(len(labels)), labels]
    return float(np.mean(of_true_class >= np.minimum(threshold, probabilities.max(axis=1))))
