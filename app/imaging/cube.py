"""A hyperspectral cube, read from its file only where it is needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.spectra.spectrum import AxisUnit, Floats, Indices, Quantity

Mask = NDArray[np.bool_]
Labels = NDArray[np.int16]

# A block this large spreads the cost of a call, and still fits the processor's cache.
BLOCK_PIXELS = 4096
# 12-bit and 14-bit cameras saturate below the top of the integers that they write.
CAMERA_CEILINGS = (2**12 - 1, 2**14 - 1)


@dataclass(frozen=True)
class Cube:
    """`stored` is [lines, bands, samples], whatever the order in the file.

    An axis or quantity of None means that the file does not say.
    """

    stored: NDArray[Any]
    axis: Floats | None = None
    axis_unit: AxisUnit = "nm"
    quantity: Quantity | None = None
    scale: float = 1.0  # stored values are this many times the quantity
    ignored_value: float | None = None
    bad_bands: tuple[int, ...] = ()
    simulated: bool = False
    # For each band, or None for both: the quantity is the stored value times gain, plus offset.
    gains: Floats | None = None
    offsets: Floats | None = None

    @property
    def lines(self) -> int:
        return int(self.stored.shape[0])

    @property
    def bands(self) -> int:
        return int(self.stored.shape[1])

    @property
    def samples(self) -> int:
        return int(self.stored.shape[2])

    def blocks(self) -> Iterator[slice]:
        """Runs of lines that together cover the cube."""
        step = max(1, BLOCK_PIXELS // self.samples)
        return (slice(start, start + step) for start in range(0, self.lines, step))

    def read(self, lines: slice, bands: Indices, samples: Indices | None = None) -> Floats:
        """Float32 [lines, bands, samples], with NaN where a value is saturated or left out.

        Given `samples`, it is [lines, n]: one value for each pair of a band and a sample.
        """
        stored = self.stored[lines, bands, slice(None) if samples is None else samples]
        with np.errstate(all="ignore"):
            values: Floats = stored.astype(np.float32, order="C")
            if self.ignored_value is not None:
                values[stored == self.ignored_value] = np.nan
            if stored.dtype.kind != "f" and stored.size:
                top = stored.max()
                if top == np.iinfo(stored.dtype).max or int(top) in CAMERA_CEILINGS:
                    values[stored == top] = np.nan
            if self.scale != 1:
                values /= np.float32(self.scale)
            if self.gains is not None and self.offsets is not None:
                by_band = bands[:, None] if samples is None else bands
                values *= self.gains[by_band]
                values += self.offsets[by_band]
        return values
