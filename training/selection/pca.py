"""Principal component analysis."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats

# A component with less than this share of the first one's variance is rounding error.
NEGLIGIBLE_VARIANCE = 1e-12


@dataclass(frozen=True)
class Pca:
    """Spectra [n, points] -> scores [n, components]. `variances` are those of the scores."""

    mean: Floats
    loadings: Floats
    variances: Floats

    @classmethod
    def fit(cls, spectra: Floats, components: int) -> "Pca":
        """Keeps fewer components where the spectra do not vary in that many ways."""
        mean = spectra.mean(axis=0, dtype=np.float64)
        _, singular, directions = np.linalg.svd(spectra - mean, full_matrices=False)
        variances = singular**2 / max(len(spectra) - 1, 1)
        kept = min(components, np.count_nonzero(variances > NEGLIGIBLE_VARIANCE * variances[0]))
        return cls(mean, largest_entry_positive(directions[:kept].T), variances[:kept])

    def __call__(self, spectra: Floats) -> Floats:
        return (spectra - self.mean) @ self.loadings


def largest_entry_positive(vectors: Floats) -> Floats:
    """Fix each column's sign, which otherwise depends on the linear algebra library."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    signed: Floats = vectors * np.sign(largest)
    return signed
