"""Conformal 95% prediction intervals, from errors on samples that the model never saw."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls
from scipy.special import chdtri, ndtri

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.preprocessing.wobble import wobbled
from training.recipe import Predictor
from training.trust.control_limits import sample_weights, t_quantile, weighted_quantile

COVERAGE = 0.95
# An addition's intervals also cover at least this share, with this confidence.
TOLERANCE_COVERAGE, TOLERANCE_CONFIDENCE = 0.9, 0.95
# What the errors show counts as much as what is expected once this many samples show it.
PRIOR_SAMPLES = 60
# With nothing else known, this share of a typical error is taken to grow with distance.
PRIOR_DISTANCE_SHARE = 0.5
# The pattern of errors, whose mean is 1, stays above this.
NARROWEST = 0.4
# Gross outliers must not decide the pattern, so errors stop at this quantile.
ERROR_CEILING = 0.97
# A calibration scanned in one sitting can hide how fragile a model is. Its intervals must hold on
# an instrument whose wobble is this share of the ordinary one.
STEADIEST_WOBBLE, WOBBLED_SCANS = 0.1, 100


@dataclass(frozen=True)
class IntervalModel:
    """The half-width for an ordinary spectrum: quadratic in the value, linear in T and √Q.

    Values [n] and (mahalanobis, residual) [n, 2] -> [n].
    """

    centre: float
    polynomial: Floats  # in the value less `centre`, lowest power first
    per_distance: Floats
    least: float

    @classmethod
    def fit(
        cls, predicted: Floats, errors: Floats, distances: Floats, groups: Indices
    ) -> "IntervalModel":
        """Normalised conformal prediction, in which a sample counts once however often scanned."""
        weights = sample_weights(groups)
        sizes = np.abs(errors) + 1e-7 * (np.abs(predicted).max() or 1)
        pattern = _pattern(predicted, sizes, np.minimum(distances, 1), weights)
        factor = _conformal_factor(sizes / pattern(predicted, distances), weights)
        return replace(
            pattern,
            polynomial=pattern.polynomial * factor,
            per_distance=pattern.per_distance * factor,
            least=pattern.least * factor,
        )

    def __call__(self, values: Floats, distances: Floats) -> Floats:
        constant, slope, curvature = self.polynomial.tolist()
        offset = values - self.centre
        by_value = (offset * curvature + slope) * offset + constant
        # Past their control limits, the widening for suspect scans takes over.
        by_distance = np.minimum(distances, 1) @ self.per_distance
        half_widths: Floats = np.maximum(by_value + by_distance, self.least)
        return half_widths


def wobble_half_width(predict: Predictor, data: Dataset) -> float:
    """The half-width that holds what even a very steady instrument's wobble does to a value."""
    random = np.random.default_rng(0)
    scans = data.take(random.integers(len(data), size=WOBBLED_SCANS))
    moved = predict(wobbled(scans.spectra, random, STEADIEST_WOBBLE), scans.covariates)
    return float(np.quantile(np.abs(moved - predict(scans.spectra, scans.covariates)), COVERAGE))


def _pattern(predicted: Floats, sizes: Floats, distances: Floats, weights: Floats) -> IntervalModel:
    """Errors may rise or fall with level, but only rise towards its ends and with distance."""
    centre, low, span = predicted.mean(), predicted.min(), np.ptp(predicted) or 1.0
    level = (predicted - low) / span
    remoteness = np.column_stack([np.square((predicted - centre) / span), distances])
    features = np.column_stack([1 - level, level, remoteness])
    sizes = np.minimum(sizes, np.quantile(sizes, ERROR_CEILING))
    root = np.sqrt(weights)
    seen = nnls(features * root[:, None], sizes * root / np.average(sizes, weights=weights))[0]

    typical = np.maximum(np.average(remoteness, axis=0, weights=weights), [0.02, 0.1, 0.1])
    expected = np.append([1 - PRIOR_DISTANCE_SHARE] * 2, PRIOR_DISTANCE_SHARE / 3 / typical)
    at_low, at_high, curvature, *per_distance = expected + _evidence(weights) * (seen - expected)
    slope = (at_high - at_low) / span
    polynomial = np.array([at_low + slope * (centre - low), slope, curvature / span**2])
    return IntervalModel(float(centre), polynomial, np.array(per_distance), NARROWEST)


def _conformal_factor(ratios: Floats, weights: Floats) -> float:
    """The ratio that a new sample stays under with probability COVERAGE.

    Under 19 samples no rank has that probability, and a few more pin it down poorly. Student's t
    then speaks for the tail, and yields to the ranks as they grow in number.
    """
    samples = round(weights.sum())
    ranked = weighted_quantile(ratios, weights, conformal_share(samples))
    spread = np.sqrt(np.average(np.square(np.minimum(ratios, ranked)), weights=weights))
    student = float(spread * t_quantile(samples, (1 + COVERAGE) / 2))
    return student + _evidence(weights) * (ranked - student)


def cluster_factors(
    ratios: Floats, groups: Indices, populations: Indices, nearest: Indices, clusters: int
) -> Floats:
    """A factor [clusters] on the intervals, so that they hold for each addition to a calibration.

    `ratios` are errors over half-widths. Where the checks cannot tell two additions apart, both
    get the wider intervals.
    """
    factors = np.zeros(clusters)
    for population in np.unique(populations):
        own = populations == population
        weights = sample_weights(groups[own])
        factor = _conformal_factor(ratios[own], weights)
        if population:
            factor = max(factor, _tolerance_factor(ratios[own], weights))
        likely = np.bincount(nearest[own], minlength=clusters) > (1 - COVERAGE) * own.sum()
        factors[likely] = np.maximum(factors[likely], factor)
    return np.where(factors > 0, factors, factors.max() or 1)


def _tolerance_factor(ratios: Floats, weights: Floats) -> float:
    """The normal tolerance limit: twenty samples' errors are often small by luck."""
    samples = weights.sum()
    variance = weights @ np.square(ratios) / chdtri(samples, TOLERANCE_CONFIDENCE)
    return float(ndtri((1 + TOLERANCE_COVERAGE) / 2) * np.sqrt(variance))


def conformal_share(samples: int) -> float:
    """The share of `samples` to cover, for the next to be covered with probability COVERAGE."""
    return min(1, COVERAGE * (samples + 1) / samples)


def _evidence(weights: Floats) -> float:
    return float(weights.sum() / (weights.sum() + PRIOR_SAMPLES))
