"""What a table's cell means: a number in either decimal convention, a name, or nothing."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Floats

# A workbook's numbers are numbers already.
Cell = str | float
Mark = Literal[".", ","]
# Says where the cell at an index is, such as "Row 3, column 'fat'".
Locate = Callable[[int], str]

MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"}
DASHES = {"-", "--", "–", "—", "/"}

_PLAIN = re.compile(r"[+-]?(?:\d+(?:(\.|,(?=\d))\d*)?|([.,])\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_SPREADSHEET_GUARD = re.compile(r"'+[=+\-@]")


def as_text(cell: Cell) -> str:
    """Without padding, or the apostrophe that keeps a spreadsheet from running it as a formula."""
    if not isinstance(cell, str):
        return repr(cell).removesuffix(".0")
    text = unicodedata.normalize("NFC", cell.strip().strip("\0\x1a\ufeff").strip())
    return text[1:] if _SPREADSHEET_GUARD.match(text) else text


def is_number(cell: Cell) -> bool:
    if not isinstance(cell, str) or _PLAIN.fullmatch(cell):
        return True
    return _marks(in_ascii(cell)) is not None


def decimal_mark(cells: Iterable[Cell], likely: Mark = ".") -> Mark:
    """The mark that most of the cells show. `1,234` shows none, but is taken as `likely`'s."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    if "," not in "".join(texts):
        return "."
    votes = Counter(marks[0] for text in texts if (marks := _marks(in_ascii(text))))
    if votes[","] == votes["."]:
        return likely if votes["?,"] else "."
    return "," if votes[","] > votes["."] else "."


def read_numbers(cells: Sequence[Cell], mark: Mark, locate: Locate) -> Floats:
    """Every cell must be a finite number."""
    if (numbers := _read_plain_numbers(cells, mark)) is not None:
        return numbers
    spelled = spell_numbers(cells, mark, locate)
    for index, text in enumerate(spelled):
        if text is None or not math.isfinite(float(text)):
            held = as_text(cells[index])
            fault = f"holds {excerpt(held)}, which is not a finite number" if held else "is empty"
            raise InvalidInputError(
                f"{locate(index)} {fault}.", "A spectrum needs a number at every point."
            )
    return np.array(spelled, np.float64)


def read_column(cells: Sequence[Cell], mark: Mark, locate: Locate) -> list[str]:
    """A column of lab values or labels as text: numbers with a decimal point, '' where missing."""
    texts = ["" if (text := as_text(cell)) in MISSING else text for cell in cells]
    units = ["%" if text.endswith("%") else "" for text in texts]
    bare = [
        text[:-1] if unit else cell for cell, text, unit in zip(cells, texts, units, strict=True)
    ]
    spelled = spell_numbers(bare, mark, locate)
    if not any(spelled):
        return texts
    return [
        number + unit if number else "" if text in DASHES else text
        for number, unit, text in zip(spelled, units, texts, strict=True)
    ]


def spell_numbers(cells: Sequence[Cell], mark: Mark, locate: Locate) -> list[str | None]:
    """Each number as Python spells it, and None for other cells.

    `1,234` and `1.234` are settled by the cells beside them, else by the table's `mark`.
    """
    texts = [in_ascii(cell) if isinstance(cell, str) else "" for cell in cells]
    found = [_marks(text) for text in texts]
    shown = {marks for marks in found if marks}
    decimals = {decimal for decimal, _ in shown} & {".", ","} or {mark}
    groupings = {grouping for _, grouping in shown}

    spelled: list[str | None] = []
    for index, (cell, text, marks) in enumerate(zip(cells, texts, found, strict=True)):
        if marks is None:
            spelled.append(None if isinstance(cell, str) else as_text(cell))
            continue
        decimal, grouping = marks
        if decimal.startswith("?"):
            sign = decimal[1]
            if sign in groupings and sign not in decimals:
                grouping = sign
            elif decimals != {sign}:
                raise InvalidInputError(
                    f"{locate(index)} holds {excerpt(text)}, which could be "
                    f"{text.replace(sign, '.')} or {text.replace(sign, '')}.",
                    "Save the numbers with one decimal mark and no thousands separator.",
                )
        spelled.append((text.replace(grouping, "") if grouping else text).replace(",", "."))
    return spelled


def _read_plain_numbers(cells: Sequence[Cell], mark: Mark) -> Floats | None:
    """The quick way, for finite numbers that all follow the table's mark."""
    try:
        joined = "\n".join(cells)  # type: ignore[arg-type]
    except TypeError:
        if set(map(type, cells)) != {float}:
            return None
    else:
        # float() would take 1_000.
        if "_" in joined or (mark == "," and "." in joined):
            return None
        if mark == ",":
            cells = [cell.replace(",", ".") for cell in cells]  # type: ignore[union-attr]
    try:
        numbers = np.array(cells, np.float64)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def in_ascii(cell: str) -> str:
    """Full-width digits, no-break spaces and the typographic minus become their plain forms."""
    text = as_text(cell)
    if text.isascii():
        return text
    # NFKC would also turn a footnote's ² into a digit.
    wide = [unicodedata.normalize("NFKC", c) if c >= "！" or c.isspace() else c for c in text]
    return "".join(wide).replace("−", "-")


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
