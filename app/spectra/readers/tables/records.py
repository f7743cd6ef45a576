"""Tables without spectra, such as a lab's reference values."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.spectra.readers.reading import MAX_SPECTRA, SPLIT_THE_FILE, Reading
from app.spectra.readers.tables.axis_headers import find_axis_headers
from app.spectra.readers.tables.cells import is_number
from app.spectra.readers.tables.fields import NAME, find_fields, is_name_header, read_cells
from app.spectra.readers.tables.other_columns import OtherColumns
from app.spectra.readers.tables.row_times import read_row_times
from app.spectra.readers.tables.sheet import Row, Sheet
from app.spectra.readers.tables.summaries import (
    MOST_COLUMNS,
    SHORT_WORD,
    SUMMARY_WORD,
    find_summaries,
)
from app.text.headers import header_key
from app.text.lab_values import lab_number
from app.text.times import TypedTime

RECORD_HEADERS = ("predictionid", "recordid")


@dataclass(frozen=True)
class TableRow:
    """A row's filled cells by header. An unnamed first column is headed `sample_id`."""

    row: int
    cells: Mapping[str, str]


@dataclass(frozen=True)
class LabSheet:
    """`times` has one for each of `rows`, and `summaries` are the rows that are no samples."""

    name: str
    headers: list[str]
    rows: list[TableRow]
    times: list[TypedTime | None]
    summaries: list[TableRow]


def read_best_sheet(sheets: Iterable[Sheet], reading: Reading) -> list[TableRow]:
    """From the first sheet that names its samples and has no spectra, else the nearest to that."""
    return _read_rows(*max(_tables(list(sheets)), key=_merit), reading)[1]


def read_lab_tables(sheets: Iterable[Sheet], reading: Reading) -> list[LabSheet]:
    """Every sheet that names its samples and has no spectra, else those nearest to that."""
    every = list(sheets)
    tables = _tables(every)
    best = max(map(_merit, tables))
    chosen = {sheet: start for sheet, start in tables if _merit((sheet, start)) == best}
    found = []
    for sheet in every:
        if sheet not in chosen:
            reading.note(
                f"The sheet {excerpt(sheet.name)} was passed over: it is no table of lab values "
                "with a column that names the samples."
            )
            continue
        try:
            found.append(_read_lab_sheet(sheet, chosen[sheet], reading))
        except InvalidInputError as error:
            if len(every) == 1:
                raise
            raise error.within("Sheet {sheet!r}: {cause}", sheet=sheet.name) from None
    return found


def _tables(sheets: Sequence[Sheet]) -> list[tuple[Sheet, int]]:
    """Each with the place of its header."""
    tables = [(sheet, _find_header(sheet.head)) for sheet in sheets if _has_rows(sheet.head)]
    if not tables:
        raise InvalidInputError("There are no rows under a header.", code="no_rows")
    return tables


def _has_rows(head: list[Row]) -> bool:
    """False for a form that is not filled in yet: titles, then only a header."""
    headed = [any(map(is_name_header, row.texts())) for row in head[:10]]
    return len(head) > 1 and not (len(head) <= 10 and headed[-1] and not any(headed[:-1]))


def _read_lab_sheet(sheet: Sheet, start: int, reading: Reading) -> LabSheet:
    headers, rows = _read_rows(sheet, start, reading)
    fields = find_fields(headers)
    closing = _summaries(rows, headers, fields)
    samples = [row for index, row in enumerate(rows) if index not in closing]
    times = read_row_times(
        [row.cells for row in samples],
        fields,
        lambda header, index: f"Row {samples[index].row}, column {excerpt(header)}",
        reading,
    )
    return LabSheet(sheet.name, headers, samples, times, [rows[at] for at in sorted(closing)])


def _summaries(rows: list[TableRow], headers: list[str], fields: Mapping[str, str]) -> set[int]:
    """By their numbers or, since a row may sum up only some of those above, by their word."""
    if not rows:
        return set()
    # A summary's label may stand in the first column, whatever that holds in other rows.
    labels = (row.cells.get(headers[0], "") for row in rows)
    names = [
        row.cells.get(fields.get(NAME, "")) or ("" if is_number(label) else label)
        for row, label in zip(rows, labels, strict=True)
    ]
    others = [header for header in headers if header not in fields.values()]
    table = np.array(
        [
            [lab_number(row.cells.get(header, "")) for header in others[:MOST_COLUMNS]]
            for row in rows
        ],
        np.float64,
    )
    found = set(find_summaries(names, list(table)) if any(names) else ())
    found |= {
        at for at, name in enumerate(names) if at and SUMMARY_WORD.fullmatch(header_key(name))
    }
    for at in reversed(range(1, len(rows))):
        if at not in found and not SHORT_WORD.fullmatch(header_key(names[at])):
            break
        found.add(at)
    return found


def _read_rows(sheet: Sheet, start: int, reading: Reading) -> tuple[list[str], list[TableRow]]:
    header = sheet.head[start]
    values = header.cells[min(1, header.width - 1) : header.width]
    if all(map(is_number, values)) and not is_name_header(header.text(0)):
        raise InvalidInputError(
            "Row {row} is not a row of headers.",
            "Head the columns, for example with sample_id and moisture.",
            code="no_header",
            row=header.number,
        )

    columns = OtherColumns(header.texts())
    numbers: list[int] = []
    for row in sheet.rows_under(start, header.width):
        reading.take_values(header.width)
        columns.add(row)
        numbers.append(row.number)
        if len(numbers) > MAX_SPECTRA:
            raise TooLargeError(
                "There are more than {limit:,} rows.",
                SPLIT_THE_FILE,
                code="too_many_rows",
                limit=MAX_SPECTRA,
            )
    if not numbers:
        raise InvalidInputError(
            "There are no rows under the header in row {row}.", code="no_rows", row=header.number
        )
    filled = columns.columns()
    cells = read_cells(filled, len(numbers), sheet.decimal_mark(start + 1))
    rows = [TableRow(number, row) for number, row in zip(numbers, cells, strict=True) if row]
    return list(dict.fromkeys(column.header for column in filled)), rows


def _find_header(head: list[Row]) -> int:
    """Titles and export details above a table are narrower than it, or name no samples."""
    counts = Counter(row.width for row in head)
    usual = max(counts, key=lambda width: (width > 1, counts[width] * width, width))
    wide = [index for index, row in enumerate(head[:-1]) if row.width >= usual]
    for index in wide:
        row = head[index]
        if _names_samples(row):
            return index
        if any(map(is_number, row.cells[1 : row.width])) and row.width > 2:
            # The rows are wider than their header, which reading them will report.
            if index and _names_samples(head[index - 1]):
                return index - 1
            break
    return wide[0] if wide else max(range(len(head) - 1), key=lambda index: head[index].width)


def _names_samples(row: Row) -> bool:
    texts = row.texts()
    is_headed = any(is_name_header(text) or header_key(text) in RECORD_HEADERS for text in texts)
    return is_headed or not (texts[0] or any(map(is_number, texts)))


def _merit(table: tuple[Sheet, int]) -> tuple[bool, bool]:
    header = table[0].head[table[1]]
    axis = find_axis_headers(header)
    return axis is None or not axis.is_spectral(), _names_samples(header)
