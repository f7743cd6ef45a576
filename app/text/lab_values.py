"""What a lab wrote for a sample: a number, a class, or that it has no value to give."""

import re

from app.text.headers import header_key
from app.text.numbers import in_ascii, parse_number

LARGEST = 1e15  # Its square still fits in float32.
BLANK_CODES = (-99, -99.9, -999, -999.9, -9999, -99999, 999, 999.9, 9999, 99999)
CODE_RANGES_AWAY = 3

_LIMIT = re.compile(
    r"(?:[<>≤≥]|小于|大于|低于|高于)=? ?(?:[\d.,]|[LMDR][ODL]|检[出测]限)", re.IGNORECASE
)
# As `header_key` gives them.
_NOT_DETECTED = {"nd", "nn", "bdl", "bql", "lod", "loq", "notdetected", "trace", "未检出", "痕量"}
_NOT_MEASURED = {"", "na", "nan", "null", "nt", "nb", "missing", "pending", "未测", "未检", "无"}


def lab_number(given: str | float) -> float | None:
    """The number that a lab value is, or None. `12.5%` is 12.5."""
    number = parse_number(in_ascii(given).removesuffix("%")) if isinstance(given, str) else given
    return number if number is not None and abs(number) <= LARGEST else None


def why_no_number(text: str) -> str | None:
    """Why a cell such as `<0.1` or `n.d.` is skipped. None for numbers and for all other text."""
    if is_limit(text):
        return "a limit, not a measured value"
    key = header_key(text)
    return "not detected" if key in _NOT_DETECTED else "no value" if key in _NOT_MEASURED else None


def is_limit(text: str) -> bool:
    return _LIMIT.match(in_ascii(text)) is not None


def is_blank_code(value: float, low: float, high: float) -> bool:
    """Whether `value` is a code such as -999, far outside the real values' range `low`-`high`."""
    margin = CODE_RANGES_AWAY * (high - low)
    return value in BLANK_CODES and not low - margin <= value <= high + margin


def class_label(given: str | float) -> str:
    """A class as text, to be compared as any name is. Grade `1.0` is grade `1`."""
    return re.sub(r"^(\d+)\.0+$", r"\1", " ".join(str(given).split()))
