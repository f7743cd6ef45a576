"""Fits what the service needs to see drift in a run of spectra, without lab values."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import pdist

from app.models.spectral_drift import (
    SHORTEST_RUN,
    DriftReference,
    Sensitivity,
    bin_means,
    drift_shapes,
    whiten,
)
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.preprocessing.wobble import wobbled
from training.recipe import Predictor
from training.trust.pca import RESOLUTION

COMPONENTS = 40
FOLDS = 8
MOST_SCANS = 1000
RANDOM_RUNS, CHANCE_QUANTILE = 2000, 0.999
WOBBLED_SCANS = 128
# A ripple's width as a share of the axis, about that of a band, and its height in SDs of a scan.
RIPPLE_WIDTH, RIPPLE_HEIGHT = 0.02, 0.002
# Only this share of the pairs of unrelated samples are as close as two of one batch.
ALIKE_QUANTILE = 0.01
# The change in a class's probability that counts as a changed result.
PROBABILITY_TOLERANCE = 0.2


def fit_drift_reference(
    data: Dataset,
    predictors: Mapping[str, Predictor],
    half_widths: Mapping[str, float],
    seed: int = 0,
) -> DriftReference:
    """`predictors` are by target, and `half_widths` are the value targets' usual ones."""
    random = np.random.default_rng(seed)
    shapes = drift_shapes(data.spectra)
    rows = random.permutation(len(data))[:MOST_SCANS]
    shapes, groups = shapes[rows], np.unique(data.groups[rows], return_inverse=True)[1]
    folds = random.permutation(groups.max() + 1)[groups] % FOLDS
    held_out = np.empty_like(shapes)
    for fold in np.unique(folds):
        held_out[folds == fold] = whiten(shapes[folds == fold], *_whitening(shapes[folds != fold]))
    least = RESOLUTION * math.sqrt(shapes.shape[1])
    unit = float(np.maximum(np.median(np.linalg.norm(held_out, axis=1)), least))
    mean, directions = _whitening(shapes)
    apart = pdist(whiten(shapes, mean, directions))[pdist(groups[:, None]) > 0]

    scans = data.take(random.integers(len(data), size=WOBBLED_SCANS))
    shapes = drift_shapes(scans.spectra)
    before = {name: each(scans.spectra, scans.covariates) for name, each in predictors.items()}
    per_shift = dict.fromkeys(predictors, 0.0)
    for moved in (wobbled(scans.spectra, random), _rippled(scans.spectra, random)):
        shifts = whiten(drift_shapes(moved), shapes, directions) / unit
        for name, predict in predictors.items():
            after = predict(moved, scans.covariates)
            changes = np.abs(after - before[name]).reshape(WOBBLED_SCANS, -1).max(axis=1)
            ratio = np.linalg.norm(changes) / (np.linalg.norm(shifts) + 1e-6)
            per_shift[name] = max(per_shift[name], float(ratio))
    return DriftReference(
        axis=bin_means(data.axis).round(4).tolist(),
        mean=mean.round(7).tolist(),
        directions=directions.round(8).tolist(),
        unit=unit,
        alike_within=float(np.quantile(apart, ALIKE_QUANTILE)) / unit,
        chance_coherence=_chance_coherence(held_out, random),
        sensitivities={
            name: Sensitivity(
                per_shift=each,
                tolerance=half_widths.get(name, PROBABILITY_TOLERANCE),
                widens=name in half_widths,
            )
            for name, each in per_shift.items()
        },
    )


def _rippled(spectra: Floats, random: np.random.Generator) -> Floats:
    """With small random bands added, as a new season, a film or a detector's ageing adds them."""
    ripples = gaussian_filter1d(
        random.standard_normal(spectra.shape), RIPPLE_WIDTH * spectra.shape[1]
    )
    rippled: Floats = spectra + ripples * (
        RIPPLE_HEIGHT * spectra.std(axis=1, keepdims=True) / ripples.std()
    )
    return rippled


def _whitening(shapes: Floats) -> tuple[Floats, Floats]:
    """The mean [bins] and the directions [components, bins] that `whiten` takes."""
    mean = shapes.mean(axis=0)
    _, spreads, axes = np.linalg.svd(shapes - mean, full_matrices=False)
    kept = min(COMPONENTS, len(spreads) // 2)
    spreads = np.maximum(spreads, RESOLUTION * len(shapes) ** 0.5)
    return mean, axes[:kept] * np.sqrt(1 - np.square(spreads[kept] / spreads[:kept]))[:, None]


def _chance_coherence(held_out: Floats, random: np.random.Generator) -> float:
    """The mean cosine between the scans of a short run that a random one seldom exceeds."""
    directions = held_out / np.maximum(np.linalg.norm(held_out, axis=1, keepdims=True), 1e-30)
    runs = random.integers(len(directions), size=(RANDOM_RUNS, SHORTEST_RUN))
    cosines = (directions @ directions.T)[runs[:, :, None], runs[:, None, :]]
    others = runs[:, :, None] != runs[:, None, :]
    coherences = (cosines * others).sum(axis=(1, 2)) / np.maximum(others.sum(axis=(1, 2)), 1)
    return float(np.quantile(coherences, CHANCE_QUANTILE))
