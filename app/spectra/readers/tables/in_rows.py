"""A table with a spectrum in each row, under headers that are its axis."""

from collections.abc import Sequence
from itertools import zip_longest
from operator import itemgetter

import numpy as np

from app.errors import InvalidInputError
from app.spectra.axes import check_axis
from app.spectra.readers.captions import (
    caption_stated_above,
    in_contract_unit,
    names_an_axis,
    names_the_values,
    stated_quantity,
    stated_unit,
    unit_stated_above,
)
from app.spectra.readers.faults import damaged
from app.spectra.readers.reading import Reading
from app.spectra.readers.tables.cells import (
    Cell,
    as_text,
    is_number,
    is_percentage,
    read_numbers,
    without_percent_signs,
)
from app.spectra.readers.tables.fields import add_fields
from app.spectra.readers.tables.layout import InRows
from app.spectra.readers.tables.lost_points import check_not_a_point
from app.spectra.readers.tables.other_columns import OtherColumns, cell_locator
from app.spectra.readers.tables.sheet import Row, Sheet
from app.spectra.readers.tables.summaries import without_summaries
from app.spectra.spectrum import Floats, Spectrum

# This many values with the same number of decimals were written to a fixed format.
FIXED_FORMAT_RUN = 80


def read_rows(sheet: Sheet, layout: InRows, reading: Reading) -> list[Spectrum]:
    header = sheet.head[layout.header]
    mark = sheet.decimal_mark(layout.header + 1)
    positions = read_numbers(
        layout.axis.numbers,
        mark,
        lambda point: f"Row {header.number}, column {layout.axis.columns[point] + 1}",
    )
    check_axis(positions)

    headers, points = _headers(sheet.head[: layout.header + 1]), layout.axis.columns
    if points[0] == 0 and _has_row_names(sheet.head[layout.header + 1 :], header):
        headers, points = ["", *headers], [column + 1 for column in points]
    caption = headers[0] if points[0] and _is_caption(headers[0], sheet.head[-1]) else ""
    others = OtherColumns(headers, points, first_is_name=bool(caption))
    pick, point_headers = itemgetter(*points), [headers[column] for column in points]

    captions, sign = [caption, layout.axis.prefix], ""
    scans: list[Floats] = []
    labels: list[str] = []
    for row in sheet.rows_under(layout.header, len(headers)):
        if not scans and _is_units_row(pick(row.cells)):
            captions.append(row.text(points[0]))
            continue
        reading.take_spectra(1, len(points))
        reading.take_values(len(headers) - len(points))
        cells = pick(row.cells)
        if is_percentage(cells[0]):
            cells, sign = without_percent_signs(cells), "%"
        scans.append(read_numbers(cells, mark, cell_locator(row, point_headers)))
        _check_is_no_header(row, scans[-1], positions)
        others.add(row)
        labels.append(row.text(0) if points[0] and not is_number(row.cells[0]) else "")
        last = row
    if not scans:
        raise damaged(f"There are no spectra under the header in row {header.number}.")
    if sheet.ends_abruptly and points[-1] == len(last.cells) - 1 and _is_cut(pick(last.cells)):
        raise damaged(f"Row {last.number} stops in the middle of its last number.")
    for column, point in others.beside_points():
        check_not_a_point(column, scans, point)

    stated, above = " ".join(captions), sheet.lines(layout.header)
    axis, unit = in_contract_unit(
        positions, layout.axis.unit or stated_unit(stated) or unit_stated_above(above, positions)
    )
    quantity = stated_quantity(
        f"{stated} {caption_stated_above(above)} {sign}", np.array(scans[:20])
    )
    bare = [Spectrum(values, axis, unit, quantity) for values in scans]
    spectra = add_fields(bare, others.columns(), mark, reading)
    return without_summaries(spectra, labels, lambda at: f"Row {others.row_numbers[at]}", reading)


def _headers(rows: list[Row]) -> list[str]:
    """The last row's. Where it has none, the row above may head the columns beside the axis."""
    *above, header = rows
    upper = above[-1].texts() if above and above[-1].width == header.width else []
    return [text or over for text, over in zip_longest(header.texts(), upper, fillvalue="")]


def _is_units_row(cells: Sequence[Cell]) -> bool:
    first = as_text(cells[0])
    is_unit = first.strip("()[]") in ("AU", "%") or names_an_axis(first) or names_the_values(first)
    return is_unit and len(set(cells)) == 1


def _is_caption(corner: str, sample: Row) -> bool:
    """The corner may describe the table instead of heading the names."""
    is_quantity = names_the_values(corner) and stated_quantity(corner, np.ones(1)) is not None
    return names_an_axis(corner) or (is_quantity and not is_number(sample.cells[0]))


def _has_row_names(rows: list[Row], header: Row) -> bool:
    """R writes no header over its row names."""
    return all(row.width == header.width + 1 and not is_number(row.cells[0]) for row in rows)


def _check_is_no_header(row: Row, values: Floats, axis: Floats) -> None:
    if abs(values[0] / axis[0] - 1) < 0.01 and np.allclose(values, axis, rtol=0.01, atol=0):
        raise InvalidInputError(
            "Row {row} is a second header, which differs from the first.",
            "Keep tables with different columns in separate files.",
            code="second_header",
            row=row.number,
        )


def _is_cut(cells: Sequence[Cell]) -> bool:
    *others, last = (len(str(cell).strip().replace(",", ".").partition(".")[2]) for cell in cells)
    return len(others) >= FIXED_FORMAT_RUN and last < min(others) == max(others)
