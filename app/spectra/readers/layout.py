"""Tells where a sheet's table starts, and whether its spectra lie in rows or in columns."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from app.errors import InvalidInputError
from app.spectra.readers.axis_headers import (
    AxisHeaders,
    find_axis_headers,
    in_spectral_range,
    rough_numbers,
    runs_one_way,
)
from app.spectra.readers.captions import names_an_axis
from app.spectra.readers.cells import is_number
from app.spectra.readers.sheet import Row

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


def find_layout(head: list[Row]) -> InRows | InColumns | None:
    if not head:
        return None
    across = _axis_across(head)
    candidates = (_axis_down(head, column) for column in _axis_columns(head, across is None))
    down = next(filter(None, candidates), None)
    if across is None or down is None:
        return across or down
    header, start = head[across.header], head[down.start]
    corner = header.text(down.column)
    if across.header > down.start or not across.axis.is_spectral():
        return down
    if across.header == down.start:
        is_axis = runs_one_way(across.axis.rough) and len(across.axis.columns) >= down.length
        return across if is_axis else down
    # A setting such as `Range, 900, 1700` may stand above a table in columns.
    between = head[across.header + 1 : down.start]
    if len(across.axis.columns) < FEWEST_CHANNELS and (
        any(names_an_axis(row.text(down.column)) for row in between)
        or (header.width > start.width and down.length > FEWEST_CHANNELS)
    ):
        return down

    # Numbers stand both above and beside the values, and one set of them names the samples.
    if across.axis.unit or not down.is_spectral or (corner and not names_an_axis(corner)):
        return across
    if not runs_one_way(across.axis.rough):
        return down
    smoother_down = _is_smoother_down(head[down.start : down.start + down.length], across.axis)
    if corner:
        return across if smoother_down is False else down
    if smoother_down:
        raise InvalidInputError(
            f"Both row {header.number} and the first column could be the axis.",
            "Head the first column sample_id or wavelength, whichever it holds.",
        )
    return across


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
            return InRows(index, axis)
        if row.width == widest:
            return None
    return None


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
            above = head[max(0, index - 2) : index]
            if is_spectral or any(names_an_axis(row.text(column)) for row in above):
                return InColumns(index, column, len(run), is_spectral)
        index += len(run) + 1
    return None


def _numeric_run(rows: list[Row], column: int) -> list[Row]:
    last = max(column, 1)
    return list(takewhile(lambda row: row.width > last and is_number(row.cells[column]), rows))


def _is_smoother_down(rows: list[Row], axis: AxisHeaders) -> bool | None:
    """Neighbouring points of a spectrum are alike, and neighbouring samples much less so."""
    columns = axis.columns[:40]
    if len(rows) < 3 or len(columns) < 3:
        return None
    block = np.array([rough_numbers([row.text(column) for column in columns]) for row in rows[:40]])
    down, across = (np.abs(np.diff(block, 2, axis=side)).mean() for side in (0, 1))
    return bool(down < across)
