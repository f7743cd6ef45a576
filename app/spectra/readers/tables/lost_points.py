"""Finds a point of the spectra whose position is garbled, before it passes for a lab value."""

import re
from collections.abc import Sequence

import numpy as np

from app.errors import InvalidInputError
from app.spectra.readers.tables.axis_headers import rough_numbers
from app.spectra.readers.tables.cells import is_number
from app.spectra.readers.tables.fields import Column
from app.spectra.spectrum import Floats

# As in 9O8.1, #REF! and the name that a blank header is given.
_GARBLED = re.compile(r"(?:\D*\d){3}|#.*[!?#]|column \d+$")
_BLANK = re.compile(r"NA|(?i:nan|#?n/a|null|-?inf)")
# From this many points and scans on, the values alone can tell, whatever the header.
FEWEST_POINTS = 8
FEWEST_SCANS = 5
MOST_SCANS = 50
# A lost point lies within this many of the spectrum's own steps of its neighbour.
STEPS = 4


def check_not_a_point(column: Column, scans: Sequence[Floats], neighbour: int) -> None:
    """`column` stands next to the point `neighbour` of the scans."""
    is_blank = bool(_BLANK.fullmatch(column.header))
    garbled = is_blank or bool(_GARBLED.match(column.header))
    if not garbled and (len(scans[0]) < FEWEST_POINTS or len(scans) < FEWEST_SCANS):
        return
    cells = column.cells[:MOST_SCANS]
    if not all(map(is_number, cells)):
        return
    start = max(min(neighbour - 3, len(scans[0]) - FEWEST_POINTS), 0)
    nearby = np.array([scan[start : start + FEWEST_POINTS] for scan in scans[:MOST_SCANS]])
    beside = nearby[:, neighbour - start]
    gaps = rough_numbers(cells) - beside
    continues = np.abs(gaps).mean() < STEPS * np.abs(np.diff(nearby)).mean()
    if is_blank:
        # MATLAB heads a column of sample numbers NaN too, but those lie off the spectrum's scale.
        continues |= np.abs(gaps).max() < np.ptp(scans[0])
    if continues and (garbled or gaps.std() < beside.std() / 2):
        raise InvalidInputError(
            "{place} continues the spectrum, but {header!r} is not a position like the others.",
            "Correct the wavelength or wavenumber. If these are lab values, move them away from "
            "the spectrum's edge.",
            code="garbled_position",
            place=column.locate(0),
            header=column.header,
        )
