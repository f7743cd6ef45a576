"""Excel and OpenDocument workbooks: xlsx, xls and ods."""

import marshal
import subprocess
import sys
from collections.abc import Iterator

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.spectra.readers.bundles import open_zip
from app.spectra.readers.faults import NoSpectraError
from app.spectra.readers.reading import Reading
from app.spectra.readers.tables import workbook_process
from app.spectra.readers.tables.sheet import Sheet

SPARE_CELLS = 1_000_000
# Each workbook costs a process, so an archive of small ones must reach the limit too.
LEAST_BYTES = 500_000


def open_workbook(content: bytes, reading: Reading) -> Iterator[Sheet]:
    """The visible sheets that are not empty, with each cell as a person sees it."""
    size = len(content)
    if content.startswith(b"PK"):
        parts = {member.filename: member.file_size for member in open_zip(content).infolist()}
        if "xl/workbook.bin" in parts:
            raise InvalidInputError(
                "This is a binary workbook (xlsb).", "Save it as xlsx.", code="binary_workbook"
            )
        size = sum(parts.values())
    reading.take_bytes(max(size, LEAST_BYTES))
    # Empty cells take no room in the file, but one stray cell can span billions of them.
    max_cells = min(reading.max_values, SPARE_CELLS + size)
    for name, rows in marshal.loads(_unpack(content, size, max_cells)):
        if rows is None:
            reading.note(f"The hidden sheet {excerpt(name)} was passed over.")
        else:
            yield Sheet(map(marshal.loads, rows), name=name)


def _unpack(content: bytes, size: int, max_cells: int) -> bytes:
    memory = 400_000_000 + 20 * size
    seconds = 20 + size / 1_000_000
    command = [sys.executable, "-P", workbook_process.__file__, str(max_cells), str(memory)]
    try:
        child = subprocess.run(command, input=content, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise TooLargeError(
            "The workbook takes more than {seconds:.0f} s to open.",
            "Save the sheet as CSV.",
            code="workbook_too_slow",
            seconds=seconds,
        ) from None
    exhausted = any(words in child.stderr for words in (b"memory allocation", b"Cell limit"))
    if exhausted or child.returncode == workbook_process.TOO_LARGE:
        raise TooLargeError(
            "The workbook spans more than {limit:,} cells, empty ones included.",
            "Delete stray cells far from the table, or split it.",
            code="workbook_too_large",
            limit=max_cells,
        )
    if child.returncode == workbook_process.LOCKED:
        raise InvalidInputError(
            "The workbook has a password.", "Save a copy without one.", code="workbook_locked"
        )
    if child.returncode:
        raise NoSpectraError(
            "The file is a damaged workbook, or a document of another kind.",
            "Save the workbook again.",
            code="damaged_workbook",
        )
    return child.stdout
