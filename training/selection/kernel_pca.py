"""Kernel principal component analysis with a Gaussian (RBF) kernel."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from app.spectra.spectrum import Floats
from training.selection.pca import largest_entry_positive

# The model stores every support spectrum, and fitting is cubic in their number.
MAX_SUPPORT = 1000
# Scores are divided by the root of their eigenvalue, so fainter ones would drown in float32.
NEGLIGIBLE_EIGENVALUE = 1e-8


@dataclass(frozen=True)
class KernelPca:
    """Spectra [n, points] -> scores [n, components], under exp(-gamma * squared distance)."""

    mean: Floats
    support: Floats  # [support spectra, points], less the mean
    gamma: float
    kernel_means: Floats
    projection: Floats

    @classmethod
    def fit(
        cls,
        spectra: Floats,
        components: int,
        gamma: float | None = None,
        *,
        max_support: int = MAX_SUPPORT,
        seed: int = 0,
    ) -> "KernelPca":
        """Without `gamma`, it is one over the mean squared distance, which suits any scale.

        Past `max_support` spectra, the components are those of a random sample of that many.
        """
        if len(spectra) > max_support:
            rows = np.random.default_rng(seed).choice(len(spectra), max_support, replace=False)
            spectra = spectra[np.sort(rows)]
        # Distances come from differences of squares, which keep their digits only near zero.
        mean = spectra.mean(axis=0, dtype=np.float64)
        support = spectra - mean
        if gamma is None:
            gamma = 1 / (2 * float(support.var(axis=0).sum()) or 1.0)

        kernel = _gaussian_kernel(support, support, gamma)
        kernel_means = kernel.mean(axis=0)
        centred = kernel - kernel_means - kernel_means[:, None] + kernel_means.mean()
        last = len(support) - 1
        values, vectors = eigh(centred, subset_by_index=(max(last + 1 - components, 0), last))
        kept = np.flatnonzero(values > NEGLIGIBLE_EIGENVALUE * max(values[-1], 0))[::-1]
        # Each eigenvector sums to zero, so a new spectrum's row needs no centring of its own.
        projection = largest_entry_positive(vectors[:, kept]) / np.sqrt(values[kept])
        return cls(mean, support, gamma, kernel_means, projection)

    def __call__(self, spectra: Floats) -> Floats:
        kernel = _gaussian_kernel(spectra - self.mean, self.support, self.gamma)
        return (kernel - self.kernel_means) @ self.projection


def _gaussian_kernel(spectra: Floats, support: Floats, gamma: float) -> Floats:
    """[n, points] and [m, points] -> [n, m], less one, which centring would remove anyway.

    Derivative spectra lie so close together that in float32 the kernel itself would round to one.
    ONNX has no expm1, so it is written with tanh.
    """
    lengths = np.square(spectra).sum(axis=1, keepdims=True)
    distances = lengths - spectra @ (2 * support.T) + np.square(support).sum(axis=1)
    half = np.tanh(np.maximum(distances, 0.0) * (gamma / 2))
    kernel: Floats = -2 * half / (1 + half)
    return kernel
