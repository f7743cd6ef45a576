"""CSV and its relatives: text split by commas, semicolons, tabs, bars or spaces."""

import csv
import io
from collections import Counter
from collections.abc import Iterator

from app.errors import TooLargeError
from app.spectra.readers.faults import NoSpectraError
from app.spectra.readers.reading import MAX_LINE_LENGTH, Reading
from app.spectra.readers.tables.cells import is_number
from app.spectra.readers.tables.sheet import Sheet
from app.text.encodings import encoding_of

# In order of preference: a comma may be a decimal mark.
SEPARATORS = "\t;| ,"


def open_delimited(content: bytes, reading: Reading) -> Sheet:
    encoding = encoding_of(content)
    separator = _find_separator(content[:200_000].decode(encoding, "replace"))
    sheet = Sheet(
        _split(content, encoding, separator),
        separator=separator,
        ends_abruptly=not content[-2:].rstrip(b"\0").endswith((b"\n", b"\r")),
    )
    if not encoding.upper().startswith("UTF-8"):
        reading.note(f"The text was read as {encoding}.")
    return sheet


def _split(content: bytes, encoding: str, separator: str) -> Iterator[list[str]]:
    count = 0
    try:
        for cells in csv.reader(
            _lines(content, encoding), delimiter=separator, skipinitialspace=True, strict=True
        ):
            count += 1
            yield cells
    except UnicodeError:
        raise NoSpectraError(
            "The file is neither text nor in a known instrument format.",
            'Save a table as "CSV UTF-8" or as an Excel workbook; '
            "export other files as JCAMP-DX or SPC.",
            code="unknown_format",
        ) from None
    except csv.Error as error:
        raise NoSpectraError(
            "Row {row} cannot be split into cells: {detail}.",
            "Check that the file is complete, and that its quotation marks are paired.",
            code="row_not_splittable",
            row=count + 1,
            detail=error,
        ) from None


def _lines(content: bytes, encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(io.BytesIO(content), encoding, newline="") as text:
        while line := text.readline(MAX_LINE_LENGTH + 1):
            if len(line) > MAX_LINE_LENGTH:
                raise TooLargeError(
                    "A line is longer than {limit:,} characters.",
                    code="line_too_long",
                    limit=MAX_LINE_LENGTH,
                )
            yield line


def _find_separator(start: str) -> str:
    """The one that frees the most numbers in a sample of lines, then the most regular one."""
    lines = [line for line in start.replace("\r", "\n").split("\n", 400)[:400] if line.strip()][
        :200
    ]
    sample = [line[:400] for line in lines[:: 1 + len(lines) // 12]]
    present = [sign for sign in SEPARATORS if any(sign in line for line in sample)] or [","]
    if len(present) == 1:
        return present[0]

    def merit(separator: str) -> tuple[int, int]:
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in sample
        ]
        split = [row for row in rows if len(row) > 1]
        numbers = [sum(map(is_number, row)) for row in split]
        if separator == " ":
            # Names and titles have spaces too, so only rows of little but numbers count.
            pairs = zip(numbers, split, strict=True)
            found = sum(count for count, row in pairs if count >= max(2, 0.8 * len(row) - 1))
            return (found, len(sample)) if found else (-1, 0)
        return sum(numbers), max(Counter(map(len, split)).values(), default=0)

    return max(present, key=merit)
