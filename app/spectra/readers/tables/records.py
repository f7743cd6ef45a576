"""Tables without spectra, such as a lab's reference values."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers.limits import MAX_SPECTRA, SPLIT_THE_FILE, Allowance
from app.spectra.readers.tables.axis_headers import find_axis_headers
from app.spectra.readers.tables.cells import is_number
from app.spectra.readers.tables.fields import is_name_header, read_cells
from app.spectra.readers.tables.other_columns import OtherColumns
from app.spectra.readers.tables.sheet import Row, Sheet


@dataclass(frozen=True)
class TableRow:
    """A row's filled cells by header. An unnamed first column is headed `sample_id`."""

    row: int
    cells: Mapping[str, str]


def read_record_table(sheets: Iterable[Sheet], allowance: Allowance) -> list[TableRow]:
    """From the first sheet that names its samples and has no spectra, else the nearest to that."""
    tables = [(sheet, _find_header(sheet.head)) for sheet in sheets if len(sheet.head) > 1]
    if not tables:
        raise InvalidInputError("There are no rows under a header.")
    sheet, start = max(tables, key=lambda table: _merit(table[0].head[table[1]]))
    header = sheet.head[start]
    if all(map(is_number, header.cells[1 : header.width])) and not is_name_header(header.text(0)):
        raise InvalidInputError(
            f"Row {header.number} is not a row of headers.",
            "Head the columns, for example with sample_id and moisture.",
        )

    columns = OtherColumns(header.texts())
    numbers: list[int] = []
    for row in sheet.rows_under(start, header.width):
        allowance.take_values(header.width)
        columns.add(row)
        numbers.append(row.number)
        if len(numbers) > MAX_SPECTRA:
            raise TooLargeError(f"There are more than {MAX_SPECTRA:,} rows.", SPLIT_THE_FILE)
    if not numbers:
        raise InvalidInputError(f"There are no rows under the header in row {header.number}.")
    cells = read_cells(columns.columns(), len(numbers), sheet.decimal_mark(start + 1))
    return [TableRow(row, filled) for row, filled in zip(numbers, cells, strict=True) if filled]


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
    return any(map(is_name_header, texts)) or not (texts[0] or any(map(is_number, texts)))


def _merit(header: Row) -> tuple[bool, bool]:
    axis = find_axis_headers(header)
    return axis is None or not axis.is_spectral(), _names_samples(header)
