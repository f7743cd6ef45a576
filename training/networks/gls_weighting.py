"""Generalised least squares weighting, which shrinks variation unrelated to the target.

Scatter, moisture and temperature dwarf most analytes. On a few dozen samples a network does not
learn to look past them, so they are weighted down before it sees the spectrum.
"""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import grouped_folds
from training.selection.scoring import FOLDS

# As shares of the spectra's total variance. Under the smallest, float32 would lose the signal.
FLOORS = np.logspace(-7, 0, 15)
# A network fits more of what it is shown than ridge regression does, so it is shown less.
CAUTION = 10


@dataclass(frozen=True)
class GlsWeighting:
    """Spectra -> centred, weighted spectra on the same axis, with an overall SD of 1."""

    mean: Floats
    weighting: Floats  # [points, points]

    @classmethod
    def fit(cls, data: Dataset, seed: int) -> "GlsWeighting":
        mean = data.spectra.mean(axis=0, dtype=np.float64)
        spectra, wanted = data.spectra - mean, data.target.responses
        wanted = wanted - wanted.mean(axis=0)
        clutter = spectra - wanted @ np.linalg.lstsq(wanted, spectra)[0]
        variances, directions = np.linalg.eigh(clutter.T @ clutter / len(clutter))
        weighting = directions / np.sqrt(variances.clip(0) + _best_floor(data, seed)) @ directions.T
        return cls(mean, weighting / ((spectra @ weighting).std() or 1.0))

    def __call__(self, spectra: Floats) -> Floats:
        return (spectra - self.mean) @ self.weighting


def _best_floor(data: Dataset, seed: int) -> float:
    """The variance below which unrelated variation is not weighted down.

    It plays the part of a ridge penalty, so ridge regression's cross-validation chooses it.
    """
    floors = FLOORS * (data.spectra.var(axis=0, dtype=np.float64).sum() or 1.0)
    wanted, errors = data.target.responses, np.zeros(len(floors))
    for fitted, held in grouped_folds(data, FOLDS, seed):
        spectra = data.spectra - data.spectra[fitted].mean(axis=0, dtype=np.float64)
        centred = wanted - wanted[fitted].mean(axis=0)
        variances, directions = np.linalg.eigh(spectra[fitted].T @ spectra[fitted] / len(fitted))
        scores = spectra @ directions
        covariances = scores[fitted].T @ centred[fitted] / len(fitted)
        coefficients = covariances / (variances + floors[:, None])[:, :, None]
        errors += np.square(scores[held] @ coefficients - centred[held]).sum(axis=(1, 2))
    return CAUTION * float(floors[errors.argmin()])
