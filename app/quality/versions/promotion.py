"""A task's versions, and changing which of them serves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import JsonValue
from sqlalchemy import Connection

from app.errors import BrokenModelError, ConflictError
from app.history.audit import Author, advance_revision, record_change
from app.history.model_versions import record_hashes, record_serving, recorded_versions
from app.models.manifest import TrainedOn
from app.models.model import Model
from app.models.store import ModelStore, Pointer
from app.models.targets import Target
from app.prediction.catalogue import RecordedStore
from app.prediction.site import Site
from app.quality.corrections.decisions import (
    InstrumentSettings,
    instrument_settings,
    just_changed,
    save_correction,
    save_decision,
)
from app.quality.restating import UnitChange, check_restatable, restate, unit_changes
from app.quality.specifications import needed_targets, stored_specifications
from app.quality.versions.carry_over import (
    Carried,
    CarryOver,
    Choice,
    needing_refit,
    plan_carry_over,
)
from app.text.names import listing


@dataclass(frozen=True)
class VersionSummary:
    """If its manifest cannot be read or is not the one on record, `broken` says why."""

    version: str
    serving: bool
    broken: str | None = None
    sha256: str | None = None
    recipe: str | None = None
    trained_on: TrainedOn | None = None
    created_at: datetime | None = None
    fit_for_use: bool | None = None
    fitness: str | None = None
    samples: int | None = None
    targets: list[Target] | None = None


@dataclass(frozen=True)
class Versions:
    """Newest first. `previous` is the version that a rollback returns to.

    `problems` are the ways in which the store's folder disagrees with the history.
    """

    task: str
    serving: str
    previous: str | None
    versions: list[VersionSummary]
    problems: list[str]


@dataclass(frozen=True)
class Changeover:
    task: str
    serving: str
    replaced: str
    corrections: list[Carried]
    warnings: list[str]
    restated: list[UnitChange] = field(default_factory=list)


def list_versions(store: ModelStore, task: str) -> Versions:
    pointer = store.pointer(task)
    return Versions(
        task,
        serving=str(pointer.version),
        previous=str(pointer.previous[-1]) if pointer.previous else None,
        versions=[_summary(store, task, each, pointer) for each in store.versions(task)[::-1]],
        problems=store.problems(task) if isinstance(store, RecordedStore) else [],
    )


def promote(
    site: Site,
    author: Author,
    task: str,
    version: int,
    *,
    corrections: Choice | None = None,
    replacing: int | None = None,
    restating: Mapping[str, float] | None = None,
) -> Changeover:
    """Make `version` serve. The caller must say what becomes of any corrections, and by what
    factor limits and lab values are restated where a target's unit changes.
    """
    store = site.store
    store.reread()
    before = store.pointer(task)
    if before.version == version and store.pointer_problem(task):
        return _mend_pointer(site, author, task, before)
    step = _Step(task, "promote", before, store.promoted(task, version))
    return _change(site, author, step, corrections, replacing, restating)


def rollback(
    site: Site,
    author: Author,
    task: str,
    *,
    corrections: Choice | None = None,
    replacing: int | None = None,
    restating: Mapping[str, float] | None = None,
) -> Changeover:
    """Return to the version before. Decisions made since then stand, and are refitted for it.

    Where that fails, the instrument is `suspect` until it is corrected again.
    """
    site.store.reread()
    step = _Step(task, "rollback", site.store.pointer(task), site.store.rolled_back(task))
    return _change(site, author, step, corrections, replacing, restating)


@dataclass(frozen=True)
class _Step:
    task: str
    action: Literal["promote", "rollback"]
    before: Pointer
    after: Pointer


def _change(
    site: Site,
    author: Author,
    step: _Step,
    choice: Choice | None,
    replacing: int | None,
    factors: Mapping[str, float] | None,
) -> Changeover:
    """Refitting is slow, so it comes before the locks; under them its inputs are checked again."""
    store, task = site.store, step.task
    if replacing not in (None, step.before.version):
        raise _overtaken(task, step.before.version)
    try:
        model = store.load(task, step.after.version)
    except BrokenModelError as error:
        raise ConflictError(error.cause, error.fix, code=error.code, field="version") from error
    units = unit_changes(site, model, factors)
    with site.database.read() as connection:
        stored = instrument_settings(connection, task)
        for change in units.values():
            check_restatable(connection, task, change)
    plan = _plan(site, model, stored, choice, units, strict=step.action == "promote")

    with store.lock(task):
        moved = False
        try:
            with site.database.write() as connection:
                advance_revision(connection)
                if instrument_settings(connection, task) != stored:
                    _check_serving(connection, step)
                    raise just_changed(task)
                _record(connection, author, step, model, stored, plan, units)
                warnings = _warnings(connection, model)
                store.point(task, step.after)
                moved = True
        except BaseException:
            # Commands that have no database read the file, so it must not run ahead of the record.
            if moved:
                store.point(task, step.before)
            raise
    store.reread()
    return Changeover(
        *(task, str(step.after.version), str(step.before.version), plan.carried),
        warnings,
        [change for change in units.values() if change.factor],
    )


def _plan(
    site: Site,
    model: Model,
    stored: InstrumentSettings,
    choice: Choice | None,
    units: Mapping[str, UnitChange],
    *,
    strict: bool,
) -> CarryOver:
    """With `strict`, raise where the caller has not chosen, or a refit fails."""
    due = needing_refit(stored, model) if strict and choice != "drop" else []
    if due and choice is None:
        raise ConflictError(
            "The corrections for {instruments} belong to the serving model, not to {model}.",
            "Set corrections to refit or to drop.",
            code="corrections_undecided",
            field="corrections",
            instruments=listing(due, 10),
            model=model.name,
        )
    plan = plan_carry_over(site, model, stored, choice or "refit", units)
    for each in plan.carried:
        if each.outcome == "unknown" and each.instrument_id in due:
            raise ConflictError(
                "The correction for {instrument!r} cannot be refitted. {cause}",
                "Derive one for version {version} first, or drop the corrections.",
                code="refit_failed",
                field="corrections",
                instrument=each.instrument_id,
                cause=each.cause,
                version=model.identity.version,
            )
    return plan


def _check_serving(connection: Connection, step: _Step) -> None:
    record = recorded_versions(connection).get(step.task)
    if record and record.serving and Pointer(record.serving, record.previous) != step.before:
        raise _overtaken(step.task, record.serving)


def _record(
    connection: Connection,
    author: Author,
    step: _Step,
    model: Model,
    stored: InstrumentSettings,
    plan: CarryOver,
    units: Mapping[str, UnitChange],
) -> None:
    task, before, after = step.task, step.before.version, step.after.version
    _check_serving(connection, step)
    for change in units.values():
        restate(connection, author, task, change)
    for instrument_id, correction in plan.corrections.items():
        save_correction(connection, author, model, instrument_id, correction, stored)
    for decision in plan.decisions:
        save_decision(connection, author, task, decision)
    record_hashes(connection, task, {after: model.identity.sha256})
    record_serving(connection, task, after, step.after.previous)
    outcomes: JsonValue = {each.instrument_id: each.outcome for each in plan.carried}
    record_change(
        connection,
        author,
        f"model.{step.action}",
        task=task,
        subject=f"version {before} to version {after}",
        before={"version": before},
        after={"version": after, "sha256": model.identity.sha256, "corrections": outcomes},
    )


def _mend_pointer(site: Site, author: Author, task: str, serving: Pointer) -> Changeover:
    """Write the version on record into a pointer's file that names another."""
    with site.store.lock(task), site.database.write() as connection:
        advance_revision(connection)
        _check_serving(connection, _Step(task, "promote", serving, serving))
        subject = f"version {serving.version}"
        record_change(connection, author, "model.confirm", task=task, subject=subject)
        site.store.point(task, serving)
    return Changeover(task, str(serving.version), str(serving.version), [], [])


def _overtaken(task: str, serving: int) -> ConflictError:
    return ConflictError(
        "Someone has changed {task} meanwhile: version {version} is serving.",
        "Look at its versions again.",
        code="promotion_overtaken",
        task=task,
        version=serving,
    )


def _warnings(connection: Connection, model: Model) -> list[str]:
    task = model.identity.task
    specified = set(needed_targets(connection, task))
    manifest, warnings = model.manifest, []
    if manifest.trained_on == "simulated":
        warnings.append(f"{model.name} was trained on simulated spectra, so it passes nothing.")
    if unfit := ", ".join(each.name for each in manifest.targets if not manifest.is_fit(each)):
        warnings.append(
            f"{model.name} is not fit for use by its own validation for {unfit}, so it passes "
            "nothing that is specified by that."
        )
    if missing := ", ".join(sorted(specified - {target.name for target in manifest.targets})):
        warnings.append(
            f"{model.name} does not predict {missing}, which is specified, so it passes nothing."
        )
    if lapsed := [
        each.product or ""
        for each in stored_specifications(connection, task)
        if each.bias and each.bias_sha256 != model.identity.sha256
    ]:
        warnings.append(
            f"The bias of {listing(lapsed)} was set under another version, so those results are in "
            "review until it is set again."
        )
    return warnings


def _summary(store: ModelStore, task: str, version: int, pointer: Pointer) -> VersionSummary:
    known = (str(version), version == pointer.version)
    try:
        manifest = store.manifest(task, version)
    except BrokenModelError as error:
        return VersionSummary(*known, broken=error.cause)
    shown = {k: v for k, v in manifest if k in VersionSummary.__dataclass_fields__}
    return VersionSummary(*known, samples=manifest.data.samples, **shown)
