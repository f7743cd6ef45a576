"""Puts a new correction in force: a transfer, a slope and bias, or the word that none is needed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from app.errors import ConflictError, InvalidInputError, excerpt
from app.history.audit import Author
from app.history.lab_checks import Window, latest_checks
from app.history.lab_values import lab_values_by_id
from app.history.scans import find_scans, records_by_id
from app.history.transfer_samples import insert_transfer_samples
from app.models.model import Model
from app.prediction.replay import as_measured, stated
from app.prediction.site import Site, find_target, value_targets, version_of
from app.quality.corrections.decisions import (
    Corrections,
    corrections_of,
    hold_serving,
    list_corrections,
    save_corrections,
)
from app.quality.corrections.deriving import fit_to_lab, no_correction
from app.quality.corrections.pairs import MAX_SCANS, in_common, pair_up
from app.quality.corrections.slope_bias import MIN_SAMPLES, too_few_samples
from app.quality.corrections.standardisation import standardise
from app.quality.release.replicates import group_replicates
from app.quality.task_settings import get_monitoring
from app.spectra.spectrum import Spectrum
from app.text.names import check_text

DEFAULT_LAB_SAMPLES = 20


def register(
    site: Site, author: Author, task: str, instrument_id: str, version: int | None = None
) -> Corrections:
    """Say that the model suits this instrument as it is. This replaces any correction."""
    model = site.model(task, version)
    with site.database.write() as connection:
        hold_serving(site, connection, model, version)
        save_corrections(connection, author, model, {instrument_id: no_correction(model)})
    return list_corrections(site, model)


def add_transfer(
    site: Site,
    author: Author,
    task: str,
    scans: tuple[Sequence[Spectrum], Sequence[Spectrum]],
    *,
    instrument_id: str,
    reference_id: str,
    version: int | None = None,
) -> Corrections:
    """`scans` are the reference instrument's, then the other's. The reference becomes known too.

    An instrument can be its own reference, with scans from before and after a repair.
    """
    model = site.model(task, version)
    transfer = standardise(model, pair_up(model, *scans))
    kept = ([stated(scan, model) for scan in side] for side in in_common(*scans))
    with site.database.write() as connection:
        hold_serving(site, connection, model, version)
        known = corrections_of(connection, task, version_of(model))
        other = known.get(reference_id) if reference_id != instrument_id else None
        reference = other.rule if other else no_correction(model)
        if reference.transfer:
            raise ConflictError(
                f"{excerpt(reference_id)} has a transfer itself.",
                "Use the instrument that the model was trained on as the reference.",
            )
        # Made like the reference, the instrument shares its bias against the lab.
        correction = reference.model_copy(
            update={
                "transfer": transfer,
                "transfer_samples": insert_transfer_samples(connection, *kept),
                "reference_instrument_id": reference_id,
                "borrows": bool(reference.adjustments),
                "origin": None,
            }
        )
        unknown = {} if other else {reference_id: reference}
        save_corrections(connection, author, model, {**unknown, instrument_id: correction})
    return list_corrections(site, model)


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


def add_adjustment(
    site: Site,
    author: Author,
    task: str,
    instrument_id: str,
    *,
    targets: Sequence[str] = (),
    since: datetime | None = None,
    samples: int = DEFAULT_LAB_SAMPLES,
    version: int | None = None,
) -> Corrections:
    """From the instrument's latest lab values, on top of any transfer. Other targets stay."""
    model = site.model(task, version)
    check_text(instrument_id, "instrument_id")
    window = Window(samples, instrument_id, since)
    with site.database.read() as connection:
        before = corrections_of(connection, task, version_of(model)).get(instrument_id)
        chosen = _lab_value_ids(site, connection, model, targets, window)
    was = before.rule if before else no_correction(model)
    ids = [each for found in chosen.values() for each in found]
    paired = was.transfer if was.transfer_samples is not None else None
    fitted = fit_to_lab(site, model, instrument_id, ids, paired, find_step=since is None)
    if (
        was.borrows or was.transfer is not paired
    ) and was.adjustments.keys() - fitted.adjustments.keys():
        raise InvalidInputError(
            "This instrument's adjustments can only be replaced together.",
            f"Give it lab values for each of: {', '.join(was.adjustments)}.",
        )
    with site.database.write() as connection:
        hold_serving(site, connection, model, version)
        now = corrections_of(connection, task, version_of(model)).get(instrument_id)
        if (now and now.version) != (before and before.version):
            raise ConflictError("This instrument's correction has just changed.", "Try again.")
        earlier = lab_values_by_id(connection, was.lab_values)
        kept = [each.id for each in earlier if each.target not in fitted.adjustments]
        changes = {
            "transfer": fitted.transfer,
            "adjustments": was.adjustments | fitted.adjustments,
            "lab_values": sorted(fitted.lab_values + kept),
            "borrows": False,
            "origin": None,
        }
        save_corrections(connection, author, model, {instrument_id: was.model_copy(update=changes)})
    return list_corrections(site, model)


def _lab_value_ids(
    site: Site, connection: Connection, model: Model, targets: Sequence[str], window: Window
) -> dict[str, list[int]]:
    """By target, whichever version scanned them. Unless named, one with too few is passed over."""
    task = model.identity.task
    names = [target.name for target in value_targets(model.manifest)]
    named = [find_target(model, name).name for name in targets]
    if not names or set(named) - set(names):
        raise InvalidInputError("A class has no slope or bias.", "Derive a transfer instead.")
    check_names = get_monitoring(connection, task).check_names
    wider = replace(window, limit=10 * window.limit)
    found = {}
    for name in named or names:
        checks = [
            check
            for version in site.store.versions(task)
            for check in latest_checks(connection, task, version, name, wider)
            if check.sample_id not in check_names
        ]
        checks.sort(key=lambda check: (check.measured_at, check.record_id), reverse=True)
        found[name] = list(dict.fromkeys(check.lab_value_id for check in checks))[: window.limit]
    enough = {name: ids for name, ids in found.items() if len(ids) >= MIN_SAMPLES}
    if not enough or (named and len(enough) < len(found)):
        name = next(name for name in found if name not in enough)
        raise too_few_samples(name, len(found[name]))
    return enough
