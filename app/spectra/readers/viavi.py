"""Viavi MicroNIR `.sam`: a header as .NET writes it, the result, then the detector's signal."""

import struct
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from app.spectra.readers.binary import check_within, instrument_text, read_array, unpack
from app.spectra.readers.faults import damaged
from app.spectra.readers.reading import Reading
from app.spectra.spectrum import Spectrum
from app.text.times import stated_time

ABSORBANCE = 4
TICKS = 2**62 - 1  # The two bits above these say which kind of clock it was.


class _Fields:
    """Reads a header's fields in their order."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.at = 0

    def numbers(self, layout: str) -> tuple[Any, ...]:
        numbers = unpack(layout, self._content, self.at)
        self.at += struct.calcsize(layout)
        return numbers

    def text(self) -> str | None:
        """Its length comes first, seven bits to a byte."""
        (length,) = self.numbers("B")
        if length > 127:
            length += (self.numbers("B")[0] - 1) * 128
        return instrument_text(*self.numbers(f"{max(length, 0)}s"))


def read_viavi(content: bytes, reading: Reading) -> list[Spectrum]:
    fields = _Fields(content)
    _signature, _version = fields.text(), fields.text()
    kind, points, pixels = fields.numbers("<3I8x")
    name, _notes, serial = fields.text(), fields.text(), fields.text()
    temperature, first, last, ticks = fields.numbers("<3dQ4x")
    _operator = fields.text()
    check_within(content, fields.at, 8 * (points + pixels))
    if fields.at + 8 * (points + pixels) != len(content):
        raise damaged("The file is longer than its header says.")
    reading.take_spectra(1, points)
    return [
        Spectrum(
            read_array(content, "<f8", fields.at, points),
            np.linspace(round(first, 3), round(last, 3), points),
            "nm",
            "absorbance" if kind == ABSORBANCE else None,
            sample_id=name,
            instrument_id=serial,
            measured_at=_measured_at(ticks),
            columns={"instrument_temperature": f"{temperature:g}"},
        )
    ]


def _measured_at(ticks: int) -> datetime | None:
    """A tick is 100 ns since the year 1, on the site's clock unless it is marked as UTC."""
    try:
        moment = datetime(1, 1, 1, tzinfo=UTC) + timedelta(microseconds=(ticks & TICKS) // 10)
    except OverflowError:
        return None
    return stated_time((moment if ticks >> 62 == 1 else moment.replace(tzinfo=None)).isoformat())
