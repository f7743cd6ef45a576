"""Centring and scaling each column by the training rows."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats


@dataclass(frozen=True)
class Standardise:
    """Zero mean and unit population SD. A constant column is only centred."""

    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, x: Floats) -> "Standardise":
        mean, spread = x.mean(axis=0), x.std(axis=0)
        # What varies by less than float32 can tell would be amplified rounding error in the graph.
        return cls(mean, np.where(spread > 1e-7 * np.abs(mean) + 1e-30, spread, 1))

    def __call__(self, x: Floats) -> Floats:
        return (x - self.mean) / self.scale
