"""What a table's cell means: a number in either decimal convention, a name, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import Floats
from app.text.numbers import DecimalMark, Locate, is_numeral, spell_numbers

# A workbook's numbers are numbers already.
Cell = str | float

MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"}
DASHES = {"-", "--", "–", "—", "/"}

_SPREADSHEET_GUARD = re.compile(r"'+[=+\-@]")


def as_text(cell: Cell) -> str:
    """Without padding, or the apostrophe that keeps a spreadsheet from running it as a formula."""
    if not isinstance(cell, str):
        return repr(cell).removesuffix(".0")
    if cell.isascii() and cell.isprintable() and "'" not in cell:
        return cell.strip()
    text = unicodedata.normalize("NFC", cell.strip().strip("\0\x1a\ufeff").strip())
    return text[1:] if _SPREADSHEET_GUARD.match(text) else text


def is_number(cell: Cell) -> bool:
    return (
        not isinstance(cell, str) or is_numeral(cell) or is_numeral(as_text(cell).removesuffix("%"))
    )


def is_percentage(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.rstrip().endswith("%")


def without_percent_signs(cells: Iterable[Cell]) -> list[Cell]:
    return [cell.rstrip().removesuffix("%") if isinstance(cell, str) else cell for cell in cells]


def read_numbers(cells: Sequence[Cell], mark: DecimalMark, locate: Locate) -> Floats:
    """Every cell must be a finite number."""
    if (numbers := _read_plain_numbers(cells, mark)) is not None:
        return numbers
    spelled = _spell(cells, mark, locate)
    for index, text in enumerate(spelled):
        if text is None or not math.isfinite(float(text)):
            if held := as_text(cells[index]):
                raise InvalidInputError(
                    "{place} holds {text!r}, which is not a finite number.",
                    "A spectrum needs a number at every point.",
                    code="bad_spectral_cell",
                    place=locate(index),
                    text=held,
                )
            raise InvalidInputError(
                "{place} is empty.",
                "A spectrum needs a number at every point.",
                code="empty_spectral_cell",
                place=locate(index),
            )
    return np.array(spelled, np.float64)


def read_column(cells: Sequence[Cell], mark: DecimalMark, locate: Locate) -> list[str]:
    """A column of lab values or labels as text: numbers with a decimal point, '' where missing."""
    texts = ["" if (text := as_text(cell)) in MISSING else text for cell in cells]
    units = ["%" if text.endswith(("%", "％")) else "" for text in texts]
    bare = [
        text[:-1] if unit else cell for cell, text, unit in zip(cells, texts, units, strict=True)
    ]
    spelled = _spell(bare, mark, locate)
    if not any(spelled):
        return texts
    return [
        number + unit if number else "" if text in DASHES else text
        for number, unit, text in zip(spelled, units, texts, strict=True)
    ]


def _spell(cells: Sequence[Cell], mark: DecimalMark, locate: Locate) -> list[str | None]:
    """`spell_numbers`, in which a workbook's own numbers have no say about the decimal mark."""
    texts = [as_text(cell) if isinstance(cell, str) else "" for cell in cells]
    spelled = zip(cells, spell_numbers(texts, mark, locate), strict=True)
    return [number if isinstance(cell, str) else as_text(cell) for cell, number in spelled]


def _read_plain_numbers(cells: Sequence[Cell], mark: DecimalMark) -> Floats | None:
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
