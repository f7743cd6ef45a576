"""Derives corrections from the scans and lab values in history. Nothing here is saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from app.errors import InvalidInputError
from app.history.alarms import get_alarm
from app.history.lab_checks import LabCheck, Window, latest_checks
from app.history.lab_values import lab_values_by_id, scans_of
from app.history.samples import group_samples
from app.history.scans import find_scans, recorded_instruments, records_by_id
from app.history.transfer_samples import get_transfer_samples
from app.models.model import Model
from app.prediction.correction import Correction, LeftOutSample, SpectralTransfer
from app.prediction.replay import as_measured
from app.prediction.rules import load_task_rules
from app.prediction.site import Site, find_target, version_of
from app.quality.corrections.slope_bias import (
    MIN_SAMPLES,
    LabEvidence,
    LabSample,
    adjust_to_lab,
    is_gain,
    pair_with_lab,
    too_few_samples,
)
from app.quality.corrections.transfer import MAX_SCANS, pair_up, rms, standardise
from app.quality.monitoring_settings import get_monitoring
from app.quality.restating import UnitChange, unit_changes
from app.spectra.spectrum import Spectrum
from app.text.names import check_text, listing, name_key, same_name

DEFAULT_LAB_SAMPLES = 20
MAX_LAB_SAMPLES = 200
MAX_SAMPLES_AT_ONE_TIME = 10_000


@dataclass(frozen=True)
class LabChoice:
    """Which of an instrument's lab values to use: the latest `samples` of each target.

    They are of scans measured from `since` on, or else since the last step in their errors. An
    `alarm` names the instrument, and leaves out what was measured before its onset.
    """

    instrument_id: str | None = None
    targets: Sequence[str] = ()
    since: datetime | None = None
    samples: int | None = None
    alarm: int | None = None


def no_correction(model: Model) -> Correction:
    return Correction(model_version=version_of(model), model_sha256=model.identity.sha256)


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
    if same_name(instrument_id, reference_id):
        raise InvalidInputError(
            "The instrument is its own reference.",
            "Give its scans from before and after as two files.",
            code="own_reference",
            field="reference_instrument_id",
        )
    if not (sample_ids or lot) or not all(sample_ids):
        raise InvalidInputError(
            "No transfer samples are named.",
            "Give their sample_ids, or their lot.",
            code="no_transfer_samples",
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
    latest: dict[str, list[str]] = {}
    with site.database.read() as connection:
        _check_has_scanned(connection, task, instrument_id)
        for name in sample_ids or [""]:
            found = find_scans(
                connection,
                task,
                instrument_id=instrument_id,
                sample_id=name or None,
                lot=lot,
                limit=4 * MAX_SCANS,
            )
            if not found:
                raise InvalidInputError(
                    "{instrument!r} has no scan of {name!r}.",
                    "Check how it is written.",
                    code="no_transfer_scan",
                    field="sample_ids" if name else "lot",
                    instrument=instrument_id,
                    name=name or lot,
                )
            for sample in group_samples(found):
                if sample.sample_id:
                    latest[name_key(sample.sample_id)] = [scan.id for scan in sample.scans]
        records = records_by_id(connection, [each for part in latest.values() for each in part])
    return list(as_measured(site, list(records.values())).values())


def _check_has_scanned(connection: Connection, task: str, instrument_id: str) -> None:
    if not find_scans(connection, task, instrument_id=instrument_id, limit=1):
        raise InvalidInputError(
            "No scan of {task} names the instrument {instrument!r}.",
            "Those that have scanned are: {instruments}.",
            code="instrument_has_no_scans",
            field="instrument_id",
            task=task,
            instrument=instrument_id,
            instruments=listing(recorded_instruments(connection, task)) or "-",
        )


def lab_window(connection: Connection, task: str, choice: LabChoice) -> tuple[str, Window]:
    """The instrument that the choice is about, and the window of its lab values."""
    instrument_id, since, samples = choice.instrument_id, choice.since, DEFAULT_LAB_SAMPLES
    if choice.alarm is not None:
        alarm = get_alarm(connection, choice.alarm)
        own = alarm.instrument_id or ""
        if alarm.task != task or not same_name(
            own, own if instrument_id is None else instrument_id
        ):
            raise InvalidInputError(
                "Alarm {alarm} is about the instrument {instrument!r} of {task}.",
                code="alarm_of_another_instrument",
                field="alarm",
                alarm=alarm.id,
                instrument=own,
                task=alarm.task,
            )
        instrument_id, since, samples = own, since or alarm.onset, MAX_LAB_SAMPLES
    if instrument_id is None:
        raise InvalidInputError(
            "Neither an alarm nor an instrument is named.",
            code="no_instrument_named",
            field="alarm",
        )
    check_text(instrument_id, "instrument_id")
    _check_has_scanned(connection, task, instrument_id)
    return instrument_id, Window(choice.samples or samples, instrument_id, since)


def latest_evidence(
    site: Site, model: Model, choice: LabChoice, window: Window, in_force: Correction
) -> LabEvidence:
    """The window's lab values beside their scans, run again on top of any paired transfer."""
    values = [target.name for target in model.manifest.value_targets]
    named = [find_target(model, name).name for name in choice.targets]
    if not values or set(named) - set(values):
        raise InvalidInputError(
            "Only a value has a slope and bias.",
            "Derive a transfer instead, or extend the calibration.",
            code="no_value_target",
        )
    with site.database.read() as connection:
        found = {
            name: _latest_ids(site, connection, model, name, window) for name in named or values
        }
    few = [name for name, ids in found.items() if len(ids) < MIN_SAMPLES]
    if few and (named or len(few) == len(found)):
        raise too_few_samples(few[0], len(found[few[0]]))
    ids = [each for name in found if name not in few for each in found[name]]
    paired = in_force.transfer if in_force.transfer_samples is not None else None
    start = no_correction(model).model_copy(update={"transfer": paired})
    samples = _lab_samples(site, model, window.instrument_id or "", ids, unit_changes(site, model))
    evidence = pair_with_lab(model, start, *samples, in_force=in_force, find_step=not choice.since)
    evidence.left_out.extend(
        LeftOutSample(target=name, cause="It has too few lab values.") for name in few
    )
    return evidence


def _latest_ids(
    site: Site, connection: Connection, model: Model, target: str, window: Window
) -> list[int]:
    """Whichever version scanned them. Samples of one time have no order, so all or none count."""
    task = model.identity.task
    monitoring = get_monitoring(connection, task)

    def newest_first(window: Window) -> list[LabCheck]:
        checks = [
            check
            for version in site.store.versions(task)
            for check in latest_checks(connection, task, version, target, window)
            if not monitoring.is_check_sample(check.sample_id)
        ]
        checks.sort(key=lambda check: check.measured_at)
        return list({check.lab_value_id: check for check in reversed(checks)}.values())

    found = newest_first(replace(window, limit=10 * window.limit))
    if len(found) > window.limit:
        since = found[window.limit - 1].measured_at
        found = newest_first(replace(window, limit=MAX_SAMPLES_AT_ONE_TIME, since=since))
    return [check.lab_value_id for check in found]


def _lab_samples(
    site: Site,
    model: Model,
    instrument_id: str,
    value_ids: Sequence[int],
    units: Mapping[str, UnitChange],
) -> tuple[list[Spectrum], list[LabSample]]:
    """The values' scans on this instrument, and the values in the model's own units."""
    with site.database.read() as connection:
        values = lab_values_by_id(connection, value_ids)
        linked = scans_of(connection, value_ids)
        records = records_by_id(connection, {each for ids in linked.values() for each in ids})
        rules = load_task_rules(connection, model.identity.task)
    own = [each for each in records.values() if same_name(each.instrument_id or "", instrument_id)]
    spectra = as_measured(site, own)
    rows = {record_id: row for row, record_id in enumerate(spectra)}
    known = {target.name for target in model.manifest.value_targets}
    samples = []
    for value in values:
        scans = [records[each] for each in linked.get(value.id, ()) if each in rows]
        if scans and value.target in known and not isinstance(value.value, str):
            number = units[value.target](value.value) if value.target in units else value.value
            # A product's own bias is added after the instrument's correction.
            number -= rules.bias(scans[0].product, model).get(value.target, 0.0)
            time = min(scan.measured_at or scan.received_at for scan in scans).timestamp()
            name = scans[0].result.sample_id or scans[0].id
            samples.append(
                LabSample(value.id, name, value.target, number, [rows[s.id] for s in scans], time)
            )
    if not samples:
        raise InvalidInputError(
            "{instrument!r} has no stored scans with lab values that {model} needs.",
            code="no_scans_with_lab_values",
            instrument=instrument_id,
            model=model.name,
        )
    return list(spectra.values()), samples


def with_gains(evidence: LabEvidence, in_force: Correction, *, together: bool) -> Correction:
    """The evidence's adjustments that cross-validate better than the instrument reads now.

    With `together`, they are all kept or all refused. Raises if none is left.
    """
    fitted = adjust_to_lab(evidence)
    errors, gains, harm = {}, set(), False
    for pairs in evidence.pairs:
        before = rms(pairs.now - pairs.lab)
        if set(pairs.value_ids) & set(in_force.lab_values):
            # The correction in force has seen these samples, so its error on them is too low.
            before = max(before, rms(pairs.uncorrected - pairs.lab))
        after = fitted.adjustments[pairs.target.name].after or 0.0
        errors[pairs.target.name] = (before, after)
        if is_gain(pairs.target, before, after):
            gains.add(pairs.target.name)
        harm |= is_gain(pairs.target, after, before)
    if together and (gains or evidence.rejected_now) and not harm:
        return fitted
    if together or not gains:
        name = max(errors, key=lambda name: errors[name][1] - errors[name][0])
        raise InvalidInputError(
            "Cross-validation shows no gain: the RMSEP of {target} is {before:.3g} now, and would "
            "be {after:.3g} with a slope and bias. Nothing was changed.",
            "Leave the instrument as it is, or extend the calibration with these samples.",
            code="adjustment_gains_nothing",
            target=name,
            before=errors[name][0],
            after=errors[name][1],
        )
    kept = replace(evidence, pairs=[each for each in evidence.pairs if each.target.name in gains])
    kept.left_out.extend(
        LeftOutSample(target=name, cause="Cross-validation shows no gain for it.")
        for name in errors
        if name not in gains
    )
    return adjust_to_lab(kept)


def refit(
    site: Site, model: Model, instrument_id: str, old: Correction, units: Mapping[str, UnitChange]
) -> Correction:
    """The correction that the same transfer samples and lab values give for another model."""

    def fit(instrument_id: str, transfer: SpectralTransfer | None) -> Correction:
        start = no_correction(model).model_copy(update={"transfer": transfer})
        samples = _lab_samples(site, model, instrument_id, old.lab_values, units)
        return adjust_to_lab(pair_with_lab(model, start, *samples))

    transfer, fitted = None, no_correction(model)
    if old.transfer_samples is not None:
        with site.database.read() as connection:
            scans = get_transfer_samples(connection, old.transfer_samples)
        transfer = standardise(model, pair_up(model, *scans))
    if old.borrows:
        fitted = fit(old.reference_instrument_id or "", None)
        if fitted.transfer:
            raise InvalidInputError(
                "{model} does not know the reference instrument.",
                code="reference_unknown",
                model=model.name,
            )
    elif old.lab_values:
        fitted = fit(instrument_id, transfer)
    sources = {"reference_instrument_id", "transfer_samples", "lab_values", "borrows"}
    return fitted.model_copy(
        update={**old.model_dump(include=sources), "transfer": fitted.transfer or transfer}
    )
