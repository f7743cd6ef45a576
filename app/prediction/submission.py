"""A request for predictions, and the history entry that it becomes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

import msgspec
from sqlalchemy import Connection

from app.errors import ForbiddenError, InvalidInputError, TooLargeError
from app.history.ids import new_ids
from app.history.writing import Entry, IdempotencyKey, encode_json, spectrum_rows
from app.models.model import Model
from app.models.result import LinkedResult, Reply, Result
from app.prediction.announcements import WEBHOOK, ResultAnnouncements
from app.prediction.pipeline import with_column_covariates
from app.prediction.routing import Routed
from app.prediction.rules import Rules
from app.prediction.verdicts import link
from app.roles import Caller
from app.spectra.given_fields import ConflictRules, check_one_name, described
from app.spectra.readers.json_body import MAX_SPECTRA
from app.spectra.spectrum import NAME_FIELDS, Spectrum
from app.text.names import check_text, same_name

if TYPE_CHECKING:  # Imaging is slow to import, and a command for spectra has no use for it.
    from app.prediction.cube_submission import CubeUpload

MAX_COVARIATES = 100
_names_of = attrgetter(*NAME_FIELDS)


@dataclass(slots=True)
class Submission:
    """`source` names the way in: json, file, open-inference, cube or cli.

    With a `cube`, the one spectrum has no values and only describes it. `notes` say how
    its files were read.
    """

    task: str
    spectra: Sequence[Spectrum]
    caller: Caller
    source: str
    version: int | None = None
    idempotency_key: str | None = None
    cube: "CubeUpload | None" = None
    notes: Sequence[str] = ()

    def claim(self) -> IdempotencyKey | None:
        """The key and a hash of the parsed content: a multipart retry has a new boundary."""
        if self.idempotency_key is None:
            return None
        if self.cube:
            asked = self.cube.digest(self.task, self.version)
            return IdempotencyKey(self.caller.name, self.idempotency_key, asked)
        digest = hashlib.sha256(encode_json([self.task, self.version]))
        for each in self.spectra:
            names = (each.sample_id, each.instrument_id, each.lot, each.measured_at)
            about = (len(each.values), each.axis_unit, each.quantity, each.covariates, each.columns)
            digest.update(msgspec.json.encode([names, about], order="sorted"))
            if any(newer := (each.product, each.claimed, each.stream)):
                digest.update(encode_json(newer))  # Only then, so that stored digests still hold.
            for array in (each.values, each.axis):
                digest.update(b"" if array is None else array.astype("<f8").tobytes())
        return IdempotencyKey(self.caller.name, self.idempotency_key, digest.hexdigest())


def all_described(
    spectra: Sequence[Spectrum], description: Spectrum, rules: ConflictRules
) -> list[Spectrum]:
    """The spectra with the fields that were given beside their files."""
    check_one_name(spectra, description.sample_id, rules)
    found = []
    for index, spectrum in enumerate(spectra):
        try:
            found.append(described(spectrum, description, rules))
        except InvalidInputError as error:
            raise error.in_spectrum(index, len(spectra), spectrum.sample_id) from error
    return found


def admit(submission: Submission, model: Model) -> list[Spectrum]:
    """The spectra as they will be recorded. Raises if one cannot be stored."""
    if len(submission.spectra) > MAX_SPECTRA:
        raise TooLargeError(
            "There are {count:,} spectra.",
            "Send at most {limit:,} at a time.",
            code="too_many_spectra",
            count=len(submission.spectra),
            limit=MAX_SPECTRA,
        )
    admitted = []
    for index, spectrum in enumerate(submission.spectra):
        try:
            admitted.append(_admit(spectrum, submission.caller, model))
        except InvalidInputError as error:
            raise error.in_spectrum(index, len(submission.spectra), spectrum.sample_id) from error
    return admitted


def _own_instrument(caller: Caller, instrument_id: str | None) -> str | None:
    """The instrument to record. Raises if the caller's key is tied to another."""
    if caller.instrument_id is None:
        return instrument_id
    if instrument_id is not None and not same_name(instrument_id, caller.instrument_id):
        raise ForbiddenError(
            "This key is for the instrument {own!r}, not {instrument!r}.",
            "Send that id, or use the other instrument's own key.",
            code="other_instrument",
            field="instrument_id",
            own=caller.instrument_id,
            instrument=instrument_id,
        )
    return instrument_id or caller.instrument_id


def _admit(spectrum: Spectrum, caller: Caller, model: Model) -> Spectrum:
    if any(names := _names_of(spectrum)):
        for field, name in zip(NAME_FIELDS, names, strict=True):
            if name:
                check_text(name, field)
    if spectrum.covariates:
        if len(spectrum.covariates) > MAX_COVARIATES:
            raise InvalidInputError(
                "There are more than {limit} covariates.",
                code="too_many_covariates",
                field="covariates",
                limit=MAX_COVARIATES,
            )
        for name in spectrum.covariates:
            check_text(name, "covariates")
    if caller.instrument_id is not None:
        instrument_id = _own_instrument(caller, spectrum.instrument_id)
        spectrum = msgspec.structs.replace(spectrum, instrument_id=instrument_id)
    return with_column_covariates(spectrum, model) if spectrum.columns else spectrum


def make_entry(
    submission: Submission,
    model: Model,
    rules: Rules,
    spectra: Sequence[Spectrum],
    results: list[Result],
    routed: Sequence[Routed] = (),
) -> tuple[Reply, Entry]:
    """Give the results their ids, and build the reply and the entry to store first."""
    now, ids = new_ids(len(results) * (2 if routed else 1))
    for index, result in enumerate(results):
        result.id = ids[index]
    reply = Reply(model.identity, results, list(submission.notes))
    cube, origin = submission.cube, (submission.caller.name, submission.source)
    if cube:
        rows, body = cube.rows(now, submission.caller.name)
    elif not routed:
        rows, body = spectrum_rows(now, model.identity, *origin, spectra, results)
    else:
        linked_rows = []
        for each in routed:
            for row, result in zip(each.rows, each.results, strict=True):
                result.id = ids[len(results) + row]
                link(results[row], LinkedResult(each.model.identity, result))
            origins = [results[row].id for row in each.rows]
            linked_rows += spectrum_rows(
                now, each.model.identity, *origin, each.spectra, each.results, linked_ids=origins
            )[0]
        links = [result.linked.result.id if result.linked else None for result in results]
        rows, body = spectrum_rows(now, model.identity, *origin, spectra, results, linked_ids=links)
        rows += linked_rows
    if submission.notes:
        body = encode_json(reply)

    told = None
    if webhooks := rules.settings.get(WEBHOOK):
        told = ResultAnnouncements(webhooks)
        told.add(model.identity, spectra, results)
        for each in routed:
            told.add(each.model.identity, each.spectra, each.results)
    also = partial(_store_with_records, told, cube) if cube or told else None
    return reply, Entry(rows, body, rules.revision, submission.claim(), also)


def _store_with_records(
    told: ResultAnnouncements | None, cube: "CubeUpload | None", connection: Connection
) -> None:
    if told:
        told.store(connection)
    if cube:
        cube.store_map(connection)
