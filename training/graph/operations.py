"""Operations that NumPy lacks, for plain and traced arrays alike."""

from typing import cast

import numpy as np
from scipy import ndimage, special

from app.spectra.spectrum import Floats, Indices
from training.graph.tracing import Traced


def softmax(x: Floats, axis: int = -1) -> Floats:
    if isinstance(x, Traced):
        return cast(Floats, x.apply("Softmax", axis=axis))
    return cast(Floats, special.softmax(x, axis=axis))


def correlate(x: Floats, kernel: Floats) -> Floats:
    """Slide `kernel` [width] along `x` [n, points], without padding: [n, points - width + 1]."""
    width = len(kernel)
    length = x.shape[1] - width + 1
    if not isinstance(x, Traced):
        padded: Floats = ndimage.correlate1d(x, kernel, axis=1, mode="constant")
        return padded[:, width // 2 : width // 2 + length]
    if x.dtype == np.float64:  # onnxruntime convolves float32 only.
        terms = [x[:, at : at + length] * weight for at, weight in enumerate(kernel)]
        return sum(terms[1:], terms[0])
    weights = kernel.astype(np.float32).reshape(1, 1, width)
    return cast(Floats, x[:, None].apply("Conv", weights).reshape(-1, length))


def take_rows(table: Floats, indices: Indices) -> Floats:
    """`table[indices]`, where the indices may be traced. A constant table is then float32."""
    if isinstance(indices, Traced):
        return cast(Floats, indices.record("Gather", [table, indices], {"axis": 0}))
    return table[indices]
