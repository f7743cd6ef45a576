"""A library's graph: the distance from every material, and the checks that find a broken scan.

A sound scan of an unknown material passes those checks, so that a claim on it fails.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from app.models import checks
from app.models.manifest import Check
from app.spectra.spectrum import Floats
from training.identity.material import ClassModel, MaterialFit, identity_views
from training.trust.control_limits import Span
from training.trust.outlier_checks import Diagnosis
from training.trust.signal import LEAST_TIED_SHARE, LEAST_TIES, normalise, tied_extremes

# A scan is broken if its bands are this many times stronger or weaker than any in the library,
SCALE_FACTOR = 5.0
# or if one point stands out this many times further, and at least by this share of the scan's SD.
SPIKE_FACTOR, LEAST_SPIKE = 3.0, 0.5
USUAL_SHARE = 0.99


class Distances:
    """Spectra [n, points] -> [n, materials], each 1 at that material's limit. Traceable."""

    def __init__(self, materials: Sequence[MaterialFit], false_rejection: float) -> None:
        self.materials, self.false_rejection = list(materials), false_rejection
        limits = np.array([each.limits for each in materials]).T
        models = zip(*(each.models for each in materials), strict=True)
        self._views = [_SquaredDistances(*view) for view in zip(models, limits, strict=True)]

    def __call__(self, spectra: Floats, covariates: Floats | None = None) -> Floats:
        views = zip(self._views, identity_views(spectra), strict=True)
        shape, derivative = (squares(features) for squares, features in views)
        distances: Floats = np.sqrt(np.maximum(np.maximum(shape, derivative), 0))
        return distances


class _SquaredDistances:
    """All models of one view, multiplied out so that two products serve. That needs float64."""

    def __init__(self, models: Sequence[ClassModel], limits: Floats) -> None:
        means = np.array([each.mean for each in models])
        weights = np.array([each.weights for each in models]) / limits[:, None]
        directions = np.array([each.directions for each in models]) * weights[:, None]
        self._squares = np.hstack([weights**2, -2 * weights**2 * means]).T
        self._constants = np.square(weights * means).sum(axis=1)
        self._shape = (-1, *directions.shape[:2])
        self._directions = directions.reshape(-1, means.shape[1]).T
        self._centres = np.einsum("mkf,mf->mk", directions, means).ravel()

    def __call__(self, features: Floats) -> Floats:
        features = features.astype(np.float64)
        whole = np.hstack([np.square(features), features]) @ self._squares + self._constants
        scores = features @ self._directions - self._centres
        squares: Floats = whole - np.sum(np.square(scores).reshape(self._shape), axis=2)
        return squares


@dataclass(frozen=True)
class SoundScan:
    """Spectra -> the graph's diagnostics and deviation. Traceable."""

    least_spread: float
    scale: Span
    most_ties: float
    spike_limits: Floats

    checks = tuple(
        Check(name=name, suspect_above=1, reject_above=1)
        for name in (checks.PEAK, checks.SCALE, checks.SATURATION)
    )

    @classmethod
    def fit(cls, spectra: Floats) -> "SoundScan":
        least_spread = 1e-6 * float(np.median(spectra.std(axis=1))) or 1e-12
        shapes, _, spreads = normalise(spectra, least_spread)
        low, high = np.quantile(np.log(spreads), [1 - USUAL_SHARE, USUAL_SHARE], axis=0)
        ties = 2 * float(np.quantile(tied_extremes(spectra), USUAL_SHARE))
        spikes = maximum_filter1d(np.quantile(_spikes(shapes), USUAL_SHARE, axis=0), 9)
        return cls(
            least_spread,
            Span.between(low - np.log(SCALE_FACTOR), high + np.log(SCALE_FACTOR)),
            max(ties, LEAST_TIES, LEAST_TIED_SHARE * spectra.shape[1]),
            np.maximum(SPIKE_FACTOR * spikes, LEAST_SPIKE),
        )

    def __call__(self, spectra: Floats, *others: object) -> Diagnosis:
        shapes, _, spreads = normalise(spectra, self.least_spread)
        deviation = _spikes(shapes) / self.spike_limits
        scores = [
            np.max(deviation, axis=1, keepdims=True),
            np.abs(self.scale(np.log(spreads))),
            tied_extremes(spectra) / self.most_ties,
        ]
        return Diagnosis(np.hstack(scores), deviation)


def _spikes(shapes: Floats) -> Floats:
    """How far each point lies beyond both of its neighbours, or an end beyond its only one."""
    steps = np.diff(shapes, axis=1)
    before, after = np.hstack([-steps[:, :1], steps]), np.hstack([-steps, steps[:, -1:]])
    heights: Floats = np.maximum(np.minimum(before, after), -np.maximum(before, after))
    return np.maximum(heights, 0)
