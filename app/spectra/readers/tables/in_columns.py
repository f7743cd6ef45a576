"""A table with its axis down one column and a spectrum in each of the others; x,y pairs too."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from app.errors import InvalidInputError
from app.spectra.axes import check_axis
from app.spectra.readers.captions import (
    SYMBOLS,
    caption_stated_above,
    in_contract_unit,
    names_an_axis,
    names_the_values,
    stated_quantity,
    stated_unit,
    unit_stated_above,
)
from app.spectra.readers.detector_signals import without_signals
from app.spectra.readers.reading import Reading, check_points
from app.spectra.readers.scan_names import is_placeholder
from app.spectra.readers.tables.cells import (
    MISSING,
    as_text,
    is_number,
    is_percentage,
    read_numbers,
    without_percent_signs,
)
from app.spectra.readers.tables.fields import NAME, Column, add_fields, is_name_header, is_unnamed
from app.spectra.readers.tables.layout import InColumns
from app.spectra.readers.tables.lost_points import check_not_a_point
from app.spectra.readers.tables.other_columns import check_other_columns, rename_micronir
from app.spectra.readers.tables.sheet import Row, Sheet
from app.spectra.readers.tables.summaries import without_summaries
from app.spectra.spectrum import Floats, Spectrum
from app.text.numbers import DecimalMark, Locate

# Cells are turned into numbers in batches of about this many.
BATCH_CELLS = 4_000


def read_columns(
    sheet: Sheet, layout: InColumns, reading: Reading, *, keep_signals: bool = False
) -> list[Spectrum]:
    first = layout.column
    above = [row for row in sheet.head[: layout.start] if row.width > 1]
    body = sheet.head[layout.start : layout.start + layout.length]
    width = body[0].width
    header = _header_row(above, first, width)
    # Spaces split a caption such as `Wavelength (nm)` in two.
    if header and sheet.separator != " " and header.width <= len(body[0].cells):
        width = max(width, header.width)
    columns = [first, *(c for c in range(width) if c != first and _is_scan(c, body, header, first))]
    if len(columns) < 2:
        return []
    reading.take_spectra(len(columns) - 1, 0)
    mark = sheet.decimal_mark(layout.start)
    block, below = _read_block(sheet, layout.start, columns, width, mark, reading)
    if header is None or header.width < width:
        _check_commas(sheet, block)

    if header and header.width > width == 2 and sheet.separator == " ":
        captions = [[" ".join(header.texts())]] * 2
    else:
        captions = [[row.text(column) for row in above[-2:]] for column in columns]
    lines = sheet.lines(layout.start)
    stated = stated_unit(" ".join(captions[0])) or unit_stated_above(lines, block[0])
    if layout.in_micrometres:
        stated = "um"
        reading.note("The positions have no unit, and were taken as µm.")
    symbol = _symbol(header, columns)
    # The quantity may be stated for all columns at once, and a percent sign in the cells.
    shared = [
        *captions[0],
        symbol,
        caption_stated_above(lines),
        "%" * is_percentage(body[0].cells[columns[1]]),
    ]
    scans, scanned, headings = [], [], []
    for column, caption, values in zip(columns, captions, block, strict=True):
        # Some software repeats the axis before each spectrum.
        if column == first or np.array_equal(values, block[0]) or _repeats(header, first, column):
            check_axis(values)
            axis, unit = in_contract_unit(values, stated)
        else:
            label = " ".join([*filter(names_the_values, caption), *shared])
            scans.append(Spectrum(values, axis, unit, stated_quantity(label, values)))
            scanned.append(column)
            headings.append([row.text(column) for row in above[-2:] if _heads(row, header, first)])
    if not scans:
        return []
    if not keep_signals and (measured := without_signals(scans, headings, reading)):
        if len(measured) == 1:
            return list(measured.values())
        scans, scanned = list(measured.values()), [scanned[at] for at in measured]
    labelled = [row for row in (*above, *below) if 1 < row.width <= width]
    reading.take_values(len(labelled) * len(scanned))
    for rows, point in ((above[-1:], 0), (below[:1], block.shape[1] - 1)):
        for row in rows:
            beside = Column(row.text(first), list(map(row.text, scanned)), _locator(row, scanned))
            check_not_a_point(beside, [scan.values for scan in scans], point)
    labels = _label_rows(labelled, header, first, scanned, unnamed=bool(symbol))
    spectra = add_fields(scans, labels, mark, reading)
    blank = [""] * len(spectra)
    return without_summaries(spectra, blank, lambda at: f"Column {scanned[at] + 1}", reading)


def _heads(row: Row, header: Row | None, first: int) -> bool:
    """Whether `row` is part of the header, which may have a row of words and one of units."""
    return row is header or names_an_axis(row.text(first))


def _symbol(header: Row | None, columns: list[int]) -> str:
    """The quantity that `A` or the like stands for, if it heads every column beside an axis's."""
    if header is None or not names_an_axis(corner := header.text(columns[0])):
        return ""
    texts = {header.text(column) for column in columns} - {corner}
    return SYMBOLS.get(texts.pop(), "") if len(texts) == 1 else ""


def _header_row(above: list[Row], first: int, width: int) -> Row | None:
    """The row whose corner is the axis's caption or blank; else the first one that is as wide."""
    full = [row for row in above if row.width == width]
    for row in (*above[-2:], *full):
        if names_an_axis(row.text(first)) or is_unnamed(row.text(first)):
            return row
    return full[0] if full and width > first + 2 else None


def _is_scan(column: int, body: list[Row], header: Row | None, first: int) -> bool:
    """Remarks, spacers and the pixel numbers before the axis are not."""
    if column > first and is_number(body[0].text(column)):
        return True
    texts = [row.text(column) for row in body]
    if not any(map(is_number, texts)):
        return bool(header and header.text(column)) and all(text in MISSING for text in texts)
    return column > first or not all(map(str.isdecimal, texts)) or len(set(texts)) < len(texts)


def _repeats(header: Row | None, first: int, column: int) -> bool:
    caption = header.text(column) if header else ""
    return header is not None and caption == header.text(first) and names_an_axis(caption)


def _read_block(
    sheet: Sheet,
    start: int,
    columns: list[int],
    width: int,
    mark: DecimalMark,
    reading: Reading,
) -> tuple[Floats, list[Row]]:
    """The numbers as [columns, points], and the rows of text below them."""
    batches: list[Floats] = []
    batch: list[Row] = []
    below: list[Row] = []
    first, points = columns[0], 0
    for row in sheet.rows(start):
        if row.width <= first or not is_number(row.cells[first]):
            below.append(row)
            check_other_columns(len(below))
            reading.take_values(len(row.cells))
            continue
        for stray in below:
            if not stray.is_comment():
                raise _no_position(stray, first)
        below.clear()
        row.check_fits(width)
        points += 1
        check_points(points)
        reading.take_values(width - 1)
        if len(batch) * width > BATCH_CELLS:
            batches.append(_read_batch(batch, columns, mark))
            batch = []
        batch.append(row)
    batches.append(_read_batch(batch, columns, mark))
    return np.concatenate(batches, axis=1), below


def _read_batch(rows: list[Row], columns: list[int], mark: DecimalMark) -> Floats:
    count, pick = len(columns), itemgetter(*columns)
    cells = [cell for row in rows for cell in pick(row.cells)]
    numbers = read_numbers(
        without_percent_signs(cells) if is_percentage(cells[1]) else cells,
        mark,
        lambda at: f"Row {rows[at // count].number}, column {columns[at % count] + 1}",
    )
    return np.ascontiguousarray(numbers.reshape(-1, count).T)


def _no_position(row: Row, first: int) -> InvalidInputError:
    return InvalidInputError(
        "Row {row} has {text!r} in place of a wavelength or wavenumber.",
        "Keep one table in the file, with a position in every row.",
        code="row_without_position",
        row=row.number,
        text=row.text(first),
    )


def _check_commas(sheet: Sheet, block: Floats) -> None:
    """`908,1,0,41` is one point with decimal commas as readily as three spectra."""
    if sheet.separator == "," and len(block) in (3, 4) and not (block % 1).any():
        raise InvalidInputError(
            "The commas could be decimal marks as well as separators.",
            "Separate the columns with semicolons or tabs, or give each a header.",
            code="ambiguous_commas",
        )


def _label_rows(
    rows: list[Row], header: Row | None, first: int, columns: Sequence[int], *, unnamed: bool
) -> list[Column]:
    """Rows of text above and below the numbers play the part of a table's other columns."""
    named = any(is_name_header(row.text(first)) for row in rows)
    labels, labelled = [], []
    for row in rows:
        label = row.text(first).removesuffix(":")
        cells = [row.cells[column] if column < row.width else "" for column in columns]
        measured = is_number(cells[0]) and not as_text(cells[0]).isdecimal()
        # Such a row is a point that has lost its place, and must not vanish as a label.
        if measured and (label in MISSING or label.endswith("!") or is_number(label)):
            raise _no_position(row, first)
        if row is header and not named:
            label = NAME
            is_caption = is_placeholder if len(set(cells)) == 1 else names_the_values
            cells = ["" if unnamed or is_caption(as_text(cell)) else cell for cell in cells]
        elif not label or names_an_axis(label) or row.is_comment():
            continue
        labels.append(label)
        labelled.append((cells, _locator(row, columns)))
    return [
        Column(label, cells, locate)
        for label, (cells, locate) in zip(rename_micronir(labels), labelled, strict=True)
    ]


def _locator(row: Row, columns: Sequence[int]) -> Locate:
    return lambda sample: f"Row {row.number}, column {columns[sample] + 1}"
