"""Finds one faulty band among a filter instrument's few, by predicting each from the others.

With so few points PCA keeps one to a few components, and a spike hides in what samples leave over.
"""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.trust.pca import RESOLUTION

# With more points than this, the Q residual at its worst point does as well.
MOST_BANDS = 40


@dataclass(frozen=True)
class BandRegression:
    """Raw spectra [n, points] -> each band's standardised residual, given all the other bands."""

    mean: Floats
    matrix: Floats

    @classmethod
    def fit(cls, spectra: Floats) -> "BandRegression":
        """The residuals are the precision matrix's rows, each over the root of its diagonal."""
        mean = spectra.mean(axis=0)
        scans, points = spectra.shape
        covariance = (spectra - mean).T @ (spectra - mean) / scans
        # The variance that few scans cannot see is taken to be that of the last component they can.
        variances = np.linalg.eigvalsh(covariance)[::-1]
        unseen = variances[min(points - 1, scans // 2)] * points / scans
        floor = unseen + (RESOLUTION * np.sqrt(np.mean(np.square(spectra)))) ** 2 / 100
        precision = np.linalg.inv(covariance + floor * np.eye(points))
        return cls(mean, precision / np.sqrt(precision.diagonal()))

    def __call__(self, spectra: Floats) -> Floats:
        return (spectra - self.mean) @ self.matrix
