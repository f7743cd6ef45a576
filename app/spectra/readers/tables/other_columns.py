"""Gathers the columns that are not spectral, under headers that say what they hold."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.errors import TooLargeError, excerpt
from app.spectra.readers.reading import MAX_OTHER_COLUMNS
from app.spectra.readers.tables.cells import Cell, is_number
from app.spectra.readers.tables.fields import (
    MICRONIR_SERIALS,
    NAME,
    Column,
    find_fields,
    is_name_header,
    is_unnamed,
)
from app.spectra.readers.tables.sheet import Row
from app.text.headers import header_key
from app.text.numbers import Locate

_TEMPERATURE = re.compile("(?:temp[eé]ratur[ea]?|温度)c?")
MICRONIR_HEADERS = ["instrument_id", "instrument_temperature", "notes", "timestamp"]


class OtherColumns:
    """Keeps, row by row, the cells outside the columns `points`."""

    def __init__(
        self, headers: Sequence[str], points: Sequence[int] = (), *, first_is_name: bool = False
    ) -> None:
        self._indices = sorted(set(range(len(headers))) - set(points))
        check_other_columns(len(self._indices))
        self._headers = [headers[index] for index in self._indices]
        self._first_point = points[0] if points else len(headers)
        self._points = points
        self._first_is_name = first_is_name
        self.row_numbers: list[int] = []
        self._cells: list[list[Cell]] = [[] for _ in self._indices]

    def add(self, row: Row) -> None:
        self.row_numbers.append(row.number)
        for index, cells in zip(self._indices, self._cells, strict=True):
            cells.append(row.cells[index])

    def columns(self) -> list[Column]:
        filled = [
            (index, header, cells)
            for index, header, cells in zip(self._indices, self._headers, self._cells, strict=True)
            if header or cells.count("") < len(cells)
        ]
        headers = [header or f"column {index + 1}" for index, header, _ in filled]
        if filled and filled[0][0] < self._first_point and is_unnamed(filled[0][1]):
            headers[0] = headers[0] if any(map(is_name_header, headers)) else NAME
        if self._is_micronir() and "instrument_id" not in find_fields(headers):
            headers[-4:] = MICRONIR_HEADERS
        columns = [
            Column(header, cells, self._locator(header))
            for header, (_, _, cells) in zip(rename_micronir(headers), filled, strict=True)
        ]
        unnamed = bool(self._points) and not any(map(is_name_header, headers))
        leads = bool(filled) and filled[0][0] == 0
        if unnamed and leads and (self._first_is_name or _are_names(columns[0].cells)):
            columns.append(replace(columns[0], header=NAME))
        return columns

    def beside_points(self) -> Iterator[tuple[Column, int]]:
        """Each column that stands next to a point of the spectra, with that point."""
        for index, header, cells in zip(self._indices, self._headers, self._cells, strict=True):
            after = bisect(self._points, index)
            for point in {max(after - 1, 0), min(after, len(self._points) - 1)}:
                if abs(self._points[point] - index) == 1:
                    name = header or f"column {index + 1}"
                    yield Column(name, cells, self._locator(name)), point

    def _is_micronir(self) -> bool:
        """In any language, its export has the same last four columns, and names ending in .sam."""
        after = self._headers[bisect(self._indices, self._points[-1]) :] if self._points else []
        is_shaped = len(after) == len(MICRONIR_HEADERS) and all(after)
        return is_shaped and all(str(name).endswith(".sam") for name in self._cells[0])

    def _locator(self, header: str) -> Locate:
        return lambda sample: f"Row {self.row_numbers[sample]}, column {excerpt(header)}"


def _are_names(cells: Sequence[Cell]) -> bool:
    """Text that differs in every row names the samples, in whatever language it is headed."""
    return len(set(cells)) == len(cells) > 2 and not any(map(is_number, cells))


def cell_locator(row: Row, headers: Sequence[str]) -> Locate:
    return lambda column: f"Row {row.number}, column {excerpt(headers[column])}"


def check_other_columns(count: int) -> None:
    if count > MAX_OTHER_COLUMNS:
        raise TooLargeError(
            "The table has {count:,} headers that are not wavelengths or wavenumbers, and the "
            "limit is {limit:,}.",
            code="too_many_columns",
            count=count,
            limit=MAX_OTHER_COLUMNS,
        )


def rename_micronir(headers: list[str]) -> list[str]:
    """MicroNIR's Temperature is the instrument's, and must not pass for the sample's."""
    plain = [header_key(header) for header in headers]
    for index, header in enumerate(plain):
        if _TEMPERATURE.fullmatch(header) and (
            set(plain[:index]) & set(MICRONIR_SERIALS)
            or plain[index + 1 : index + 3] == ["notes", "timestamp"]
        ):
            return [*headers[:index], "instrument_temperature", *headers[index + 1 :]]
    return headers
