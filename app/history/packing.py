"""A spectrum's values and axis as bytes, from which they come back bit for bit."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.spectra.spectrum import Floats

# Below this many points, packing costs more time than the disk that it saves is worth.
FEWEST_PACKED = 256
AS_FLOAT32 = -1
POWERS_OF_TEN = np.array([float(10**power) for power in range(16)])


class StoredAxis(NamedTuple):
    id: str
    points: bytes


def may_pack(values: Floats) -> bool:
    return values.itemsize == 8 and len(values) >= FEWEST_PACKED


def pack_values(spectra: Sequence[Floats]) -> list[tuple[int | None, bytearray]]:
    """The packing and the bytes of each of some float64 spectra of one length.

    Instruments measure in float32 or print a few decimals, so most values fit in four bytes: as
    float32 (the packing is AS_FLOAT32) or as int32 (it is their number of decimals). With a packing
    of None, the bytes are the values' own. sqlite3 binds a bytearray quicker than bytes.
    """
    values = np.array(spectra)
    with np.errstate(all="ignore"):  # What overflows fails the comparison.
        # As many decimals as an int32 has room for.
        decimals = np.searchsorted(POWERS_OF_TEN[1:], 2**31 / abs(values).max(axis=1))
        scales = POWERS_OF_TEN[decimals, None]
        whole = np.rint(values * scales).astype("<i4")
        is_decimal = ((whole / scales).view("i8") == values.view("i8")).all(axis=1).tolist()
        if all(is_decimal):
            return list(zip(decimals.tolist(), map(bytearray, whole), strict=True))
        narrow = values.astype("<f4")
        is_narrow = (narrow == values).all(axis=1).tolist()
    return [
        (int(decimals[row]), bytearray(whole[row]))
        if is_decimal[row]
        else (AS_FLOAT32, bytearray(narrow[row]))
        if is_narrow[row]
        else (None, bytearray(values[row]))
        for row in range(len(values))
    ]


def unpack_values(packed: bytes | bytearray, value_size: int, packing: int | None) -> Floats:
    if packing is None:
        return np.frombuffer(packed, f"<f{value_size}")
    if packing == AS_FLOAT32:
        return np.frombuffer(packed, "<f4").astype(np.float64)
    values: Floats = np.frombuffer(packed, "<i4") / POWERS_OF_TEN[packing]
    return values


def stored_axis(axis: Floats) -> StoredAxis:
    return _identified(axis.astype("<f8", copy=False).tobytes())


@lru_cache(maxsize=32)
def _identified(points: bytes) -> StoredAxis:
    return StoredAxis(hashlib.sha256(points).hexdigest()[:32], points)
