"""Smoothing and derivatives by local polynomial fits."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import polynomial

from app.errors import InvalidInputError
from app.spectra.spectrum import Floats
from training.graph.operations import correlate


@dataclass(frozen=True)
class SavitzkyGolay:
    """Derivatives are per point. The length is kept: the end windows' fits serve their ends."""

    window: int
    order: int = 2
    derivative: int = 0

    def __post_init__(self) -> None:
        if self.window % 2 == 0 or not 0 <= self.derivative <= self.order < self.window:
            raise InvalidInputError(
                f"A Savitzky-Golay filter cannot have window {self.window}, order {self.order} "
                f"and derivative {self.derivative}.",
                "Use an odd window above the order, and a derivative no higher than the order.",
            )

    def __call__(self, x: Floats) -> Floats:
        if x.shape[1] < self.window:
            raise InvalidInputError(
                f"A window of {self.window} points is longer than the spectrum's {x.shape[1]}.",
                "Use a shorter window.",
            )
        weights = _weights(self.window, self.order, self.derivative)
        if self.derivative:
            # Neighbours subtract exactly in float32, whereas a weighted sum of the values
            # themselves would cancel most of its digits.
            x = np.diff(x, axis=1)
            weights = -weights.cumsum(axis=1)[:, :-1]
        weights = weights.astype(x.dtype)
        half, width = self.window // 2, weights.shape[1]
        head, tail = x[:, :width] @ weights[:half].T, x[:, -width:] @ weights[half + 1 :].T
        return np.concatenate([head, correlate(x, weights[half]), tail], axis=1)


@cache
def _weights(window: int, order: int, derivative: int) -> Floats:
    """[place in the window, window]: what gives the fitted polynomial's derivative there."""
    half = max(window // 2, 1)
    places = (np.arange(window) - window // 2) / half
    fit = np.linalg.pinv(polynomial.polyvander(places, order))
    slopes = polynomial.polyder(fit, derivative, scl=1 / half)
    weights: Floats = polynomial.polyvander(places, order - derivative) @ slopes
    return weights
