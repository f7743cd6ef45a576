"""95% intervals for a value, from errors on samples that its model never saw."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from app.spectra.spectrum import Floats, Indices
from training.trust.limits import sample_weights, tail_reach, weighted_quantile

COVERAGE = 0.95
# The errors' own pattern counts as much as the expected one once this many samples show it.
PRIOR_SAMPLES = 60
# With nothing else known, this share of a typical error is taken to grow with distance.
PRIOR_DISTANCE_SHARE = 0.3
# No interval is narrower than this share of the typical one.
NARROWEST = 0.4


@dataclass(frozen=True)
class ErrorScale:
    """Half an interval for an ordinary spectrum: linear in the value and in two distances.

    Values [n] and (mahalanobis, residual) [n, 2] -> [n].
    """

    constant: float
    per_value: float
    per_distance: Floats
    least: float

    @classmethod
    def fit(
        cls, predicted: Floats, errors: Floats, distances: Floats, groups: Indices
    ) -> "ErrorScale":
        """Normalised conformal prediction, in which a sample counts once however often scanned."""
        weights = sample_weights(groups)
        samples = round(weights.sum())
        sizes = np.abs(errors) + 1e-7 * (np.abs(predicted).max() or 1)
        pattern = _pattern(predicted, sizes, np.minimum(distances, 1.5), weights)
        ratios = sizes / pattern(predicted, distances)
        return pattern.times(_conformal_factor(ratios, weights, samples))

    def times(self, factor: float) -> "ErrorScale":
        return ErrorScale(
            self.constant * factor,
            self.per_value * factor,
            self.per_distance * factor,
            self.least * factor,
        )

    def __call__(self, values: Floats, distances: Floats) -> Floats:
        linear = distances @ self.per_distance + (values * self.per_value + self.constant)
        return np.maximum(linear, self.least)


def _pattern(predicted: Floats, sizes: Floats, distances: Floats, weights: Floats) -> ErrorScale:
    """How errors vary, with a mean near 1. They may fall with level, but never with distance."""
    low, span = predicted.min(), np.ptp(predicted) or 1.0
    level = (predicted - low) / span
    features = np.column_stack([1 - level, level, distances])
    # Wrong lab values must not decide the pattern.
    sizes = np.minimum(sizes, np.quantile(sizes, 0.97))
    sizes = sizes / np.average(sizes, weights=weights)
    root = np.sqrt(weights)
    seen = nnls(features * root[:, None], sizes * root)[0]
    typical = np.maximum(np.average(distances, axis=0, weights=weights), 0.1)
    expected = np.array([*[1 - PRIOR_DISTANCE_SHARE] * 2, *(PRIOR_DISTANCE_SHARE / 2 / typical)])
    trust = weights.sum() / (weights.sum() + PRIOR_SAMPLES)
    at_low, at_high, *per_distance = expected + trust * (seen - expected)
    slope = (at_high - at_low) / span
    return ErrorScale(at_low - slope * low, slope, np.array(per_distance), NARROWEST)


def _conformal_factor(ratios: Floats, weights: Floats, samples: int) -> float:
    """The ratio that a new sample stays under with probability COVERAGE.

    Under 19 samples no rank has that probability, and a few more pin it down poorly. Student's t
    then speaks for the tail, and yields to the ranks as they grow in number.
    """
    ranked = weighted_quantile(ratios, weights, min(1, COVERAGE * (samples + 1) / samples))
    clipped = np.minimum(ratios, ranked)
    spread = np.sqrt(np.average(np.square(clipped), weights=weights))
    student = float(spread * tail_reach(samples, (1 + COVERAGE) / 2))
    trust = samples / (samples + PRIOR_SAMPLES)
    return student + trust * (ranked - student)
