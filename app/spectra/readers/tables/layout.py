"""Tells where a sheet's table starts, and whether its spectra lie in rows or in columns."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from app.errors import InvalidInputError
from app.spectra.readers.captions import LONGEST_MICROMETRES, names_an_axis, unit_stated_above
from app.spectra.readers.tables.axis_headers import (
    AxisHeaders,
    find_axis_headers,
    in_spectral_range,
    rough_numbers,
    runs_one_way,
)
from app.spectra.readers.tables.cells import is_number
from app.spectra.readers.tables.fields import is_name_header
from app.spectra.readers.tables.sheet import Row
from app.spectra.spectrum import Floats

# Fewer bare numbers than this, outside the spectral range, are as likely a row of values.
FEWEST_CHANNELS = 10


@dataclass(frozen=True)
class InRows:
    """`head[header]` holds the axis."""

    header: int
    axis: AxisHeaders


@dataclass(frozen=True)
class InColumns:
    """The axis runs down `column` from `head[start]`, for `length` rows of the head."""

    start: int
    column: int
    length: int
    is_spectral: bool
    in_micrometres: bool = False  # though nothing says so


def find_layout(head: list[Row]) -> InRows | InColumns | None:
    if not head:
        return None
    across = _axis_across(head)
    candidates = (_axis_down(head, column) for column in _axis_columns(head, across is None))
    down = next(filter(None, candidates), None)
    if across is None or down is None:
        return across or down
    header, start = head[across.header], head[down.start]
    if across.header > down.start:
        is_below = across.header >= down.start + down.length
        return across if is_below and len(across.axis.columns) > down.length else down
    if across.header == down.start:
        is_axis = across.axis.is_spectral() and runs_one_way(across.axis.rough)
        return across if is_axis and len(across.axis.columns) >= down.length else down
    # A setting such as `Range, 900, 1700` may stand above a table in columns.
    between = head[across.header + 1 : down.start]
    if len(across.axis.columns) < FEWEST_CHANNELS and (
        any(names_an_axis(row.text(down.column)) for row in between)
        or (header.width > start.width and down.length > FEWEST_CHANNELS)
    ):
        return down
    if across.axis.unit or (across.axis.is_spectral() and not down.is_spectral):
        return across
    return across if _is_axis_across(head, across, down) else down


def _is_axis_across(head: list[Row], across: InRows, down: InColumns) -> bool:
    """Where ordered numbers stand both above and beside the values."""
    header, rows = head[across.header], head[down.start : down.start + down.length]
    corner = header.text(down.column)
    above, beside = across.axis.rough, rough_numbers([row.cells[down.column] for row in rows])
    if not across.axis.is_spectral():
        numbered = _counts_up(beside) and len(above) >= FEWEST_CHANNELS
        return numbered and not _smoother_down(rows, across.axis)
    if corner and not names_an_axis(corner):
        # The corner heads the first column, unless it heads a few sample numbers along the top.
        if not is_name_header(corner) or len(beside) <= 2 * len(above):
            return True
        if _counts_up(above) and _smoother_down(rows, across.axis):
            return False
        return not (_is_likelier_axis(beside, above) and _is_curve(rows, across.axis.columns[0]))
    if not runs_one_way(above):
        return False
    if (above % 1).any() != (beside % 1).any():
        return bool((above % 1).any())
    if len(beside) < FEWEST_CHANNELS <= len(above):
        return True
    if len(above) < FEWEST_CHANNELS <= len(beside) and not _counts_up(beside):
        return False
    if corner:
        return len(above) >= FEWEST_CHANNELS and not _smoother_down(rows, across.axis)
    if len(beside) >= FEWEST_CHANNELS and _smoother_down(rows, across.axis):
        raise InvalidInputError(
            "Both row {row} and the first column could be the axis.",
            "Head the first column sample_id or wavelength, whichever it holds.",
            code="ambiguous_layout",
            row=header.number,
        )
    return True


def _axis_across(head: list[Row]) -> InRows | None:
    """The first row of the table's own width that has numbers for headers."""
    widest = max((row.width for row in head), default=0)
    under_text_header = False
    for index, row in enumerate(head):
        if row.width * 2 <= widest:
            continue
        axis = find_axis_headers(row)
        if axis is None:
            under_text_header |= row.width == widest
            continue
        ordered = runs_one_way(axis.rough)
        if under_text_header:
            fills_the_row = len(axis.columns) >= max(FEWEST_CHANNELS, row.width / 2)
            found = axis.is_spectral() and ordered and fills_the_row
        else:
            channels = len(axis.columns) >= FEWEST_CHANNELS or not (axis.rough % 1).any()
            found = axis.is_spectral() or (ordered and channels)
        if found:
            return _under_channel_numbers(head, InRows(index, axis))
        if row.width == widest:
            return None
    return None


def _under_channel_numbers(head: list[Row], found: InRows) -> InRows:
    """Some software numbers the points in one row, and gives their wavelengths in the next."""
    below = found.header + 1
    if _counts_up(found.axis.rough) and found.axis.rough[0] <= 1 and below < len(head) - 1:
        axis = find_axis_headers(head[below])
        same_columns = axis is not None and axis.columns == found.axis.columns
        if axis and same_columns and axis.is_spectral() and runs_one_way(axis.rough):
            return InRows(below, axis)
    return found


def _axis_columns(head: list[Row], anywhere: bool) -> list[int]:
    """Where an axis may run down: under its caption, or in the first column that is used."""
    middle = head[len(head) // 2]
    first = next((column for column in range(middle.width) if middle.text(column)), 0)
    captioned = []
    if anywhere:
        header = next((row for row in reversed(head) if not is_number(row.text(first))), None)
        captioned = [
            c for c, text in enumerate(header.texts() if header else ()) if names_an_axis(text)
        ]
    return [*captioned[:1], first, *([0] if first else [])]


def _axis_down(head: list[Row], column: int) -> InColumns | None:
    """The first run of rows that each hold an axis position."""
    index = 0
    while index < len(head):
        run = _numeric_run(head[index:], column)
        if len(run) > 1:
            positions = rough_numbers([row.cells[column] for row in run])
            # A few points out of order are reported later, as a fault of the axis.
            ordered = abs(np.sign(np.diff(positions)).mean()) > 0.8
            is_spectral = bool(ordered) and in_spectral_range(positions)
            above = (row.text(column) for row in head[max(0, index - 2) : index])
            if is_spectral or any(names_an_axis(text) for text in above if text not in "xX"):
                return InColumns(index, column, len(run), is_spectral)
            if ordered and positions.max() < LONGEST_MICROMETRES:
                lines = [" ".join(row.texts()[:12]) for row in head[:index]]
                stated = unit_stated_above(lines, positions) is not None
                is_bare = not index or head[index - 1].width < run[0].width
                if stated or (is_bare and _are_micrometres(positions)):
                    return InColumns(index, column, len(run), False, not stated)
        index += len(run) + 1
    return None


def _numeric_run(rows: list[Row], column: int) -> list[Row]:
    last = max(column, 1)
    return list(takewhile(lambda row: row.width > last and is_number(row.cells[column]), rows))


def _are_micrometres(positions: Floats) -> bool:
    """In fine, regular steps through the range of optical spectrometers, as no lab values are."""
    steps = np.abs(np.diff(positions))
    if len(positions) < 2 * FEWEST_CHANNELS or not runs_one_way(positions):
        return False
    is_regular = np.mean(np.abs(np.diff(steps)) < steps[1:] / 2) > 0.8
    return bool(is_regular and steps.max() < 0.1 and 0.15 < positions.min() < positions.max() < 30)


def _counts_up(numbers: Floats) -> bool:
    return bool((np.diff(numbers) == 1).all())


def _is_likelier_axis(beside: Floats, above: Floats) -> bool:
    """Evenly spaced, and not a count, unless the numbers above span too little for an axis."""
    steps = np.abs(np.diff(beside))
    usual = np.median(steps)
    even = len(beside) >= FEWEST_CHANNELS and np.mean(abs(steps - usual) < usual / 4) > 0.9
    return bool(even and (usual != 1 or np.ptp(above) < above.max() / 50))


def _is_curve(rows: list[Row], column: int) -> bool:
    """Unrelated samples step by about their standard deviation, and a spectrum by much less."""
    values = rough_numbers([row.text(column) for row in rows])
    return bool(np.abs(np.diff(values)).mean() < values.std() / 2)


def _smoother_down(rows: list[Row], axis: AxisHeaders) -> bool:
    """Neighbouring points of a spectrum are alike, and neighbouring samples much less so."""
    columns = axis.columns[:40]
    block = np.array([rough_numbers([row.text(column) for column in columns]) for row in rows[:40]])
    order = min(2, min(block.shape) - 1)
    down, across = (np.abs(np.diff(block, order, axis=side)).mean() for side in (0, 1))
    return bool(down < across)
