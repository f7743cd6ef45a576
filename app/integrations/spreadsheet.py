"""CSV that a spreadsheet shows as text rather than runs."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")

Rows = Iterable[Sequence[object]]


def csv_chunks(header: Sequence[object], parts: Iterable[Rows]) -> Iterator[bytes]:
    """UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    yield _lines([header]).encode("utf-8-sig")
    for rows in parts:
        yield _lines(rows).encode()


def _lines(rows: Rows) -> str:
    text = io.StringIO()
    # All text is quoted, for spreadsheets that would otherwise start a new cell at a semicolon.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return value.isoformat() if isinstance(value, datetime) else value
