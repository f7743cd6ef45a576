"""Finds the axis among a table's headers: `908.1`, `X908.1`, `908,1 nm`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.spectra.readers.captions import UNIT_PATTERNS, StatedUnit, stated_unit
from app.spectra.readers.tables.cells import Cell, as_text, is_number
from app.spectra.readers.tables.sheet import Row
from app.spectra.spectrum import Floats
from app.text.numbers import in_ascii

_HEADER = re.compile(
    r"(?:(x|a|r|w|wl|wn|nm|spc|nir|band|λ|波[长数]|(?:wave|spectr|abs|refl|transm)[a-z]*)[._ ]?)?"
    r"(\d(?:[\d.,_\s]{0,30}\d)?(?:e[+-]?\d{1,2})?)"
    rf"[._ ]?[(\[]?({'|'.join(UNIT_PATTERNS.values())})?[)\]]?",
    re.I,
)
_BARE = re.compile(r"\d{1,9}(?:\.\d{1,20})?")

# Wavelengths in nm and wavenumbers lie within these; row numbers and most values do not.
LOWEST_POSITION = 150
HIGHEST_POSITION = 60_000
# A first or last number this many steps from the next is a year or a code, not a position.
STRAY_STEPS = 25
STRAY_STEPS_APART = 3
MOST_STRAYS = 3


@dataclass(frozen=True)
class AxisHeaders:
    """`numbers` are the headers without their letters, and `rough` their likeliest values."""

    columns: list[int]
    numbers: list[Cell]
    rough: Floats
    prefix: str
    unit: StatedUnit | None

    def is_spectral(self) -> bool:
        return self.unit is not None or in_spectral_range(self.rough)


def find_axis_headers(row: Row) -> AxisHeaders | None:
    """The largest family of numbers with one prefix, so that a lab's `A1` stays out of it."""
    families: dict[str, list[tuple[int, Cell]]] = defaultdict(list)
    units: dict[str, str] = {}
    for column, cell in enumerate(row.cells[: row.width]):
        if not isinstance(cell, str) or _BARE.fullmatch(cell):
            families[""].append((column, cell))
        elif match := _HEADER.fullmatch(in_ascii(as_text(cell))):
            prefix = (match[1] or "").lower()
            # MATLAB writes 908.1 as x908_1.
            number = match[2].replace("_", ".") if prefix == "x" else match[2]
            if is_number(number):
                families[prefix].append((column, number))
            if match[3]:
                units[prefix] = match[3]
    prefix = max(families, key=lambda prefix: len(families[prefix]), default="")
    if len(families[prefix]) < 2:
        return None
    columns = [column for column, _ in families[prefix]]
    numbers = [number for _, number in families[prefix]]
    rough = rough_numbers(numbers)
    kept = _without_strays(columns, rough)
    unit = stated_unit(units.get(prefix, prefix))
    return AxisHeaders(columns[kept], numbers[kept], rough[kept], prefix, unit)


def rough_numbers(cells: Sequence[Cell]) -> Floats:
    """Good enough to recognise an axis by, before the table's decimal mark is known."""
    try:
        numbers = np.array(cells, np.float64)
    except ValueError:
        numbers = np.array([_rough_number(in_ascii(as_text(cell))) for cell in cells])
    if 0 < (numbers < 100).sum() < len(numbers):
        # 1.100 beside 998 or 1.102,5 has a thousands mark.
        numbers *= [1000 if re.fullmatch(r"\d\d?[.,]\d{3}", as_text(c)) else 1 for c in cells]
    return np.nan_to_num(numbers).clip(-1e15, 1e15)


def in_spectral_range(positions: Floats) -> bool:
    return bool(((positions >= LOWEST_POSITION) & (positions <= HIGHEST_POSITION)).mean() > 0.8)


def runs_one_way(positions: Floats) -> bool:
    steps = np.diff(positions)
    return bool((steps > 0).all() or (steps < 0).all())


def _rough_number(text: str) -> float:
    *whole, fraction = re.split("[.,]", re.sub(r"[\s'’]", "", text))
    try:
        return float(f"{''.join(whole)}.{fraction}" if whole else fraction)
    except ValueError:
        return 0.0


def _without_strays(columns: list[int], positions: Floats) -> slice:
    steps = np.abs(np.diff(positions))
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    leaps = steps > usual * np.where(np.diff(columns) > 1, STRAY_STEPS_APART, STRAY_STEPS)
    reach = min(MOST_STRAYS, len(steps) // 2) if usual else 0
    first = max((index + 1 for index in range(reach) if leaps[index]), default=0)
    last = max((index + 1 for index in range(reach) if leaps[-1 - index]), default=0)
    return slice(first, len(columns) - last) if len(columns) - first - last > 1 else slice(None)
