"""PerkinElmer `.sp`: one block that holds the spectrum's members, each with an id and a size."""

import numpy as np

from app.errors import TooLargeError
from app.spectra.readers.binary import check_within, instrument_text, read_array, unpack
from app.spectra.readers.captions import SYMBOLS, in_contract_unit, stated_quantity, stated_unit
from app.spectra.readers.faults import damaged, other_axis
from app.spectra.readers.reading import MAX_BLOCKS, Reading
from app.spectra.spectrum import Spectrum

BLOCKS_AT = 44
SPECTRUM = 120
RANGE, POINTS, X_LABEL, Y_LABEL, VALUES, NAME = -29838, -29835, -29833, -29832, -29828, -29823


def read_perkin_elmer(content: bytes, reading: Reading) -> list[Spectrum]:
    spectrum = _blocks(content, BLOCKS_AT).get(SPECTRUM, b"")
    # A member starts with two bytes for its type.
    members = {key: member[2:] for key, member in _blocks(spectrum, 0).items()}
    if not members.keys() >= {RANGE, POINTS, VALUES}:
        raise damaged("The file holds no spectrum.")
    x_label, y_label, name = (
        instrument_text(members.get(key, b"")[2:]) or "" for key in (X_LABEL, Y_LABEL, NAME)
    )
    if (unit := stated_unit(x_label)) is None:
        raise other_axis(x_label)
    (points,), (size,) = (unpack("<I", members[key], 0) for key in (POINTS, VALUES))
    if size != 8 * points:
        raise damaged(f"A spectrum of {points:,} points has {size // 8:,} values.")
    values = read_array(members[VALUES], "<f8", 4, points)
    reading.take_spectra(1, points)
    first, last = unpack("<dd", members[RANGE], 0)
    return [
        Spectrum(
            values,
            *in_contract_unit(np.linspace(first, last, points), unit),
            stated_quantity(SYMBOLS.get(y_label, y_label), values),
            sample_id=name or None,
        )
    ]


def _blocks(content: bytes, at: int) -> dict[int, bytes]:
    blocks: dict[int, bytes] = {}
    for _ in range(MAX_BLOCKS):
        if at >= len(content):
            return blocks
        key, size = unpack("<hi", content, at)
        check_within(content, at + 6, size)
        blocks[key] = content[at + 6 : at + 6 + size]
        at += 6 + size
    raise TooLargeError(
        "The file has more than {limit:,} blocks.", code="too_many_blocks", limit=MAX_BLOCKS
    )
