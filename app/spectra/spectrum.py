"""One scan, as an instrument or a file gave it."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

AxisUnit = Literal["nm", "cm-1"]
Quantity = Literal[
    "absorbance",
    "reflectance",
    "transmittance",
    "reflectance_percent",
    "transmittance_percent",
    "kubelka_munk",
    "counts",
    "unspecified",
]

MAX_POINTS = 200_000
NAME_FIELDS = ("sample_id", "instrument_id", "lot", "product", "claimed", "stream")


class Spectrum(msgspec.Struct, frozen=True, eq=False):
    """Values as they were sent. An axis, unit or quantity of None means the model's own.

    `columns` holds a table row's other cells by their headers, as text (numbers with a decimal
    point, blanks left out). Lab values, groups and covariates are taken from there by name.
    """

    values: Floats
    axis: Floats | None = None
    axis_unit: AxisUnit | None = None
    quantity: Quantity | None = None
    covariates: Mapping[str, float] = {}
    sample_id: str | None = None
    instrument_id: str | None = None
    lot: str | None = None
    measured_at: datetime | None = None
    columns: Mapping[str, str] = {}
    product: str | None = None
    claimed: str | None = None  # the material that it is said to be
    stream: str | None = None
    file: str = ""  # the name of the file that it was read from, or its path in a folder or zip


def scan_digest(values: Floats) -> str:
    """A short fingerprint by which a calibration's own scans are recognised later."""
    return hashlib.blake2b(values.astype("<f4").tobytes(), digest_size=8).hexdigest()
