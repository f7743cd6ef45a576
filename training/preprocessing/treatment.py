"""The preprocessing that every recipe chooses from: a band, binning, a derivative and SNV."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import Floats
from training.preprocessing.savitzky_golay import SavitzkyGolay
from training.preprocessing.scatter import snv


@dataclass(frozen=True)
class Crop:
    """Keeps the points `start:stop`, averaged in bins of `binning` neighbours. Traceable."""

    start: int
    stop: int
    binning: int = 1

    @classmethod
    def of(cls, start: int, stop: int, max_points: int | None = None) -> "Crop":
        """With the narrowest bins that leave at most `max_points`."""
        return cls(start, stop, -((start - stop) // max_points) if max_points else 1)

    @property
    def points(self) -> int:
        return (self.stop - self.start) // self.binning

    def __call__(self, spectra: Floats) -> Floats:
        if self.points == spectra.shape[1]:
            return spectra
        kept = spectra[:, self.start : self.start + self.points * self.binning]
        return (
            kept.reshape(-1, self.points, self.binning).mean(axis=2) if self.binning > 1 else kept
        )


def points_between(axis: Floats, one_end: float, other_end: float) -> tuple[int, int]:
    """(start, stop) of the points of `axis` between two positions, given in either order."""
    low, high = sorted((one_end, other_end))
    inside = np.flatnonzero((axis >= low) & (axis <= high))
    if len(inside) < 2:
        raise InvalidInputError(
            f"The band {low:g}-{high:g} holds fewer than two points of the axis, "
            f"which covers {axis.min():g}-{axis.max():g}.",
            "Give a band within it, in the axis's unit.",
        )
    return int(inside[0]), int(inside[-1]) + 1


@dataclass(frozen=True)
class Treatment:
    """A Savitzky-Golay derivative, with SNV before or after it. Each is optional. Traceable."""

    derivative: int = 0
    window: int = 15
    snv: Literal["before", "after"] | None = None

    def for_points(self, points: int) -> "Treatment":
        """The nearest treatment that leaves a spectrum of so few points something of its shape."""
        if points < 3:
            return Treatment()
        if not self.derivative:
            return Treatment(snv=self.snv and "before")
        return Treatment(self.derivative, min(self.window | 1, max(3, points // 4 | 1)), self.snv)

    def __str__(self) -> str:
        steps = [f"derivative {self.derivative} over {self.window} points"] * (self.derivative > 0)
        if self.snv:
            steps.insert(0 if self.snv == "before" else 1, "SNV")
        return ", then ".join(steps) or "raw spectra"

    def __call__(self, spectra: Floats) -> Floats:
        return self.linear(self.nonlinear(spectra))

    def nonlinear(self, spectra: Floats, weights: Floats | None = None) -> Floats:
        """The steps up to and including SNV. `weights` scale a derivative's points before it."""
        if self.snv == "after":
            derivative = self._differentiate(spectra)
            return snv(derivative if weights is None else derivative * weights)
        return snv(spectra) if self.snv else spectra

    def linear(self, spectra: Floats) -> Floats:
        """The remaining steps, which can be folded into a model's coefficients."""
        return spectra if self.snv == "after" else self._differentiate(spectra)

    def _differentiate(self, spectra: Floats) -> Floats:
        if not self.derivative:
            return spectra
        return SavitzkyGolay(self.window, 2, self.derivative)(spectra)
