"""FOSS WinISI and ISIscan: `.nir` holds scans, and `.cal` their lab values too."""

from datetime import UTC, datetime

import numpy as np

from app.errors import InvalidInputError
from app.spectra.readers.binary import check_within, instrument_text, read_array, unpack
from app.spectra.readers.faults import damaged
from app.spectra.readers.reading import Reading
from app.spectra.spectrum import Floats, Spectrum

SERIAL_AT, SEGMENTS_AT, CONSTITUENTS_AT, SAMPLES_AT = 151, 160, 384, 896
MOST_SEGMENTS, MOST_CONSTITUENTS = 7, 32
EVENLY_SPACED = 1
# Name, deleted, date, product code, client, three descriptions, operator, seconds since 1970.
SAMPLE_HEADER = "<13s2x?HH9s50s50s51s32s2xI38x"
SAMPLE_HEADER_SIZE, BLOCK_SIZE = 256, 128
TEXT_COLUMNS = ("client", "description 1", "description 2", "description 3", "operator")


def read_foss(content: bytes, reading: Reading) -> list[Spectrum]:
    live, deleted, points, constituent_count = unpack("<2x4H", content, 0)
    # Each part of a sample's record fills whole blocks, and its lab values the last one.
    size = SAMPLE_HEADER_SIZE + -(-4 * points // BLOCK_SIZE) * BLOCK_SIZE + BLOCK_SIZE
    check_within(content, SAMPLES_AT, (live + deleted) * size)
    reading.take_spectra(live + deleted, points)
    axis = _axis(content, points)
    serial = instrument_text(*unpack("9s", content, SERIAL_AT)) or ""
    names = unpack("16s" * min(constituent_count, MOST_CONSTITUENTS), content, CONSTITUENTS_AT)
    constituents = list(map(instrument_text, names))

    spectra, blanks = [], 0
    for at in range(SAMPLES_AT, SAMPLES_AT + (live + deleted) * size, size):
        name, is_deleted, date, code, *texts, seconds = unpack(SAMPLE_HEADER, content, at)
        if is_deleted:
            continue
        cells = dict(zip(TEXT_COLUMNS, map(instrument_text, texts), strict=True))
        cells["product code"] = str(code) if code else None
        cells["date"] = f"{1980 + (date >> 9)}-{date >> 5 & 15:02}-{date & 31:02}" if date else None
        lab_values = np.frombuffer(content, "<f4", len(names), at + size - BLOCK_SIZE)
        for constituent, value in zip(constituents, lab_values, strict=True):
            if constituent and value and np.isfinite(value):
                cells[constituent] = str(value)
            else:
                blanks += bool(constituent)
        spectra.append(
            Spectrum(
                read_array(content, "<f4", at + SAMPLE_HEADER_SIZE, points),
                axis,
                "nm",
                "absorbance",
                sample_id=instrument_text(name),
                instrument_id=serial if serial.strip("0") else None,
                measured_at=_measured_at(seconds),
                columns={header: cell for header, cell in cells.items() if cell},
            )
        )
    if left_out := live + deleted - len(spectra):
        reading.note(f"Scans that are marked as deleted were left out: {left_out}.")
    if blanks:
        reading.note(f"Lab values of 0 were taken as missing, as WinISI means them: {blanks}.")
    return spectra


def _axis(content: bytes, points: int) -> Floats:
    """One evenly spaced run for each detector."""
    segments, *counts, spacing = unpack("<H20HH", content, SEGMENTS_AT)
    if spacing != EVENLY_SPACED or segments > MOST_SEGMENTS:
        raise InvalidInputError(
            "The file is from a filter instrument, and lists no evenly spaced wavelengths.",
            "Export it as text from WinISI.",
            code="filter_instrument",
        )
    if sum(counts[:segments]) != points:
        raise damaged(f"The wavelengths do not number the {points} points of each scan.")
    starts, steps = read_array(content, "<f4", SEGMENTS_AT + 44, 2 * MOST_SEGMENTS).reshape(2, -1)
    runs = zip(starts, steps, counts[:segments], strict=False)
    return np.concatenate([start + step * np.arange(count) for start, step, count in runs]).round(4)


def _measured_at(seconds: int) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
