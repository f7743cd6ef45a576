"""Excel and OpenDocument workbooks: xlsx, xls and ods."""

import io
import marshal
import subprocess
import sys
import zipfile
from collections.abc import Iterator

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers.faults import NoSpectraError
from app.spectra.readers.limits import MAX_WORKBOOK_BYTES
from app.spectra.readers.tables import workbook_process
from app.spectra.readers.tables.sheet import Sheet

# A cell takes about 45 bytes of XML; styles and themes come on top.
BYTES_PER_CELL = 100
SPARE_BYTES = 10_000_000
SPARE_CELLS = 1_000_000


def open_workbook(content: bytes, max_values: int) -> Iterator[Sheet]:
    """The visible sheets that are not empty."""
    size = _unpacked_size(content)
    limit = min(MAX_WORKBOOK_BYTES, SPARE_BYTES + BYTES_PER_CELL * max_values)
    if size > limit:
        raise TooLargeError(
            f"The workbook unpacks to {size:,} bytes, and the limit is {limit:,}.",
            "Save the sheet as CSV, or split it.",
        )
    # Empty cells take no room in the file, but one stray cell can span billions of them.
    max_cells = min(max_values, SPARE_CELLS + size)
    for name, rows in marshal.loads(_unpack(content, size, max_cells)):
        yield Sheet(map(marshal.loads, rows), name=name)


def _unpacked_size(content: bytes) -> int:
    if not content.startswith(b"PK"):
        return len(content)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _unreadable() from None


def _unpack(content: bytes, size: int, max_cells: int) -> bytes:
    memory = 400_000_000 + 20 * size
    seconds = 20 + size / 1_000_000
    command = [sys.executable, "-P", workbook_process.__file__, str(max_cells), str(memory)]
    try:
        child = subprocess.run(command, input=content, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise TooLargeError(
            f"The workbook takes more than {seconds:.0f} s to open.", "Save the sheet as CSV."
        ) from None
    exhausted = any(words in child.stderr for words in (b"memory allocation", b"Cell limit"))
    if exhausted or child.returncode == workbook_process.TOO_LARGE:
        raise TooLargeError(
            f"The workbook spans more than {max_cells:,} cells, empty ones included.",
            "Delete stray cells far from the table, or split it.",
        )
    if child.returncode == workbook_process.LOCKED:
        raise InvalidInputError("The workbook has a password.", "Save a copy without one.")
    if child.returncode:
        raise _unreadable()
    return child.stdout


def _unreadable() -> NoSpectraError:
    return NoSpectraError(
        "The file is a damaged workbook, or an archive or document of another kind.",
        "Save the workbook again, or unpack the archive.",
    )
