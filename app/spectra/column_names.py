"""When two spellings name one column, in training and in serving alike."""

import re
import unicodedata
from collections.abc import Collection

HEADER_WITH_UNIT = re.compile(r"(.+?) ?(?:[(\[（]([^()\[\]（）]+)[)\]）]|(%))")


def fold_text(text: str) -> str:
    """The same for texts that differ only in case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fold_name(name: str) -> str:
    return fold_text(re.sub(r"[_-]", " ", name))


def split_unit(header: str) -> tuple[str, str | None]:
    """`fat (%)` gives `fat` and `%`."""
    match = HEADER_WITH_UNIT.fullmatch(" ".join(header.split()))
    return (match[1], match[2] or match[3]) if match else (header, None)


def headers_of(name: str, headers: Collection[str]) -> list[str]:
    """Those that spell `name` in any case or spacing, else those that add a unit to it."""
    wanted = fold_name(name)
    return [header for header in headers if fold_name(header) == wanted] or [
        header for header in headers if fold_name(split_unit(header)[0]) == wanted
    ]
