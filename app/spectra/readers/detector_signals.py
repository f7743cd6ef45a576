"""Tells a measurement from the dark, white and raw signals that are exported beside it."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from app.spectra.readers.captions import are_counts, names_the_values, stated_quantity
from app.spectra.readers.reading import Reading
from app.spectra.spectrum import Spectrum
from app.text.names import listing

Role = Literal["background", "signal", "result", "sample"]

_BACKGROUND = re.compile(
    r"(?:dark|black|white|ref(?:erence|erenz)?|background|dunkel|weiss|blank|暗|白板|参比|背景)"
    r"(?:[\W_]*(?:ref(?:erence)?|spectrum|signal|counts?|current|intensity|raw|电流|背景|光谱))*"
    r"\W*(?:[(\[].*)?|.*\(ref\.?\)|chan\.? ?#|pixel",
    re.I,
)
_SIGNAL = re.compile(
    r"(?:[\W_]*(?:samples?|target|probe|raw|scope|signal|counts?|intensity|样品|光谱|强度"
    r"|corrected for dark|spectrum|data))+\W*(?:[(\[].*)?|.*\(target\)",
    re.I,
)
_RAW = re.compile(r"counts|\((?:ref\.?|target)\)", re.I)
# The columns of Ocean Optics' Jaz.
_LETTERS = {"D": "dark counts", "R": "reference", "S": "sample", "P": "processed"}


def without_signals(
    scans: Sequence[Spectrum], captions: Sequence[Sequence[str]], reading: Reading
) -> dict[int, Spectrum] | None:
    """The measurements among `scans`, by index. None if there are no signals among them.

    A caption alone proves nothing, since chocolate is dark or white too: some must be in counts.
    """
    if len(scans) < 2:
        return None
    labels = [" ".join(filter(None, caption)) for caption in captions]
    if {"D", "S", "P"} <= set(labels) <= _LETTERS.keys():
        captions = [[_LETTERS[label]] for label in labels]
    roles = list(map(_role, captions))
    if not {"background", "signal"} & set(roles) or not {"background", "result"} & set(roles):
        return None
    raw = [
        are_counts(scan.values) or any(map(_RAW.search, caption))
        for scan, caption in zip(scans, captions, strict=True)
    ]
    if not any(raw[at] for at, role in enumerate(roles) if role in ("background", "signal")):
        return None

    def having(*wanted: Role) -> list[int]:
        return [at for at, role in enumerate(roles) if role in wanted]

    # Several results are one scan as several quantities.
    results = having("result")[:1] + [at for at in having("sample") if not raw[at]]
    kept = results or (having("signal", "sample") if having("sample") else having("signal")[:1])
    if not kept:
        return None
    if others := [label for at, label in enumerate(labels) if at not in kept]:
        reading.note(f"Left out as detector signals, not samples: {listing(others, 6)}.")
    return {at: scans[at] if results else replace(scans[at], quantity="counts") for at in kept}


def _role(caption: Sequence[str]) -> Role:
    """`caption` holds a cell for each row of the header, such as a word and a unit."""
    cells = [cell[:80] for cell in caption if cell]
    if any(map(_BACKGROUND.fullmatch, cells)):
        return "background"
    signal = [bool(_SIGNAL.fullmatch(cell)) for cell in cells]
    generic = [known or names_the_values(cell) for known, cell in zip(signal, cells, strict=True)]
    if not cells or not all(generic):
        return "sample"
    quantity = stated_quantity(" ".join(cells), np.ones(1))
    return "signal" if quantity == "counts" or (any(signal) and not quantity) else "result"
