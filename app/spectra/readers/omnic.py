"""Thermo OMNIC: SPA holds one spectrum and SPG a group, both as a directory of keyed blocks."""

from datetime import UTC, datetime, timedelta

import numpy as np

from app.spectra.readers.binary import check_within, instrument_text, read_array, unpack
from app.spectra.readers.captions import StatedUnit, in_contract_unit
from app.spectra.readers.faults import damaged, not_a_spectrum
from app.spectra.readers.limits import Allowance
from app.spectra.readers.tables.fields import zoned_time
from app.spectra.spectrum import Quantity, Spectrum

TITLE_AT, COUNT_AT, DIRECTORY_AT = 30, 294, 304
DESCRIPTION, VALUES, TITLE = 2, 3, 107
EPOCH = datetime(1899, 12, 31, tzinfo=UTC)

DATA_POINTS = 2
UNITS: dict[int, StatedUnit] = {1: "cm-1", 3: "nm", 4: "um"}
QUANTITIES: dict[int, Quantity] = {
    11: "reflectance_percent",
    12: "absorbance",  # log(1/R)
    15: "counts",  # single beam
    16: "transmittance_percent",
    17: "absorbance",
    20: "kubelka_munk",
}


def read_omnic(content: bytes, allowance: Allowance) -> list[Spectrum]:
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
            raise not_a_spectrum("an interferogram" if x_kind == DATA_POINTS else "another signal")
        if size != 4 * points:
            raise damaged(f"A spectrum of {points:,} points has {size // 4:,} values.")
        allowance.take_spectra(1, points)
        spectra.append(
            Spectrum(
                read_array(content, "<f4", start, points),
                *in_contract_unit(np.linspace(first, last, points), UNITS[x_kind]),
                QUANTITIES.get(y_kind),
                sample_id=instrument_text(title),
                measured_at=zoned_time((EPOCH + timedelta(seconds=seconds)).isoformat()),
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
