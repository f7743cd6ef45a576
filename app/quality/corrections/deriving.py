"""Derives corrections from the scans and lab values in history. Nothing here is saved."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from app.errors import InvalidInputError, excerpt
from app.history.lab_checks import Window, latest_checks
from app.history.lab_values import lab_values_by_id, scans_of
from app.history.scans import find_scans, records_by_id
from app.history.transfer_samples import get_transfer_samples
from app.models.model import Model
from app.prediction.correction import Correction, SpectralTransfer
from app.prediction.replay import as_measured
from app.prediction.rules import Versioned
from app.prediction.site import Site, find_target, version_of
from app.quality.corrections.slope_bias import (
    MIN_SAMPLES,
    LabSample,
    adjust_to_lab,
    too_few_samples,
)
from app.quality.corrections.transfer import MAX_SCANS, pair_up, standardise
from app.quality.monitoring_settings import get_monitoring
from app.quality.release.replicates import group_replicates
from app.spectra.spectrum import Spectrum
from app.text.names import check_text


def no_correction(model: Model) -> Correction:
    return Correction(model_version=version_of(model), model_sha256=model.identity.sha256)


def fit_to_lab(
    site: Site,
    model: Model,
    instrument_id: str,
    value_ids: Sequence[int],
    transfer: SpectralTransfer | None,
    *,
    find_step: bool = False,
) -> Correction:
    """Adjustments for the values' targets, from their scans on this instrument, run again."""
    with site.database.read() as connection:
        values = lab_values_by_id(connection, value_ids)
        linked = scans_of(connection, value_ids)
        records = records_by_id(connection, {each for ids in linked.values() for each in ids})
    own = [each for each in records.values() if (each.instrument_id or "") == instrument_id]
    own.sort(key=lambda each: (each.measured_at or each.received_at, each.id))
    spectra = as_measured(site, own)
    rows = {record_id: row for row, record_id in enumerate(spectra)}
    known = {target.name for target in model.manifest.value_targets}
    samples = [
        LabSample(value.id, value.target, value.value, scans)
        for value in values
        if value.target in known and not isinstance(value.value, str)
        if (scans := [rows[each] for each in linked.get(value.id, ()) if each in rows])
    ]
    if not samples:
        raise InvalidInputError(
            f"{excerpt(instrument_id)} has no stored scans with lab values that {model.name} needs."
        )
    samples.sort(key=lambda sample: min(sample.rows))
    start = no_correction(model).model_copy(update={"transfer": transfer})
    return adjust_to_lab(model, start, list(spectra.values()), samples, find_step=find_step)


def refit(site: Site, model: Model, instrument_id: str, old: Versioned[Correction]) -> Correction:
    """The correction that the same transfer samples and lab values give for another model."""
    was, transfer, adjustments = old.rule, None, {}
    if was.transfer_samples is not None:
        with site.database.read() as connection:
            scans = get_transfer_samples(connection, was.transfer_samples)
        transfer = standardise(model, pair_up(model, *scans))
    if was.borrows:
        reference = fit_to_lab(site, model, was.reference_instrument_id or "", was.lab_values, None)
        if reference.transfer:
            raise InvalidInputError(f"{model.name} does not know the reference instrument.")
        adjustments = reference.adjustments
    elif was.lab_values:
        fitted = fit_to_lab(site, model, instrument_id, was.lab_values, transfer)
        transfer, adjustments = fitted.transfer, fitted.adjustments
    changes = {"transfer": transfer, "adjustments": adjustments, "origin": origin_of(old)}
    return was.model_copy(update=no_correction(model).model_dump(exclude_unset=True) | changes)


def origin_of(correction: Versioned[Correction]) -> int:
    return correction.rule.origin or correction.version


def recorded_pairs(
    site: Site,
    task: str,
    reference_id: str,
    instrument_id: str,
    sample_ids: Sequence[str],
    lot: str | None,
) -> tuple[list[Spectrum], list[Spectrum]]:
    """Each instrument's scans of these samples, or of the lot's, from their latest occasion."""
    site.store.versions(task)
    if instrument_id == reference_id:
        raise InvalidInputError(
            "The instrument is its own reference.",
            "Give its scans from before and after as two files.",
            field="reference_instrument_id",
        )
    if not (sample_ids or lot) or not all(sample_ids):
        raise InvalidInputError(
            "No transfer samples are named.", "Give their sample_ids, or their lot."
        )
    for text in (reference_id, instrument_id, lot or "", *sample_ids):
        check_text(text, "A name")
    return (
        _recorded_scans(site, task, reference_id, sample_ids, lot),
        _recorded_scans(site, task, instrument_id, sample_ids, lot),
    )


def _recorded_scans(
    site: Site, task: str, instrument_id: str, sample_ids: Sequence[str], lot: str | None
) -> list[Spectrum]:
    ids: dict[str | None, list[str]] = {}
    with site.database.read() as connection:
        for name in sample_ids or [""]:
            found = find_scans(
                connection,
                task,
                instrument_id=instrument_id or None,
                sample_id=name or None,
                lot=lot,
                limit=4 * MAX_SCANS,
            )
            own = [scan for scan in found if (scan.instrument_id or "") == instrument_id]
            if name and not own:
                raise InvalidInputError(
                    f"{excerpt(instrument_id)} has no scan of {excerpt(name)}.", field="sample_ids"
                )
            for sample in group_replicates(own):
                ids[sample[0].sample_id] = [scan.id for scan in sample]
        ids.pop(None, None)
        records = records_by_id(connection, [each for part in ids.values() for each in part])
    return list(as_measured(site, list(records.values())).values())


def latest_lab_values(
    site: Site, connection: Connection, model: Model, targets: Sequence[str], window: Window
) -> dict[str, list[int]]:
    """By target, whichever version scanned them. Unless named, one with too few is passed over."""
    task = model.identity.task
    names = [target.name for target in model.manifest.value_targets]
    named = [find_target(model, name).name for name in targets]
    if not names or set(named) - set(names):
        raise InvalidInputError("A class has no slope or bias.", "Derive a transfer instead.")
    monitoring = get_monitoring(connection, task)
    wider = replace(window, limit=10 * window.limit)
    found = {}
    for name in named or names:
        checks = [
            check
            for version in site.store.versions(task)
            for check in latest_checks(connection, task, version, name, wider)
            if not monitoring.is_check_sample(check.sample_id)
        ]
        checks.sort(key=lambda check: (check.measured_at, check.record_id), reverse=True)
        found[name] = list(dict.fromkeys(check.lab_value_id for check in checks))[: window.limit]
    enough = {name: ids for name, ids in found.items() if len(ids) >= MIN_SAMPLES}
    if not enough or (named and len(enough) < len(found)):
        name = next(name for name in found if name not in enough)
        raise too_few_samples(name, len(found[name]))
    return enough
