"""A task's versions, and changing which of them serves."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pydantic import JsonValue

from app.errors import BrokenModelError, ConflictError, excerpt
from app.history.audit import Author, advance_revision, record_change
from app.models.manifest import TrainedOn
from app.models.model import Model
from app.models.store import ModelStore, Pointer
from app.models.targets import Target
from app.prediction.site import Site
from app.quality.corrections.decisions import ByInstrument, corrections_of, save_corrections
from app.quality.task_settings import get_specification
from app.quality.versions.carry_over import (
    Carried,
    CarryOver,
    Choice,
    needing_refit,
    plan_corrections,
)


@dataclass(frozen=True)
class VersionSummary:
    """If its manifest cannot be read, `broken` says why and the rest is null."""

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
    """Newest first. `previous` is the version that a rollback returns to."""

    task: str
    serving: str
    previous: str | None
    versions: list[VersionSummary]


@dataclass(frozen=True)
class Changeover:
    task: str
    serving: str
    replaced: str
    corrections: list[Carried]
    warnings: list[str]


def list_versions(store: ModelStore, task: str) -> Versions:
    pointer = store.pointer(task)
    return Versions(
        task,
        serving=str(pointer.version),
        previous=str(pointer.previous[-1]) if pointer.previous else None,
        versions=[_summary(store, task, each, pointer) for each in store.versions(task)[::-1]],
    )


def promote(
    site: Site,
    author: Author,
    task: str,
    version: int,
    *,
    corrections: Choice | None = None,
    replacing: int | None = None,
) -> Changeover:
    """Corrections belong to one model, so the caller must say what becomes of any."""

    def plan(model: Model, outgoing: ByInstrument, incoming: ByInstrument) -> CarryOver:
        due = needing_refit(outgoing, incoming)
        if due and corrections is None:
            raise ConflictError(
                f"The corrections for {', '.join(map(excerpt, due[:10]))} belong to the serving "
                f"model, not to {model.name}.",
                "Set corrections to refit or to drop.",
                field="corrections",
            )
        planned = plan_corrections(site, model, outgoing, incoming, corrections or "refit")
        for each in planned.carried:
            if each.outcome == "unknown" and each.instrument_id in due:
                raise ConflictError(
                    f"The correction for {excerpt(each.instrument_id)} cannot be refitted. "
                    f"{each.cause}",
                    f"Derive one for version {version} first, or drop the corrections.",
                    field="corrections",
                )
        return planned

    def pointer() -> Pointer:
        return site.store.promoted(task, version)

    return _change(site, author, task, "promote", pointer, plan, replacing)


def rollback(
    site: Site,
    author: Author,
    task: str,
    *,
    corrections: Choice | None = None,
    replacing: int | None = None,
) -> Changeover:
    """It waits for no decision: the earlier version gets its corrections back, and newer ones are
    refitted for it. Where that fails, the instrument is `suspect` until it is corrected again.
    """

    def plan(model: Model, outgoing: ByInstrument, incoming: ByInstrument) -> CarryOver:
        return plan_corrections(site, model, outgoing, incoming, corrections or "refit")

    def pointer() -> Pointer:
        return site.store.rolled_back(task)

    return _change(site, author, task, "rollback", pointer, plan, replacing)


def _change(
    site: Site,
    author: Author,
    task: str,
    action: str,
    next_pointer: Callable[[], Pointer],
    make_plan: Callable[[Model, ByInstrument, ByInstrument], CarryOver],
    replacing: int | None,
) -> Changeover:
    """Refitting is slow, so it comes before the locks; under them its inputs are checked again."""
    store = site.store
    before, after = store.pointer(task), next_pointer()
    if replacing not in (None, before.version):
        raise _overtaken(task, before)
    try:
        model = store.load(task, after.version)
    except BrokenModelError as error:
        raise ConflictError(error.cause, error.fix, field="version") from error
    versions = (before.version, after.version)
    with site.database.read() as connection:
        grounds = [corrections_of(connection, task, each) for each in versions]
        specification = get_specification(connection, task).specification
    plan = make_plan(model, *grounds)
    outcomes: JsonValue = {each.instrument_id: each.outcome for each in plan.carried}

    with store.lock(task):
        if (now := store.pointer(task)) != before:
            raise _overtaken(task, now)
        try:
            with site.database.write() as connection:
                advance_revision(connection)
                current = [corrections_of(connection, task, each) for each in versions]
                if _numbers(current) != _numbers(grounds):
                    raise ConflictError(f"A correction of {task} has just changed.", "Try again.")
                save_corrections(connection, author, model, plan.changes)
                record_change(
                    connection,
                    author,
                    f"model.{action}",
                    task=task,
                    subject=f"version {after.version}",
                    before={"version": before.version},
                    after={
                        "version": after.version,
                        "sha256": model.identity.sha256,
                        "corrections": outcomes,
                    },
                )
                store.point(task, after)
        except BaseException:
            # A change that the audit trail lacks must not stand.
            if store.pointer(task) != before:
                store.point(task, before)
            raise
    warnings = _warnings(model, specification.targets if specification else [])
    return Changeover(task, str(after.version), str(before.version), plan.carried, warnings)


def _numbers(corrections: list[ByInstrument]) -> set[int]:
    return {each.version for by_instrument in corrections for each in by_instrument.values()}


def _overtaken(task: str, now: Pointer) -> ConflictError:
    return ConflictError(
        f"Someone has changed {task} meanwhile: version {now.version} is serving.",
        "Look at its versions again.",
    )


def _warnings(model: Model, specified: list[str]) -> list[str]:
    manifest = model.manifest
    missing = set(specified) - {target.name for target in manifest.targets}
    causes = {
        "was trained on simulated spectra": manifest.trained_on == "simulated",
        "is not fit for use by its own validation": not manifest.fit_for_use,
        f"does not predict {', '.join(sorted(missing))}, which is specified": bool(missing),
    }
    return [f"{model.name} {cause}, so it passes nothing." for cause, so in causes.items() if so]


def _summary(store: ModelStore, task: str, version: int, pointer: Pointer) -> VersionSummary:
    known = (str(version), version == pointer.version)
    try:
        manifest = store.manifest(task, version)
    except BrokenModelError as error:
        return VersionSummary(*known, broken=error.cause)
    shown = {k: v for k, v in manifest if k in VersionSummary.__dataclass_fields__}
    return VersionSummary(*known, samples=manifest.data.samples, **shown)
