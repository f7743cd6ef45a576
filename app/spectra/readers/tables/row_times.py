"""When each row of a table was measured, from whichever columns say so."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from app.errors import InvalidInputError, excerpt
from app.spectra.readers.reading import Reading
from app.text.times import TypedTime, read_times

# Headers as `header_key` gives them, the surest first.
TIME_HEADERS = {
    "measured_at": ("measuredat",),
    "date": (
        *("timestamp", "datetime", "dateandtime", "scandate", "scanned", "measurementdate"),
        *("date", "sampledate", "samplingdate", "analysisdate", "testdate", "horodatage"),
        *("zeitstempel", "datum", "fecha", "日期时间", "扫描日期", "日期", "取样日期", "检测日期"),
    ),
    "time": (
        *("scantime", "measurementtime", "time", "sampletime", "samplingtime", "uhrzeit", "zeit"),
        *("heure", "hora", "扫描时间", "测量时间", "时间", "取样时间", "检测时间"),
    ),
}
_CLOCK = re.compile(r"\D{0,3}\d\d?:\d\d")
_DATE = re.compile(r"\w{1,9}[-/.年 ]\w{1,9}[-/.月, ]+\d")
# A date cell that has lost its format shows its days since this one: the years 1982 to 2064.
_SERIAL, EXCEL_EPOCH = re.compile(r"[3-5]\d{4}(?:\.\d+)?"), datetime(1899, 12, 30, tzinfo=UTC)


def read_row_times(
    rows: Sequence[Mapping[str, str]],
    headers: Mapping[str, str],
    locate: Callable[[str, int], str],
    reading: Reading,
) -> list[TypedTime | None]:
    """`headers` gives the column of each of `TIME_HEADERS` that the table has.

    `measured_at` must be readable. Another column may hold anything, and is then left with a note.
    """
    header = headers.get("measured_at") or headers.get("date") or headers.get("time", "")
    texts = [_from_serial(row.get(header, "")) for row in rows]
    # A column headed Time may hold durations, or clock times without their day.
    if header == headers.get("time") and not any(_DATE.match(row.get(header, "")) for row in rows):
        return [None] * len(rows)
    if header == headers.get("date") and "time" in headers:
        clocks = (row.get(headers["time"], "") for row in rows)
        texts = [
            f"{date} {clock}" if date and ":" not in date and _CLOCK.match(clock) else date
            for date, clock in zip(texts, clocks, strict=True)
        ]
    try:
        return read_times(texts, lambda index: locate(header, index))
    except InvalidInputError as error:
        if "measured_at" in headers:
            raise
        reading.note(f"The column {excerpt(header)} was not used as the time. {error}")
        return [None] * len(rows)


def _from_serial(text: str) -> str:
    if not _SERIAL.fullmatch(text):
        return text
    moment = EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    return f"{moment:%Y-%m-%d %H:%M:%S}" if "." in text else f"{moment:%Y-%m-%d}"
