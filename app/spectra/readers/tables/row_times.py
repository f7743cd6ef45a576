"""When each row of a table was measured, from whichever columns say so."""

import re
from collections.abc import Callable, Mapping, Sequence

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
_DATE = re.compile(r"\w+[-/.年 ]+\w+[-/.月, ]+\d")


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
    texts = [row.get(header, "") for row in rows]
    if header == headers.get("time") and not any(map(_DATE.match, texts[:100])):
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
