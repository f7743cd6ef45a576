"""A table with its axis down a column and a spectrum in each column after it; x,y pairs too."""

from collections.abc import Sequence

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.axes import check_axis
from app.spectra.readers.captions import (
    in_contract_unit,
    names_an_axis,
    names_the_values,
    stated_quantity,
    stated_unit,
)
from app.spectra.readers.cells import Cell, Locate, Mark, as_text, is_number, read_numbers
from app.spectra.readers.fields import NAME, Column, add_fields, is_name_header, is_unnamed
from app.spectra.readers.headers import check_other_columns, rename_micronir
from app.spectra.readers.layout import InColumns
from app.spectra.readers.limits import Allowance, check_points
from app.spectra.readers.sheet import Row, Sheet
from app.spectra.spectrum import Floats, Spectrum

# Cells are turned into numbers in batches of about this many.
BATCH_CELLS = 4_000


def read_columns(sheet: Sheet, layout: InColumns, allowance: Allowance) -> list[Spectrum]:
    first = layout.column
    width = sheet.head[layout.start].width
    mark = sheet.decimal_mark(layout.start)
    above = [row for row in sheet.head[: layout.start] if first + 1 < row.width]
    header = _header_row(above, first, width)
    if header and width > first + 2:
        width = max(width, header.width)
    allowance.take_spectra(width - first - 1, 0)
    block, below = _read_block(sheet, layout, width, mark, allowance)
    if header is None or header.width < width:
        _check_commas(sheet, block)

    # Some software repeats the axis before each spectrum.
    captions = [header.text(column) if header else "" for column in range(first, width)]
    stated = stated_unit(" ".join(row.text(first) for row in above[-2:]))
    scans, columns = [], []
    for index, (caption, values) in enumerate(zip(captions, block, strict=True)):
        repeats = caption == captions[0] and names_an_axis(caption)
        if index == 0 or repeats or np.array_equal(values, block[0]):
            check_axis(values)
            axis, unit = in_contract_unit(values, stated)
            continue
        labels = [row.text(first + index) for row in above[-2:]]
        label = " ".join([*filter(names_the_values, labels), captions[0]])
        scans.append(Spectrum(values, axis, unit, stated_quantity(label, values)))
        columns.append(first + index)
    labelled = [row for row in (*above, *below) if first + 1 < row.width <= width]
    return add_fields(scans, _label_rows(labelled, header, first, columns), mark)


def _read_block(
    sheet: Sheet, layout: InColumns, width: int, mark: Mark, allowance: Allowance
) -> tuple[Floats, list[Row]]:
    """The numbers as [columns, points], and the rows of text below them."""
    batches: list[Floats] = []
    batch: list[Row] = []
    below: list[Row] = []
    points = 0
    for row in sheet.rows(layout.start):
        if row.width <= layout.column or not is_number(row.cells[layout.column]):
            if not row.is_comment():
                below.append(row)
                check_other_columns(len(below))
            continue
        if below:
            raise InvalidInputError(
                f"Row {below[0].number} has {excerpt(below[0].text(layout.column))} "
                "in place of a wavelength or wavenumber.",
                "Keep one table in the file, with a position in every row.",
            )
        row.check_fits(width)
        points += 1
        check_points(points)
        allowance.take_values(width - layout.column - 1)
        if len(batch) * width > BATCH_CELLS:
            batches.append(_read_batch(batch, layout.column, width, mark))
            batch = []
        batch.append(row)
    batches.append(_read_batch(batch, layout.column, width, mark))
    return np.concatenate(batches, axis=1), below


def _read_batch(rows: list[Row], first: int, width: int, mark: Mark) -> Floats:
    count = width - first
    cells = [cell for row in rows for cell in row.cells[first:width]]
    numbers = read_numbers(
        cells, mark, lambda at: f"Row {rows[at // count].number}, column {first + at % count + 1}"
    )
    return np.ascontiguousarray(numbers.reshape(-1, count).T)


def _header_row(above: list[Row], first: int, width: int) -> Row | None:
    """The row whose corner is the axis's caption or blank; else the one just over the numbers."""
    for row in above[-2:]:
        if names_an_axis(row.text(first)) or is_unnamed(row.text(first)):
            return row
    full = [row for row in above if row.width == width > first + 2]
    return full[0] if full else None


def _check_commas(sheet: Sheet, block: Floats) -> None:
    """`908,1,0,41` is one point with decimal commas as readily as three spectra."""
    if sheet.separator == "," and len(block) in (3, 4) and not (block % 1).any():
        raise InvalidInputError(
            "The commas could be decimal marks as well as separators.",
            "Separate the columns with semicolons or tabs, or give each a header.",
        )


def _label_rows(
    rows: list[Row], header: Row | None, first: int, columns: Sequence[int]
) -> list[Column]:
    """Rows of text above and below the numbers play the part of a table's other columns."""
    named = any(is_name_header(row.text(first)) for row in rows)
    labels: dict[str, tuple[list[Cell], Locate]] = {}
    for row in rows:
        label = row.text(first).removesuffix(":")
        cells = [row.cells[column] if column < row.width else "" for column in columns]
        if row is header and not named:
            label = NAME
            cells = ["" if names_the_values(as_text(cell)) else cell for cell in cells]
        elif not label or names_an_axis(label):
            continue
        labels.setdefault(label, (cells, _locator(row, columns)))
    return [
        Column(label, cells, locate)
        for label, (cells, locate) in zip(rename_micronir([*labels]), labels.values(), strict=True)
    ]


def _locator(row: Row, columns: Sequence[int]) -> Locate:
    return lambda sample: f"Row {row.number}, column {columns[sample] + 1}"
