"""One material's model: regularised Mahalanobis distances, with a limit from held-out samples.

A scan must be near in two views: its broad shape, as in SIMCA, and its first derivative, which
shows narrow bands. Nothing here depends on any other material, so adding one to a library moves
no limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import ndtri

from app.spectra.spectrum import Floats, Indices
from training.preprocessing import Crop, SavitzkyGolay, snv

MOST_POINTS = 256
# The derivative's window is about this share of the axis. Fewer points take no derivative.
WINDOW_SHARE, LEAST_DERIVED_POINTS = 1 / 16, 32
# For the shape and for the derivative. More would fit the origins that happen to be in the library.
COMPONENTS = (2, 5)
SCANS_A_COMPONENT = 3
FOLDS, HALVINGS = 8, 2
# A scan this many times the usual distance out is mislabelled or spoilt, if few enough are.
OUTLIER_FACTOR, MOST_OUTLIERS = 4.0, 0.1
# Distances that hardly vary in a calibration still do in use.
LEAST_LOG_SPREAD = 0.15
# Of a feature: differences below this are rounding.
RESOLUTION = 1e-5


def identity_views(spectra: Floats) -> list[Floats]:
    """Binned SNV spectra and their first derivative, each [n, features]. Traceable.

    They are fixed rather than chosen, as good samples alone cannot say what would suit them better.
    """
    shapes = snv(Crop.of(0, spectra.shape[1], MOST_POINTS)(spectra))
    points = shapes.shape[1]
    if points < LEAST_DERIVED_POINTS:
        return [shapes, shapes]
    window = max(5, round(points * WINDOW_SHARE) | 1)
    # After that much smoothing, neighbours say the same.
    step = 1 + window // 11
    return [SavitzkyGolay(window, derivative=order)(shapes)[:, ::step] for order in (0, 1)]


@dataclass(frozen=True)
class ClassModel:
    """Features [n, features] -> distances [n], which join Hotelling's T² and the Q residual.

    Each principal component is shrunk to the variance of the first one that was not kept.
    """

    mean: Floats
    weights: Floats
    directions: Floats  # [components, features], with rows of zeros where scans were few

    @classmethod
    def fit(cls, features: Floats, components: int) -> "ClassModel":
        mean = features.mean(axis=0)
        centred = features - mean
        count = min(components, len(features) // SCANS_A_COMPONENT, features.shape[1] // 3)
        # A detector's noisy ends must not hide a difference elsewhere.
        axes = np.linalg.svd(centred, full_matrices=False)[2][:count]
        noise = uniform_filter1d(np.square(centred - centred @ axes.T @ axes).mean(axis=0), 5)
        weights = 1 / np.sqrt(noise + np.median(noise) + RESOLUTION**2)
        weights /= np.sqrt(np.square(weights).mean())
        _, spreads, axes = np.linalg.svd(centred * weights, full_matrices=False)
        variances = np.square(spreads) + RESOLUTION**2
        directions = np.zeros((components, len(mean)))
        directions[:count] = axes[:count] * np.sqrt(1 - variances[count] / variances[:count, None])
        return cls(mean, weights, directions)

    def __call__(self, features: Floats) -> Floats:
        weighted = (features - self.mean) * self.weights
        squares = np.square(weighted).sum(axis=1) - np.square(weighted @ self.directions.T).sum(1)
        distances: Floats = np.sqrt(np.maximum(squares, RESOLUTION**2))
        return distances


@dataclass(frozen=True)
class MaterialFit:
    """A model and a limit for each view. A scan's distance is the larger, over its limit.

    `held_out` [scans] is each scan's distance from models without its sample. `outliers` are the
    scans that were left out of the models and of the limits.
    """

    models: list[ClassModel]
    limits: Floats
    held_out: Floats
    outliers: Indices

    def __call__(self, views: Sequence[Floats]) -> Floats:
        distances = [model(view) for model, view in zip(self.models, views, strict=True)]
        largest: Floats = (np.column_stack(distances) / self.limits).max(axis=1)
        return largest

    @property
    def is_vague(self) -> bool:
        """Whether a spectrum with no bands at all is within both limits."""
        blanks = [np.linalg.norm(model.mean * model.weights) for model in self.models]
        return bool(np.all(blanks <= self.limits))


def fit_material(views: Sequence[Floats], folds: Indices, false_rejection: float) -> MaterialFit:
    """`folds` [scans] must hold two folds or more."""
    distances, usual = _held_out(views, folds, np.ones(len(folds), bool))
    least = np.quantile(distances, 1 - MOST_OUTLIERS, method="higher")
    kept = distances <= max(OUTLIER_FACTOR * np.median(distances), least)
    if not kept.all():
        distances, usual = _held_out(views, folds, kept)
    logs = np.log(distances[kept])
    spread = max(float(logs.std()), LEAST_LOG_SPREAD)
    limit = float(np.exp(logs.mean() + spread * ndtri(1 - false_rejection)))
    models = [ClassModel.fit(view[kept], k) for view, k in zip(views, COMPONENTS, strict=True)]
    return MaterialFit(models, limit * usual, distances / limit, np.flatnonzero(~kept))


def _held_out(views: Sequence[Floats], folds: Indices, kept: np.ndarray) -> tuple[Floats, Floats]:
    """Each scan's larger distance [scans], in units of each view's usual one [views]."""
    distances = np.empty((len(folds), len(views)))
    for fold in np.unique(folds):
        own = folds == fold
        others = ~own & kept if np.any(~own & kept) else ~own
        for at, (view, components) in enumerate(zip(views, COMPONENTS, strict=True)):
            distances[own, at] = ClassModel.fit(view[others], components)(view[own])
    usual = np.exp(np.log(distances[kept]).mean(axis=0))
    return (distances / usual).max(axis=1), usual


def sample_folds(groups: Indices) -> Indices:
    """Folds that keep each sample whole, for a limit that suits samples like the library's."""
    return _as_they_appear(groups) % FOLDS


def look_alike_folds(features: Floats, groups: Indices) -> Indices:
    """Folds of groups that are alike, for a limit that suits a new origin or operator.

    They come from halving the groups along their first principal axis. With groups dealt at random,
    each keeps its twins to be judged by, and new ones then fail more often than stated.
    """
    groups = _as_they_appear(groups)
    means = np.array([features[groups == each].mean(axis=0) for each in range(groups.max() + 1)])
    parts = [np.arange(len(means))]
    for _ in range(HALVINGS):
        parts = [half for part in parts for half in _halves(part, means[part]) if len(half)]
    fold_of_group = np.empty(len(means), np.intp)
    for fold, part in enumerate(parts):
        fold_of_group[part] = fold
    return fold_of_group[groups]


def _as_they_appear(groups: Indices) -> Indices:
    """Numbered from 0, so that the numbers of other materials' samples cannot matter."""
    _, first, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[numbers]


def _halves(groups: Indices, means: Floats) -> list[Indices]:
    scores = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[0][:, 0]
    return np.array_split(groups[np.argsort(scores, kind="stable")], 2)
