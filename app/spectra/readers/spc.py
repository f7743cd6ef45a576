"""GRAMS SPC: a header, perhaps an axis, then a short header and the values of each spectrum."""

import re

import numpy as np

from app.spectra.readers.binary import check_within, instrument_text, read_array, unpack
from app.spectra.readers.captions import (
    SYMBOLS,
    StatedUnit,
    in_contract_unit,
    stated_quantity,
    stated_unit,
)
from app.spectra.readers.faults import damaged, interferogram, other_axis
from app.spectra.readers.reading import Reading, check_points
from app.spectra.spectrum import Floats, Spectrum

SHORT_VALUES, SEVERAL_SPECTRA, TEXT_LABELS, OWN_AXES, LISTED_AXIS = 0x01, 0x04, 0x20, 0x40, 0x80
BIG_ENDIAN, OLD_FORMAT = 0x4C, 0x4D
FLOAT_EXPONENT = -128
HEADER_SIZE, OLD_HEADER_SIZE, SUBHEADER_SIZE = 512, 224, 32

UNITS: dict[int, StatedUnit | None] = {0: None, 1: "cm-1", 2: "um", 3: "nm"}
INTERFEROGRAM = 1
_OTHER_AXIS = re.compile(r"raman|time|second|minute|pixel|m/z|ppm", re.I)
CAPTIONS = {
    2: "absorbance",
    3: "Kubelka-Munk",
    4: "counts",
    10: "log(1/R)",
    12: "intensity",
    128: "transmission",
    129: "reflectance",
    130: "signal",
}


def read_spc(content: bytes, reading: Reading) -> list[Spectrum]:
    old = content[1] == OLD_FORMAT
    x_kind, y_kind = unpack("BB", content, 16 if old else 28)
    x_label, y_label = _labels(content, 194 if old else 218)
    if "interferogram" in y_label.lower() or (y_kind == INTERFEROGRAM and not y_label):
        raise interferogram()
    if _OTHER_AXIS.search(x_label):
        raise other_axis(x_label)
    if not (unit := stated_unit(x_label)) and x_kind not in UNITS:
        raise other_axis(f"SPC type {x_kind}")
    scans = _read_old(content, reading) if old else _read_new(content, reading)
    if not scans:
        return []
    sample = np.concatenate([values for _, values in scans[:100]])
    caption = SYMBOLS.get(y_label, y_label) or CAPTIONS.get(y_kind, "")
    quantity, unit = stated_quantity(caption, sample), unit or UNITS[x_kind]
    return [Spectrum(values, *in_contract_unit(axis, unit), quantity) for axis, values in scans]


def _labels(content: bytes, at: int) -> tuple[str, str]:
    """The texts for x and y, which stand in place of the type codes unless they are empty."""
    texts = unpack("30s", content, at)[0] if content[0] & TEXT_LABELS else b""
    x_label, _, y_label = texts.partition(b"\0")
    return instrument_text(x_label) or "", instrument_text(y_label) or ""


def _read_new(content: bytes, reading: Reading) -> list[tuple[Floats, Floats]]:
    order = ">" if content[1] == BIG_ENDIAN else "<"
    flags, exponent, points, first, last, count = unpack(order + "BxxbIddI", content, 0)
    (log,) = unpack(order + "I", content, 248)
    if log:
        check_within(content, log, *unpack(order + "I", content, log))
    count = count if flags & SEVERAL_SPECTRA else 1
    reading.take_spectra(count, 0 if flags & OWN_AXES else points)

    at = HEADER_SIZE
    if not flags & OWN_AXES:
        if flags & LISTED_AXIS:
            axis = read_array(content, order + "f4", at, points)
            at += 4 * points
        else:
            axis = np.linspace(first, last, points)
    scans = []
    for _ in range(count):
        own_exponent, own_points = unpack(order + "xb14xI", content, at)
        at += SUBHEADER_SIZE
        scale = own_exponent if flags & SEVERAL_SPECTRA and exponent != FLOAT_EXPONENT else exponent
        if flags & OWN_AXES:
            points = own_points
            check_points(points)
            reading.take_values(points)
            axis = read_array(content, order + "f4", at, points)
            at += 4 * points
        size = 2 if flags & SHORT_VALUES and scale != FLOAT_EXPONENT else 4
        if scale == FLOAT_EXPONENT:
            values = read_array(content, order + "f4", at, points)
        else:
            values = read_array(content, f"{order}i{size}", at, points) * 2.0 ** (scale - 8 * size)
        at += size * points
        scans.append((axis, values))
    return scans


def _read_old(content: bytes, reading: Reading) -> list[tuple[Floats, Floats]]:
    """The format before 1996, which leaves the count of spectra to the file's size."""
    flags, exponent, stated_points, first, last = unpack("<Bxhfff", content, 0)
    if not 2 <= stated_points < 2**31 or abs(exponent) > 127:
        raise damaged("The header gives no usable number of points or scale.")
    points = int(stated_points)
    size = SUBHEADER_SIZE + (2 if flags & SHORT_VALUES else 4) * points
    count, rest = divmod(len(content) - OLD_HEADER_SIZE, size)
    if count < 1 or (rest and flags & SEVERAL_SPECTRA):
        raise damaged("The file stops in the middle of a spectrum.")
    count = count if flags & SEVERAL_SPECTRA else 1
    reading.take_spectra(count, points)

    axis = np.linspace(first, last, points)
    scans = []
    for at in range(OLD_HEADER_SIZE, OLD_HEADER_SIZE + count * size, size):
        scale = unpack("xb", content, at)[0] if flags & SEVERAL_SPECTRA else exponent
        if flags & SHORT_VALUES:
            fractions = read_array(content, "<i2", at + SUBHEADER_SIZE, points) / 2**16
        else:
            # The high half of each value comes first.
            halves = read_array(content, "<i2", at + SUBHEADER_SIZE, 2 * points)
            fractions = halves[::2] / 2**16 + halves[1::2] % 2**16 / 2**32
        scans.append((axis, fractions * 2.0**scale))
    return scans
