"""Reads the rows of a watched file, and of a table that has grown only those that were added.

A row is one spectrum, in whichever format.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, repeat
from typing import BinaryIO

import msgspec

from app.errors import OvertoneError, TooLargeError
from app.integrations.watching.good_rows import Findings, GoodRows
from app.integrations.watching.row_marks import Mark, mark_of
from app.spectra.readers import read_spectra
from app.spectra.readers.formats import table_sheets
from app.spectra.readers.json_body import is_json
from app.spectra.readers.reading import MAX_VALUES, Reading
from app.spectra.readers.scan_names import file_stem
from app.spectra.readers.tables.layout import InRows, find_layout
from app.spectra.readers.tables.sheet import HEAD_ROWS, Row, Sheet
from app.spectra.readers.tables.spectra import read_table
from app.spectra.spectrum import Spectrum

# A stray video or disk image must not fill the memory. A text table is read in blocks instead.
MAX_BYTES = 256 * 2**20
BLOCK_BYTES = 2 * 2**20
# A longer table's spectra are not held while it is compared, but read again if they are new.
HELD_BYTES = 32 * 2**20
CHECKED_BYTES = 256 * 2**10


class Resume(msgspec.Struct, frozen=True, array_like=True):
    """How far a text table was read: to `offset`, which is after so many `lines` and `rows`.

    Its first `heading` bytes say what the columns are. `check` is a hash of both ends of that part.
    """

    heading: int
    offset: int
    lines: int
    rows: int
    check: bytes = b""


@dataclass
class FileRows(Findings):
    """The rows of a file that follow the `skipped` ones, and what could not be read."""

    skipped: int = 0
    marks: list[Mark] = field(default_factory=list)
    resume: Resume | None = None
    _blocks: list[tuple[range, Callable[[], list[Spectrum]]]] = field(default_factory=list)

    def add(self, rows: list[Spectrum], again: Callable[[], list[Spectrum]] | None = None) -> None:
        """With `again`, which gives the same rows, they are not held."""
        start = len(self.marks)
        self.marks += map(mark_of, rows)
        self._blocks.append((range(start, len(self.marks)), again or rows.copy))

    def spectra(self, indices: Sequence[int]) -> Iterator[tuple[Mark, Spectrum]]:
        wanted = set(indices)
        for block, read in self._blocks:
            if not wanted.isdisjoint(block):
                rows = read()
                if list(map(mark_of, rows)) != self.marks[block.start : block.stop]:
                    raise OSError(0, "It changed while it was read")
                for index, row in zip(block, rows, strict=True):
                    if index in wanted:
                        yield self.marks[index], row


def read_rows(
    file: BinaryIO, size: int, resume: Resume | None = None, *, finished: bool = True
) -> FileRows | None:
    """The rows in the first `size` bytes, from `resume` on if the file has only grown since.

    Of a file that is not `finished`, only a text table's whole lines are read. Others give None.
    """
    if resume and resume.offset <= size and _check(file, resume.offset) == resume.check:
        added = _read_lines(file, size, resume, finished)
        if not added.may_hold_summary:  # Which only the rows above it would show.
            return added
    if heading := _find_heading(_bytes(file, 0, min(size, BLOCK_BYTES))):
        length = sum(map(len, heading))
        return _read_lines(file, size, Resume(length, length, len(heading), 0), finished)
    if not finished:
        return None
    found = FileRows()
    if size > MAX_BYTES:
        limit = MAX_BYTES // 2**20
        too_large = TooLargeError(
            "It is larger than {limit} MB.", code="file_too_large", limit=limit
        )
        found.faults.append(too_large)
    else:
        found.add(_read_whole(_bytes(file, 0, size), found))
    return found


def named_after(name: str, file: BinaryIO, row: Spectrum) -> Spectrum:
    """A file's only spectrum, which takes the file's name as it would in an upload."""
    if row.sample_id is not None or is_json(_bytes(file, 0, 100)):
        return row
    return msgspec.structs.replace(row, sample_id=file_stem(name) or None)


def _read_whole(content: bytes, found: FileRows) -> list[Spectrum]:
    try:
        return read_spectra(content, notes=found.notes)
    except OvertoneError as error:
        whole = error
    with suppress(OvertoneError):
        tables = [(sheet, find_layout(sheet.head)) for sheet in table_sheets(content)]
        match [(sheet, layout) for sheet, layout in tables if layout]:
            case [(sheet, InRows(header=header))]:
                return _read_sheet(sheet, header, found)
    found.faults = [whole]
    return []


def _read_sheet(sheet: Sheet, header: int, found: FileRows) -> list[Spectrum]:
    """The good rows of a workbook that has bad ones."""
    heading = sheet.head[: header + 1]

    def read(rows: Sequence[Row], first: int) -> list[Spectrum]:
        gap = repeat((), rows[0].number - len(heading) - 1 if first else 0)
        cells = chain((row.cells for row in heading), gap, (row.cells for row in rows))
        part = Sheet(cells, name=sheet.name, separator=sheet.separator)
        reading = Reading(MAX_VALUES, found.notes)
        reading.size = MAX_BYTES  # The cells are unpacked already.
        return read_table([part], reading)

    good = GoodRows(read, lambda row: _heads_spectra([row]), found)
    rows = list(sheet.rows(header + 1))
    while rows and good.is_no_row(rows[0]):
        heading.append(rows.pop(0))
    return good.among(rows, 1)


def _read_lines(file: BinaryIO, size: int, start: Resume, finished: bool) -> FileRows:
    found = FileRows(skipped=start.rows)
    heading = _bytes(file, 0, start.heading)
    offset, number = start.offset, start.lines
    while offset < size:
        block = _bytes(file, offset, min(offset + BLOCK_BYTES, size))
        whole = block[: max(block.rfind(b"\n"), block.rfind(b"\r")) + 1]
        if not block or not (whole or finished):
            break
        end = offset + len(whole or block)
        good = _under(heading, found)
        rows = _read_block(good, file, start.heading, offset, end, number + 1)
        again = partial(
            _read_block, _under(heading, Findings()), file, start.heading, offset, end, 0
        )
        found.add(rows, again if offset - start.offset > HELD_BYTES else None)
        if good.is_stopped:
            break
        offset, number = end, number + len(whole.splitlines())
        # A last line without its end may yet grow, so it is read again with what follows it.
        if whole and (count := start.rows + len(found.marks)):
            found.resume = Resume(start.heading, offset, number, count)
    if resume := found.resume or (start if start.rows else None):
        found.resume = msgspec.structs.replace(resume, check=_check(file, resume.offset))
    return found


def _read_block(
    good: GoodRows[bytes], file: BinaryIO, top: int, start: int, end: int, number: int
) -> list[Spectrum]:
    """The rows from `start` to `end`, in a table whose first row is at `top`."""
    lines = _bytes(file, start, end).splitlines(keepends=True)
    reach = max(top, start - 4 * max(map(len, lines), default=0))
    above = _bytes(file, reach, start).splitlines(keepends=True)
    good.is_stopped = False
    return good.among(lines, number, above if reach == top else above[1:])


def _under(heading: bytes, findings: Findings) -> GoodRows[bytes]:
    def read(lines: Sequence[bytes], first: int) -> list[Spectrum]:
        gap = b"\r\n" * (first - 1 - len(heading.splitlines()))
        return read_spectra(b"".join([heading, gap, *lines]), notes=findings.notes)

    return GoodRows(read, lambda line: _heads_spectra(_head(line)), findings)


def _find_heading(start: bytes) -> list[bytes]:
    """The lines above the first spectrum, if this starts a text table with one in each row."""
    if b"\0" in start[:4096]:  # A workbook, or UTF-16, whose lines do not end at one byte.
        return []
    lines = start.splitlines(keepends=True)
    count = min(len(lines), 2 * HEAD_ROWS)
    while count and not (head := _head(b"".join(lines[:count]))):
        count //= 2  # A broken row must not hide the header above it.
    with suppress(OvertoneError):
        if count and isinstance(layout := find_layout(head), InRows):
            # A quoted cell may hold line breaks, so a row can be more than a line.
            end = head[layout.header].number
            while end < count and len(_head(b"".join(lines[:end]))) <= layout.header:
                end += 1
            good = _under(b"".join(lines[:end]), Findings())
            while end < count and good.is_no_row(lines[end]):
                end += 1
            return lines[:end] if lines[end - 1].endswith((b"\n", b"\r")) else []
    return []


def _head(content: bytes) -> list[Row]:
    with suppress(OvertoneError):
        for sheet in table_sheets(content):
            return sheet.head
    return []


def _heads_spectra(head: list[Row]) -> bool:
    with suppress(OvertoneError):
        return isinstance(layout := find_layout(head), InRows) and layout.axis.is_spectral()
    return False


def _check(file: BinaryIO, end: int) -> bytes:
    """Only the ends, so that a row costs the same however long the table above it is."""
    middle = max(min(CHECKED_BYTES, end), end - CHECKED_BYTES)
    ends = _bytes(file, 0, min(CHECKED_BYTES, end)) + _bytes(file, middle, end)
    return hashlib.sha256(ends).digest()[:12]


def _bytes(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)
