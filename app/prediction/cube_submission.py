"""A cube's files, and the steps of the prediction path that differ for a cube."""

import hashlib
import mmap
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import IO, Any, Self

import msgspec
from sqlalchemy import Connection

from app.errors import InvalidInputError, excerpt
from app.history.cube_maps import add_map
from app.history.rows import NewRecord
from app.history.writing import encode_json, other_row
from app.imaging.analysis import CubeOptions, analyse_cube
from app.imaging.class_map import draw_map
from app.imaging.cube import Cube
from app.imaging.cube_result import CubeResult
from app.imaging.envi import map_cube
from app.imaging.flat_field import CorrectedCube
from app.models.model import Model
from app.spectra.spectrum import NAME_FIELDS, Spectrum
from app.text.names import storable

PARTS = ("header", "data", "white_header", "white_data", "dark_header", "dark_data")
DESCRIBED = (*NAME_FIELDS, "measured_at", "quantity", "covariates")


@dataclass(frozen=True)
class Part:
    """A file of a cube or of a frame. `sha256` waits for its hash."""

    file: IO[bytes]
    filename: str
    size: int
    sha256: Callable[[], str]

    @classmethod
    def hashed_by(cls, hasher: Executor, file: IO[bytes], filename: str) -> Self:
        """Hashing takes as long as the analysis, so it runs beside it. `file` must be complete."""
        size = os.fstat(file.fileno()).st_size

        def sha256() -> str:
            if not size:  # An empty file cannot be mapped.
                return hashlib.sha256().hexdigest()
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return hashlib.sha256(content).hexdigest()

        return cls(file, filename, size, hasher.submit(sha256).result)


class CubeUpload:
    """`description` is a spectrum without values, which holds what the caller said of the cube.

    `result` and `png` are set by `analyse`.
    """

    result: CubeResult
    png: bytes

    def __init__(self, parts: Mapping[str, Part], description: Spectrum, target: str | None):
        self._parts = parts
        self._options = CubeOptions(description.quantity, description.covariates, target)
        given = {name: getattr(description, name) for name in DESCRIBED} | {"target": target}
        self._fields = {name: value for name, value in given.items() if value}
        # Settings may change during a long analysis, which need not then be repeated.
        self._analysed = cache(self._analyse)

    def digest(self, task: str, version: int | None) -> str:
        """A hash of what is asked, by which a retry is recognised."""
        asked = msgspec.json.encode([task, version, self._fields, self._hashes()], order="sorted")
        return hashlib.sha256(asked).hexdigest()

    def analyse(self, model: Model) -> CubeResult:
        """This blocks until the files are hashed too, so that nothing after it has to."""
        self.result, self.png = deepcopy(self._analysed(model))
        self._hashes()
        return self.result

    def rows(self, now: datetime, caller: str) -> tuple[list[NewRecord], bytes]:
        """The record of the result, once that has its id, and the reply."""
        result = self.result
        result.map = f"/api/v1/predictions/{result.id}/map"
        files: dict[str, Any] = {
            name: {"name": storable(part.filename), "bytes": part.size, "sha256": part.sha256()}
            for name, part in self._parts.items()
        }
        result.cube.sha256 = files["data"]["sha256"]
        request = {**self._fields, "files": files}
        stored = msgspec.to_builtins(result)
        row = other_row(now, result.model, caller, "cube", result=stored, request=request)
        return [row], encode_json(result)

    def store_map(self, connection: Connection) -> None:
        add_map(connection, record_id=self.result.id, png=self.png)

    def _hashes(self) -> dict[str, str]:
        return {name: part.sha256() for name, part in self._parts.items()}

    def _analyse(self, model: Model) -> tuple[CubeResult, bytes]:
        cube = CorrectedCube(self._open(), self._frame("white"), self._frame("dark"))
        result, labels = analyse_cube(model, cube, self._options)
        return result, draw_map(result, labels)

    def _frame(self, kind: str) -> Cube | None:
        # A browser's form sends an empty, nameless part for each file that was not chosen.
        own = (part for name, part in self._parts.items() if name.startswith(kind))
        return self._open(f"{kind}_") if any(part.size or part.filename for part in own) else None

    def _open(self, prefix: str = "") -> Cube:
        header, data = f"{prefix}header", f"{prefix}data"
        for name in (header, data):
            if name not in self._parts:
                raise InvalidInputError(
                    "The part {part} is missing.",
                    "Send the .hdr file as {header}, and the file of numbers as {data}.",
                    code="missing_part",
                    field=name,
                    part=name,
                    header=header,
                    data=data,
                )
        name = excerpt(self._parts[header].filename or header)
        return map_cube(self._parts[header].file, self._parts[data].file, name, field=header)


def check_description(description: Spectrum, model: Model) -> None:
    """Raise if what is said about a cube does not suit it, before its files are read."""
    if description.axis_unit:
        raise InvalidInputError(
            "A cube's header gives its unit.",
            'Set "wavelength units" there.',
            code="cube_axis_unit",
            field="axis_unit",
        )
    if description.stream:
        raise InvalidInputError(
            "A cube cannot be part of a stream.", code="cube_in_stream", field="stream"
        )
    model.aligner.covariates(description)
