"""A spectrum's values and axis as bytes, from which they come back bit for bit."""

import hashlib
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.spectra.spectrum import Floats

# Below this many points, packing costs more time than the disk that it saves is worth.
FEWEST_PACKED = 256
AS_FLOAT32 = -1
MOST_DECIMALS = 12


class StoredAxis(NamedTuple):
    id: str
    points: bytes


def pack_values(values: Floats) -> tuple[int | None, bytearray]:
    """The packing and the bytes. A bytearray, since sqlite3 binds that quicker than bytes.

    Instruments measure in float32 or print a few decimals, so most float64 values fit in four
    bytes: as float32 (the packing is AS_FLOAT32) or as int32 (it is their number of decimals).
    With a packing of None, the bytes are the values' own.
    """
    if values.itemsize == 8 and len(values) >= FEWEST_PACKED:
        with np.errstate(all="ignore"):  # What overflows fails the comparison.
            for packing in _likely_packings(values):
                if packing == AS_FLOAT32:
                    packed = bytearray(values.astype("<f4"))
                else:
                    packed = bytearray(np.rint(values * 10.0**packing).astype("<i4"))
                if unpack_values(packed, 8, packing).tobytes() == values.tobytes():
                    return packing, packed
    return None, bytearray(values)


def unpack_values(packed: bytes | bytearray, value_size: int, packing: int | None) -> Floats:
    if packing is None:
        return np.frombuffer(packed, f"<f{value_size}")
    if packing == AS_FLOAT32:
        return np.frombuffer(packed, "<f4").astype(np.float64)
    values: Floats = np.frombuffer(packed, "<i4") / 10.0**packing
    return values


def stored_axis(axis: Floats) -> StoredAxis:
    return _identified(axis.astype("<f8", copy=False).tobytes())


@lru_cache(maxsize=32)
def _identified(points: bytes) -> StoredAxis:
    return StoredAxis(hashlib.sha256(points).hexdigest()[:32], points)


def _likely_packings(values: Floats) -> list[int]:
    """Those that suit one value, which spares a pass over all of them for the others."""
    middle = values.item(len(values) // 2)
    packings = [AS_FLOAT32] if float(np.float32(middle)) == middle else []
    if round(middle, MOST_DECIMALS) == middle and 1e-3 < (largest := abs(values).max()) < 2**31:
        packings.append(int(math.log10(2**31 / largest)))
    return packings
