"""A grid of cells, from delimited text or a workbook, read one row at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers.reading import MAX_OTHER_COLUMNS, MAX_ROWS, SPLIT_THE_FILE, check_points
from app.spectra.readers.tables.cells import Cell, as_text, is_number
from app.text.numbers import DecimalMark, decimal_mark

# The header is looked for within this many rows, or cells, of the top.
HEAD_ROWS = 200
HEAD_CELLS = 50_000
MOST_REMARK_COLUMNS = 5
# What a spreadsheet shows for a broken formula, or in too narrow a column.
_FAILED_CELL = re.compile(r"#[A-Z/0]+[!?]|#N/A|#{3,}")


class Row(NamedTuple):
    """`width` counts the cells up to the last one that is filled."""

    number: int
    cells: Sequence[Cell]
    width: int

    def text(self, column: int) -> str:
        return as_text(self.cells[column]) if column < self.width else ""

    def texts(self) -> list[str]:
        return [as_text(cell) for cell in self.cells[: self.width]]

    def is_comment(self) -> bool:
        """A remark fills few cells, which tells it from a sample named `#12`."""
        first = self.text(0)
        is_marked = self.width <= 2 and first.startswith(("#", ";", "//", "```"))
        return is_marked and not (_FAILED_CELL.fullmatch(first) and is_number(self.text(1)))

    def check_fits(self, width: int) -> None:
        """A cell too many or too few would put every later one under the wrong header."""
        if len(self.cells) < width or self.width > width:
            count = len(self.cells) if len(self.cells) < width else self.width
            raise InvalidInputError(
                "Row {row} ({name!r}) has {count} cells, but the table has {width} columns.",
                "Check that the file is complete, that every column has a header, "
                "and that no cell holds the separator without quotes.",
                code="wrong_number_of_cells",
                row=self.number,
                name=self.text(0),
                count=count,
                width=width,
            )


class Sheet:
    """Empty rows are left out. `head` can be looked at freely; `rows` runs through once.

    `separator` is empty for a workbook. `ends_abruptly` means no line end after the last row.
    """

    def __init__(
        self,
        rows: Iterable[Sequence[Cell]],
        *,
        name: str = "",
        separator: str = "",
        ends_abruptly: bool = False,
    ) -> None:
        self.name = name
        self.separator = separator
        self.ends_abruptly = ends_abruptly
        self._rest = _filled_rows(rows)
        self.head: list[Row] = []
        cell_count = 0
        for row in self._rest:
            self.head.append(row)
            cell_count += row.width
            if len(self.head) >= HEAD_ROWS or (cell_count > HEAD_CELLS and len(self.head) > 4):
                break

    def lines(self, end: int) -> list[str]:
        """The text of each title or setting above `head[end]`."""
        return [" ".join(map(as_text, row.cells[:12]))[:200] for row in self.head[:end]]

    def rows(self, start: int) -> Iterator[Row]:
        """From `head[start]` to the end of the sheet."""
        return chain(self.head[start:], self._rest)

    def rows_under(self, header: int, width: int) -> Iterator[Row]:
        """The rows under `head[header]`, each with at least `width` cells.

        Excel drops the separators before blank last cells. That is harmless where the columns
        hold only remarks, since a number that slipped into one of them would show.
        """
        body = self.head[header + 1 :]
        needed = width
        fewest = max(2, width - MOST_REMARK_COLUMNS)
        while needed > fewest and not any(is_number(row.text(needed - 1)) for row in body):
            needed -= 1
        short = None
        for row in self.rows(header + 1):
            # Files that were joined end to end repeat their header.
            if (row.width < needed and row.is_comment()) or row.cells == self.head[header].cells:
                continue
            short = row if len(row.cells) < width else None
            if short and len(row.cells) >= needed:
                row = row._replace(cells=[*row.cells, *[""] * (width - len(row.cells))])
            row.check_fits(width)
            yield row
        if short and self.ends_abruptly:
            short.check_fits(width)

    def decimal_mark(self, start: int) -> DecimalMark:
        """The mark used from `head[start]` on. Semicolons are what decimal commas come with."""
        rows = self.head[start : start + 20]
        cells = (cell for row in rows for cell in row.cells[:: 1 + row.width // 20])
        texts = [cell.rstrip("% ") for cell in cells if isinstance(cell, str)]
        if "," not in "".join(texts):
            return "."
        return decimal_mark(texts, "," if self.separator == ";" else ".")


def _filled_rows(rows: Iterable[Sequence[Cell]]) -> Iterator[Row]:
    for number, cells in enumerate(rows, 1):
        if number > MAX_ROWS:
            raise TooLargeError(
                "There are more than {limit:,} rows.",
                SPLIT_THE_FILE,
                code="too_many_rows",
                limit=MAX_ROWS,
            )
        width = len(cells)
        check_points(width - MAX_OTHER_COLUMNS)
        if cells.count("") == width:
            continue
        while width and (cells[width - 1] == "" or not as_text(cells[width - 1])):
            width -= 1
        if width:
            yield Row(number, cells, width)
