"""How the band selectors score a set of bands, on the rows that they were given alone."""

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Target
from training.data.splits import grouped_folds

Folds = list[tuple[Indices, Indices]]

FOLDS = 5


def responses(target: Target) -> Floats:
    """[scans, 1] values, or [scans, classes] of ones and zeros."""
    return np.eye(len(target.classes))[target.labels] if target.classes else target.values[:, None]


def selection_folds(data: Dataset, seed: int) -> Folds:
    return grouped_folds(data, FOLDS, seed)
