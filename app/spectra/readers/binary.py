"""Bounds-checked reads from an instrument's file."""

import struct
from typing import Any

import numpy as np

from app.spectra.readers.faults import damaged
from app.spectra.spectrum import Floats
from app.text.encodings import encoding_of


def check_within(content: bytes, start: int, size: int) -> None:
    if start < 0 or size < 0 or start + size > len(content):
        raise damaged(f"The file has {len(content):,} bytes, but refers to byte {start + size:,}.")


def unpack(layout: str, content: bytes, start: int) -> tuple[Any, ...]:
    check_within(content, start, struct.calcsize(layout))
    return struct.unpack_from(layout, content, start)


def read_array(content: bytes, dtype: str, start: int, count: int) -> Floats:
    check_within(content, start, count * np.dtype(dtype).itemsize)
    return np.frombuffer(content, dtype, count, start).astype(np.float64)


def instrument_text(raw: bytes) -> str | None:
    """Text up to its NUL. Instruments do not name their code page."""
    text = raw.partition(b"\0")[0]
    return text.decode(encoding_of(text), "backslashreplace").strip() or None
