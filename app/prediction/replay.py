"""Predicts stored spectra again, under their original settings or with another version."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError
from app.history.records import Record, get_record
from app.models.model import Model
from app.models.result import ModelIdentity, Result
from app.prediction.correction import instruments_of_record
from app.prediction.pipeline import predict, prepare
from app.prediction.rules import NO_RULES, TaskRules, named_settings, task_rules
from app.prediction.site import Site
from app.prediction.verdicts import link
from app.spectra.spectrum import Spectrum

# Processors and batch sizes round differently. As a share of half the interval, or of certainty.
ROUNDING = 0.02


@dataclass(frozen=True)
class Replay:
    """`differences` names what did not come out the same, beyond rounding."""

    model: ModelIdentity
    same: bool
    differences: list[str]
    recorded: Result
    replayed: Result


def replay(site: Site, record_id: str) -> Replay:
    """Predict a record again, with the model and settings that it names."""
    with site.database.read() as connection:
        record = get_record(connection, record_id)
        task, recorded = record.model.task, record.result
        settings = named_settings(connection, task, recorded)
        instruments = instruments_of_record(connection, record)
    if (spectrum := record.spectrum) is None:
        if record.source == "cube":
            raise ConflictError(
                "A cube's pixels are not kept, so its record cannot be replayed.",
                code="cube_replay",
            )
        raise ConflictError(
            "This record's spectrum is no longer kept, so it cannot be replayed.",
            code="spectrum_not_kept",
        )
    if recorded.covariates:  # Those that came from a table's columns are kept only there.
        covariates = {**recorded.covariates, **spectrum.covariates}
        spectrum = msgspec.structs.replace(spectrum, covariates=covariates)
    has_products = bool(recorded.unknown_product)
    rules = replace(task_rules(settings), instruments=instruments, has_products=has_products)
    (replayed,) = predict(model_of(site, record), [spectrum], rules)
    if recorded.linked:  # That result has a record of its own to replay.
        link(replayed, recorded.linked)
    replayed.id = recorded.id
    differences = _differences(recorded, replayed)
    return Replay(record.model, not differences, differences, recorded, replayed)


def model_of(site: Site, record: Record) -> Model:
    model = site.model(record.model.task, int(record.model.version))
    if model.identity.sha256 != record.model.sha256:
        raise ConflictError(
            "{model} in this store is not the model that made the record {record}.",
            "Use the store that served it.",
            code="other_model",
            model=model.name,
            record=record.id,
        )
    return model


def stated(spectrum: Spectrum, model: Model) -> Spectrum:
    """The spectrum with `model`'s defaults filled in, so that another model reads it alike."""
    aligner = model.aligner
    covariates = dict(zip(aligner.covariate_names, aligner.covariates(spectrum), strict=True))
    return msgspec.structs.replace(
        spectrum,
        axis=aligner.axis if spectrum.axis is None else spectrum.axis,
        axis_unit=spectrum.axis_unit or aligner.axis_unit,
        quantity=spectrum.quantity or aligner.quantity,
        covariates={**spectrum.covariates, **covariates},
        columns={},
    )


def as_measured(site: Site, records: Sequence[Record]) -> dict[str, Spectrum]:
    """The records' spectra by id, each `stated`. Not cubes, nor those whose model is gone."""
    models = {}
    for identity, record in {record.model: record for record in records}.items():
        with suppress(NotFoundError, ConflictError, BrokenModelError):
            models[identity] = model_of(site, record)
    return {
        record.id: stated(record.spectrum, models[record.model])
        for record in records
        if record.spectrum is not None and record.model in models
    }


def predict_readable(
    model: Model, spectra: dict[str, Spectrum], rules: TaskRules
) -> tuple[dict[str, Result], list[str]]:
    """Results by id for the spectra that the model can read, and the errors of the others."""
    readable, causes = {}, []
    for record_id, spectrum in spectra.items():
        try:
            prepare(model, [spectrum], NO_RULES)
        except InvalidInputError as error:
            causes.append(error.cause)
        else:
            readable[record_id] = spectrum
    results = predict(model, list(readable.values()), rules) if readable else []
    return dict(zip(readable, results, strict=True)), causes


def _differences(recorded: Result, replayed: Result) -> list[str]:
    fields = ("status", "verdict", "correction", "specification", "calculated", "drift")
    before, after = recorded.predictions or {}, replayed.predictions or {}
    return [name for name in fields if getattr(recorded, name) != getattr(replayed, name)] + [
        target for target in before | after if not _alike(before.get(target), after.get(target))
    ]


def _alike(one: Any, other: Any) -> bool:
    return one is not None and type(one) is type(other) and one.is_close(other, ROUNDING)
