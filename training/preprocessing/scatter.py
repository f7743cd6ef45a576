"""Corrections for the offset and gain that particle size and path length give a spectrum."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Msc:
    """Multiplicative scatter correction: undoes each spectrum's line of best fit to `reference`."""

    reference: Floats

    @classmethod
    def fit(cls, x: Floats) -> "Msc":
        return cls(x.mean(axis=0))

    def __call__(self, x: Floats) -> Floats:
        level = self.reference.mean()
        shape = self.reference - level
        centred = x - x.mean(axis=1, keepdims=True)
        gain = centred @ (shape / max(shape @ shape, TINY**2))[:, None]
        corrected: Floats = centred / np.where(np.abs(gain) > TINY, gain, 1) + level
        return corrected
