"""Bruker OPUS: a directory of typed blocks, among them the result and its parameters."""

import re
from datetime import datetime

import numpy as np

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers.binary import check_within, instrument_text, read_array, unpack
from app.spectra.readers.captions import StatedUnit, in_contract_unit
from app.spectra.readers.faults import damaged, not_a_spectrum, other_axis
from app.spectra.readers.reading import MAX_BLOCKS, Reading
from app.spectra.spectrum import Quantity, Spectrum
from app.text.times import stated_time

MAX_PARAMETERS = 1_000

# Bits of a block's type.
PARAMETERS_OF = 0x10
DERIVATIVE = 0x6_0000
SERIES = 0x10_0000
COMPACT = 0x20_0000
# Processing leaves the earlier block in the file, with this bit set.
SUPERSEDED = 0x4000_0000
INSTRUMENT, SAMPLE_ORIGIN = 0x20, 0xA0

# In order of preference.
RESULTS: dict[int, Quantity] = {
    0x100F: "absorbance",
    0x300F: "reflectance",
    0x140F: "transmittance",
    0x180F: "kubelka_munk",
    0x3C0F: "absorbance",  # log(1/R)
    0x400F: "unspecified",  # ATR units
    0x0407: "counts",  # the sample's single-channel spectrum
}
UNITS: dict[str, StatedUnit] = {"WN": "cm-1", "MI": "um", "NM": "nm"}

Blocks = dict[int, tuple[int, int]]
Parameters = dict[str, float | str]


def read_opus(content: bytes, reading: Reading) -> list[Spectrum]:
    blocks = _read_directory(content)
    kind, quantity = _choose_result(blocks)
    about = _read_parameters(content, blocks, kind | PARAMETERS_OF)
    if about.get("DXU") not in UNITS:
        raise other_axis(about.get("DXU", ""))
    points, first, last, factor = (_number(about, key) for key in ("NPT", "FXV", "LXV", "CSF"))
    start, size = blocks[kind]
    if not 0 < points <= size // 4:
        raise damaged(f"The spectrum has {size // 4} of its {points:g} points.")
    count = int(points)
    reading.take_spectra(1, count)
    if kind & COMPACT:
        start += size - 4 * count
    values = read_array(content, "<i4" if about.get("DPF") == 2 else "<f4", start, count) * factor
    axis = np.linspace(first, last, count)
    return [
        Spectrum(
            values,
            *in_contract_unit(axis, UNITS[str(about["DXU"])]),
            quantity,
            sample_id=str(_read_parameters(content, blocks, SAMPLE_ORIGIN).get("SNM", "")) or None,
            instrument_id=str(_read_parameters(content, blocks, INSTRUMENT).get("SRN", "")) or None,
            measured_at=_measured_at(about),
        )
    ]


def _read_directory(content: bytes) -> Blocks:
    """Type -> start and size in bytes."""
    directory, _, count = unpack("<III", content, 12)
    if count > MAX_BLOCKS:
        raise TooLargeError(
            "The file lists {count:,} blocks, and the limit is {limit:,}.",
            code="too_many_blocks",
            count=count,
            limit=MAX_BLOCKS,
        )
    blocks = {}
    for index in range(count):
        kind, words, start = unpack("<III", content, directory + 12 * index)
        check_within(content, start, 4 * words)
        blocks[kind] = start, 4 * words
    return blocks


def _choose_result(blocks: Blocks) -> tuple[int, Quantity]:
    if any(kind & ~SUPERSEDED == result | SERIES for kind in blocks for result in RESULTS):
        raise InvalidInputError(
            "The file holds a series of spectra.",
            "Extract them in OPUS, one to a file.",
            code="opus_series",
        )
    for result, quantity in RESULTS.items():
        for age in (0, SUPERSEDED):
            for kind in blocks:
                if kind & ~(COMPACT | DERIVATIVE) == result | age:
                    return kind, "unspecified" if kind & DERIVATIVE else quantity
    raise not_a_spectrum("The file holds only interferograms, references or reports.")


def _read_parameters(content: bytes, blocks: Blocks, kind: int) -> Parameters:
    at, size = blocks.get(kind) or blocks.get(kind | SUPERSEDED, (0, 0))
    end = at + size
    parameters: Parameters = {}
    for _ in range(MAX_PARAMETERS):
        if at + 8 > end:
            break
        key, form, words = unpack("<3sxHH", content, at)
        if key == b"END":
            break
        if form in (0, 1):
            (value,) = unpack("<d" if form else "<i", content, at + 8)
        else:
            value = instrument_text(content[at + 8 : at + 8 + 2 * words]) or ""
        parameters[key.decode("ascii", "replace")] = value
        at += 8 + 2 * words
    return parameters


def _number(parameters: Parameters, key: str) -> float:
    value = parameters.get(key, "")
    if isinstance(value, str):
        raise damaged(f"The spectrum's parameter {key} is missing.")
    return value


def _measured_at(about: Parameters) -> datetime | None:
    """From `25/10/2023` or `2023/10/25`, and `18:33:31.917 (GMT+1)`."""
    date = str(about.get("DAT")).split("/")
    time = re.fullmatch(r"([\d:.]+) \(GMT([+-])(\d\d?)\)", str(about.get("TIM")))
    if time is None:
        return None
    day = "-".join(date if len(date[0]) == 4 else reversed(date))
    return stated_time(f"{day}T{time[1]}{time[2]}{time[3]:0>2}:00")
