"""Reads spectra and lab values from the files that instruments and labs write."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import Spectrum

MAX_VALUES = 100_000_000


@dataclass(frozen=True)
class Record:
    row: int
    cells: Mapping[str, str]


def read_records(content: bytes, name: str = "") -> list[Record]:
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    return [
        Record(number, {key: cell for key, cell in zip(header, row, strict=True) if cell})
        for number, row in enumerate(rows, 2)
    ]


def read_spectra(content: bytes, name: str = "", *, max_values: int = MAX_VALUES) -> list[Spectrum]:
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    points = [i for i, cell in enumerate(header) if cell.replace(".", "", 1).isdigit()]
    if not points:
        raise InvalidInputError(f"{name} has no columns headed by a number.")
    others = sorted(set(range(len(header))) - set(points))
    axis = np.array([header[i] for i in points], float)
    spectra = []
    for row in rows:
        columns = {header[i]: row[i] for i in others if row[i]}
        values = np.array([row[i] for i in points], float)
        spectra.append(Spectrum(values, axis, sample_id=columns.get("sample_id"), columns=columns))
    return spectra


def read_file(path: Path, *, max_values: int = MAX_VALUES) -> list[Spectrum]:
    return read_spectra(path.read_bytes(), path.name, max_values=max_values)
