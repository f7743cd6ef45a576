"""A request to classify a cube, and the history entry that it becomes."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO, Any, cast

import msgspec
from sqlalchemy import Connection

from app.errors import InvalidInputError, excerpt
from app.history.cube_maps import add_map
from app.history.ids import new_ids
from app.history.outbox import add_messages
from app.history.writing import Claim, Entry, encode_json, other_row
from app.imaging.analysis import CubeOptions, analyse_cube
from app.imaging.class_map import draw_map
from app.imaging.cube import Cube
from app.imaging.cube_result import CubeResult
from app.imaging.envi import map_cube
from app.imaging.flat_field import Correction
from app.models.model import Model
from app.models.result import Result
from app.prediction.announcements import WEBHOOK, result_messages
from app.prediction.rules import Rules, TaskRules
from app.prediction.submission import Submission, admit
from app.roles import Caller
from app.spectra.spectrum import Spectrum
from app.text.names import storable

PARTS = ("header", "data", "white_header", "white_data", "dark_header", "dark_data")
DESCRIBED = ("sample_id", "instrument_id", "lot", "measured_at", "quantity", "covariates")


@dataclass(frozen=True)
class Part:
    """A file of a cube or of a frame. Its hash is asked for last, so it may be taken meanwhile."""

    file: IO[bytes]
    filename: str
    size: int
    sha256: Callable[[], str]


@dataclass(frozen=True)
class CubeAnswer:
    result: CubeResult
    png: bytes
    entry: Entry


@dataclass(frozen=True)
class CubeSubmission:
    """`description` is a spectrum without values, which holds the fields of the query."""

    task: str
    version: int | None
    target: str | None
    description: Spectrum
    parts: Mapping[str, Part]
    caller: Caller
    idempotency_key: str | None

    def fields(self) -> dict[str, Any]:
        given = {name: getattr(self.description, name) for name in DESCRIBED}
        return {name: value for name, value in {**given, "target": self.target}.items() if value}

    def claim(self) -> Claim | None:
        if self.idempotency_key is None:
            return None
        hashes = {name: part.sha256() for name, part in self.parts.items()}
        asked = msgspec.json.encode(
            [self.task, self.version, self.fields(), hashes], order="sorted"
        )
        return Claim(self.caller.name, self.idempotency_key, hashlib.sha256(asked).hexdigest())


def admit_description(description: Spectrum, caller: Caller, model: Model) -> Spectrum:
    """What is said about a cube, as it will be recorded, or the reason why it cannot be."""
    if description.axis_unit:
        raise InvalidInputError(
            "A cube's header gives its unit.", 'Set "wavelength units" there.', field="axis_unit"
        )
    model.aligner.covariates(description)
    return admit(Submission(model.identity.task, [description], caller, "cube"), model)[0]


def answer_cube(submission: CubeSubmission, model: Model, rules: Rules) -> CubeAnswer:
    """Analyse the cube, and lay out what must be stored before the result may be shown."""
    parts, description = submission.parts, submission.description
    white, dark = (
        _open(parts, kind) if _is_sent(parts, kind) else None for kind in ("white", "dark")
    )
    options = CubeOptions(description.quantity, description.covariates, submission.target)
    result, labels = analyse_cube(model, Correction(_open(parts), white, dark), options)
    _apply_rules(result, rules.for_task(submission.task))
    png = draw_map(result, labels)

    now, (result.id,) = new_ids(1)
    result.sample_id = description.sample_id
    result.cube.sha256 = parts["data"].sha256()
    result.map = f"/api/v1/predictions/{result.id}/map"
    files = {
        name: {"name": storable(part.filename), "bytes": part.size, "sha256": part.sha256()}
        for name, part in parts.items()
    }
    row = other_row(
        now,
        model.identity,
        submission.caller.name,
        "cube",
        result=msgspec.to_builtins(result),
        request={**submission.fields(), "files": files},
    )
    # A cube's result has every field of a spectrum's that an announcement reads.
    webhooks, announced = rules.settings.get(WEBHOOK, ()), cast(Result, result)
    messages = result_messages(webhooks, model.identity, [description], [announced])

    def also(connection: Connection) -> None:
        add_map(connection, record_id=result.id, png=png)
        add_messages(connection, messages)

    entry = Entry([row], encode_json(result), claim=submission.claim(), also=also)
    return CubeAnswer(result, png, entry)


def _is_sent(parts: Mapping[str, Part], kind: str) -> bool:
    """A browser's form sends an empty, nameless part for each file that was not chosen."""
    return any(part.size or part.filename for name, part in parts.items() if name.startswith(kind))


def _open(parts: Mapping[str, Part], kind: str = "") -> Cube:
    header, data = (f"{kind}_{name}" if kind else name for name in ("header", "data"))
    for name in (header, data):
        if name not in parts:
            raise InvalidInputError(
                f"The part {name} is missing.",
                f"Send the .hdr file as {header}, and the file of numbers as {data}.",
                field=name,
            )
    name = excerpt(parts[header].filename or header)
    return map_cube(parts[header].file, parts[data].file, name, field=header)


def _apply_rules(result: CubeResult, rules: TaskRules) -> None:
    """Specifications and instrument corrections are written for single spectra."""
    if rules.specification:
        result.verdict = "review"
    if rules.corrections:
        result.status = "suspect" if result.status == "ok" else result.status
        result.reasons.append(
            "This task corrects for each instrument, and a cube gets no correction."
        )
