"""Numbers as people write them, with either decimal mark and perhaps a thousands separator."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from app.errors import InvalidInputError

DecimalMark = Literal[".", ","]
# Says where the cell at an index is, such as "Row 3, column 'fat'".
Locate = Callable[[int], str]

_PLAIN = re.compile(r"[+-]?(?:\d+(?:(\.|,(?=\d))\d*)?|([.,])\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")


def parse_number(text: str) -> float | None:
    """The finite number that `text` is, or None.

    A decimal comma is taken, except in `1,234`, which only its column can settle.
    """
    text = in_ascii(text)
    if (marks := _marks(text)) is None or marks[0] == "?,":
        return None
    number = float(_with_point(text, marks[1]))
    return number if math.isfinite(number) else None


def is_numeral(text: str) -> bool:
    """Whether `text` is a number in either convention."""
    return bool(_PLAIN.fullmatch(text)) or _marks(in_ascii(text)) is not None


def decimal_mark(texts: Iterable[str], likely: DecimalMark = ".") -> DecimalMark:
    """The mark that most of the numbers show. `1,234` shows none, but is taken as `likely`'s."""
    votes = Counter(marks[0] for text in texts if (marks := _marks(in_ascii(text))))
    if votes[","] == votes["."]:
        return likely if votes["?,"] else "."
    return "," if votes[","] > votes["."] else "."


def spell_numbers(column: Sequence[str], mark: DecimalMark, locate: Locate) -> list[str | None]:
    """Each number of a column as Python spells it, and None for other text.

    `1,234` and `1.234` are settled by the rest of the column, else by the table's `mark`.
    """
    texts = [in_ascii(text) for text in column]
    found = [_marks(text) for text in texts]
    shown = {marks for marks in found if marks}
    decimals = {decimal for decimal, _ in shown} & {".", ","} or {mark}
    groupings = {grouping for _, grouping in shown}

    spelled: list[str | None] = []
    for index, (text, marks) in enumerate(zip(texts, found, strict=True)):
        if marks is None:
            spelled.append(None)
            continue
        decimal, grouping = marks
        if decimal.startswith("?"):
            sign = decimal[1]
            if sign in groupings and sign not in decimals:
                grouping = sign
            elif decimals != {sign}:
                raise InvalidInputError(
                    "{place} holds {text!r}, which could be {small} or {large}.",
                    "Save the numbers with one decimal mark and no thousands separator.",
                    code="ambiguous_number",
                    place=locate(index),
                    text=text,
                    small=text.replace(sign, "."),
                    large=text.replace(sign, ""),
                )
        spelled.append(_with_point(text, grouping))
    return spelled


def in_ascii(text: str) -> str:
    """Unpadded, with full-width digits, no-break spaces and the typographic minus made plain."""
    if text.isascii():
        return text.strip()
    # NFKC on the whole would also turn a footnote's ² into a digit.
    wide = [unicodedata.normalize("NFKC", c) if c >= "！" or c.isspace() else c for c in text]
    return "".join(wide).replace("−", "-").strip()


def _with_point(text: str, grouping: str) -> str:
    return (text.replace(grouping, "") if grouping else text).replace(",", ".")


def _marks(text: str) -> tuple[str, str] | None:
    """A number's decimal and thousands marks. The first is `?,` or `?.` if it could be either."""
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if plain and grouped:
        return "?" + grouped[1], ""
    if plain:
        return plain[1] or plain[2] or "", ""
    if grouped:
        return grouped[2] or "", grouped[1]
    return None
