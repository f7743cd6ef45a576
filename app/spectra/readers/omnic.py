"""Thermo OMNIC: SPA holds one spectrum and SPG a group, both as a directory of keyed blocks."""

from datetime import UTC, datetime, timedelta

import numpy as np

from app.spectra.readers.binary import check_within, instrument_text, read_array, unpack
from app.spectra.readers.captions import StatedUnit, in_contract_unit, stated_quantity
from app.spectra.readers.faults import damaged, interferogram, other_axis
from app.spectra.readers.reading import Reading
from app.spectra.spectrum import Quantity, Spectrum
from app.text.times import stated_time

TITLE_AT, COUNT_AT, DIRECTORY_AT = 30, 294, 304
DESCRIPTION, VALUES, TITLE = 2, 3, 107
EPOCH = datetime(1899, 12, 31, tzinfo=UTC)

DATA_POINTS = 2
REFLECTANCE = 21  # on no stated scale
UNITS: dict[int, StatedUnit] = {1: "cm-1", 3: "nm", 4: "um"}
QUANTITIES: dict[int, Quantity] = {
    11: "reflectance_percent",
    12: "absorbance",  # log(1/R)
    15: "counts",  # single beam
    16: "transmittance_percent",
    17: "absorbance",
    20: "kubelka_munk",
}


def read_omnic(content: bytes, reading: Reading) -> list[Spectrum]:
    blocks = _read_directory(content)
    descriptions, values = blocks[DESCRIPTION], blocks[VALUES]
    titles = [unpack("<256sI", content, start) for start, _ in blocks[TITLE]]
    if not titles and len(values) == 1:
        titles = [unpack("<256s10xI", content, TITLE_AT)]
    if not len(descriptions) == len(values) == len(titles):
        raise damaged("The spectra in the file do not match their descriptions.")

    spectra = []
    for (at, _), (start, size), (title, seconds) in zip(descriptions, values, titles, strict=True):
        points, x_kind, y_kind, first, last = unpack("<4xIB3xB3xff", content, at)
        if x_kind not in UNITS:
            raise interferogram() if x_kind == DATA_POINTS else other_axis(f"OMNIC type {x_kind}")
        if size != 4 * points:
            raise damaged(f"A spectrum of {points:,} points has {size // 4:,} values.")
        reading.take_spectra(1, points)
        scan = read_array(content, "<f4", start, points)
        unscaled = stated_quantity("reflectance", scan) if y_kind == REFLECTANCE else None
        spectra.append(
            Spectrum(
                scan,
                *in_contract_unit(np.linspace(first, last, points), UNITS[x_kind]),
                QUANTITIES.get(y_kind, unscaled),
                sample_id=instrument_text(title),
                measured_at=stated_time((EPOCH + timedelta(seconds=seconds)).isoformat()),
            )
        )
    return spectra


def _read_directory(content: bytes) -> dict[int, list[tuple[int, int]]]:
    """Key -> the start and size of each block that has it."""
    blocks: dict[int, list[tuple[int, int]]] = {DESCRIPTION: [], VALUES: [], TITLE: []}
    (count,) = unpack("<H", content, COUNT_AT)
    for index in range(count):
        key, start, size = unpack("<HII", content, DIRECTORY_AT + 16 * index)
        check_within(content, start, size)
        blocks.setdefault(key, []).append((start, size))
    return blocks
