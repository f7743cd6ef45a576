"""Keeping one band of the spectrum."""

from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import Floats


@dataclass(frozen=True)
class Crop:
    """Keeps the points `start:stop`."""

    start: int
    stop: int | None

    @classmethod
    def between(cls, axis: Floats, one_end: float, other_end: float) -> "Crop":
        """The points of `axis` from one end to the other, both included, in either order."""
        low, high = sorted((one_end, other_end))
        inside = np.flatnonzero((axis >= low) & (axis <= high))
        if len(inside) < 2:
            raise InvalidInputError(
                f"The band {low:g}-{high:g} holds fewer than two points of the axis, "
                f"which covers {axis.min():g}-{axis.max():g}.",
                "Give a band within it, in the axis's unit.",
            )
        return cls(int(inside[0]), int(inside[-1]) + 1)

    def __call__(self, x: Floats) -> Floats:
        return x[:, self.start : self.stop]
