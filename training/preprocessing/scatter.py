"""Corrections for the offset and gain that particle size and path length give a spectrum."""

import numpy as np

from app.spectra.spectrum import Floats

# Keeps a flat spectrum finite, and is far below the spread of any real one or its derivatives.
TINY = 1e-15


def snv(x: Floats) -> Floats:
    """Standard normal variate: each spectrum to zero mean and unit population SD."""
    centred = x - x.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.square(centred).mean(axis=1, keepdims=True))
    corrected: Floats = centred / np.maximum(spread, TINY)
    return corrected
