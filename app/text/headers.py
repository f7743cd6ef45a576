"""Column headers: names in which punctuation does not count, and which may end in a unit."""

import re
from collections.abc import Collection

from app.text.names import name_key

_PUNCTUATION = re.compile(r"[^\w%+]|_")
_WITH_UNIT = re.compile(r"(.+?) ?(?:[(\[（]([^()\[\]（）]+)[)\]）]|([%％]))")


def header_key(header: str) -> str:
    """`name_key` without spaces and punctuation: `Sample No.` and `sample_no` give `sampleno`."""
    return _PUNCTUATION.sub("", name_key(header))


def split_unit(header: str) -> tuple[str, str | None]:
    """`fat (%)` gives `fat` and `%`."""
    match = _WITH_UNIT.fullmatch(" ".join(header.split()))
    return (match[1], (match[2] or match[3]).replace("％", "%")) if match else (header, None)


def headers_of(name: str, headers: Collection[str]) -> list[str]:
    """The headers that spell `name`, or else those that add a unit to it."""
    wanted = header_key(name)
    return [header for header in headers if header_key(header) == wanted] or [
        header for header in headers if header_key(split_unit(header)[0]) == wanted
    ]
