"""What a person can see of a lab value and do to it: settle, confirm, amend, withdraw, restore."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches

from sqlalchemy import Connection

from app.errors import ConflictError, InvalidInputError
from app.history.audit import Author, record_change
from app.history.lab_checks import checks_of
from app.history.lab_values import (
    LAST_CHARACTER,
    LabValue,
    get_lab_value,
    lab_values_of,
    lock_lab_values,
    scans_of,
    update_lab_values,
    values_about,
)
from app.history.scans import find_scans, records_by_id, sample_keys_between
from app.models.result import Status
from app.models.targets import Target
from app.prediction.site import Site
from app.quality.monitoring.chart_alarms import judge_due_charts
from app.quality.references.candidate_samples import ALWAYS, MOST_NAMES, Finder, Scans
from app.quality.references.entry import audited
from app.quality.references.lab_input import NamedRecords, lab_target, why_impossible
from app.quality.references.matching import match_values
from app.quality.release.replicates import combine_scans
from app.text.names import name_key

CANDIDATES_A_PAGE = 50
NEAR_NAMES = 5


@dataclass(frozen=True)
class CandidateSample:
    """A sample that the value could belong to. `taken_by` is the lab value that it has."""

    prediction_ids: list[str]
    sample_id: str | None
    lot: str | None
    instrument_ids: list[str]
    measured_at: datetime
    status: Status
    predicted: float | str | None
    taken_by: int | None
    taken_value: float | str | None


@dataclass(frozen=True)
class LabValueDetail:
    """A lab value with the records that it is matched to, and other samples that it could be for.

    `rivals` are the other values for the same target of its sample. `next` is the `cursor` of the
    following page of candidates.
    """

    reference: LabValue
    prediction_ids: list[str]
    candidates: list[CandidateSample]
    rivals: list[LabValue] = field(default_factory=list)
    next: str | None = None


def describe_lab_value(
    connection: Connection,
    value_id: int,
    *,
    search: str | None = None,
    cursor: int = 0,
    limit: int = CANDIDATES_A_PAGE,
) -> LabValueDetail:
    """With `search`, the candidates are the samples whose names start with it."""
    value = get_lab_value(connection, value_id)
    linked = scans_of(connection, [value_id], matched=False).get(value_id, [])
    own = linked if value.state == "matched" else []
    found = (
        [] if value.state == "withdrawn" else _offer(connection, value, search, cursor + limit + 2)
    )
    found = [scans for scans in found if sorted(scan.id for scan in scans) != own]
    page = found[cursor : cursor + limit]
    taken = lab_values_of(connection, [scan.id for scans in page for scan in scans])
    others = {each.id: each for some in values_about(connection, linked).values() for each in some}
    return LabValueDetail(
        value,
        own,
        [_candidate(connection, scans, value.target, taken) for scans in page],
        rivals=[
            each
            for _, each in sorted(others.items())
            if each.id != value_id and each.target == value.target and each.state != "withdrawn"
        ],
        next=str(cursor + limit) if len(found) > cursor + limit else None,
    )


def settle(
    site: Site, author: Author, value_id: int, record_ids: Sequence[str], *, exactly: bool = False
) -> LabValueDetail:
    """Match the value to a record and its replicates or, if `exactly`, to these records alone."""
    named = NamedRecords(site, record_ids)
    records = [named[each] for each in record_ids]

    def edit(connection: Connection, value: LabValue) -> LabValue:
        for record in records:
            if record.model.task != value.task:
                raise InvalidInputError(
                    "The record {id} is of {own}, but the value is for {task}.",
                    code="record_of_another_task",
                    field="prediction_id",
                    id=record.id,
                    own=record.model.task,
                    task=value.task,
                )
            if record.void:
                raise ConflictError(
                    "The record {id} has been voided.",
                    "Choose another scan.",
                    code="settling_on_voided_scan",
                    field="prediction_id",
                    id=record.id,
                )
        settled = value.changed(chosen=list(dict.fromkeys(r.id for r in records)), exactly=exactly)
        _check_free(connection, settled)
        return settled

    return _change(site, author, "settle", value_id, edit)


def amend(site: Site, author: Author, value_id: int, given: float | str) -> LabValueDetail:
    """Replace the value. The audit trail keeps the old one, and sending that again does nothing."""
    target = _target_of(site, value_id)

    def edit(connection: Connection, value: LabValue) -> LabValue:
        linked = scans_of(connection, [value_id]).get(value_id)
        if linked and not records_by_id(connection, linked, with_spectra=False):
            raise ConflictError(
                "This value's records have been archived.",
                "Withdraw it instead.",
                code="amending_archived_value",
            )
        return _doubted_if_impossible(value.changed(value=target.lab_value(given)), target)

    return _change(site, author, "amend", value_id, edit)


def confirm(site: Site, author: Author, value_id: int) -> LabValueDetail:
    """Let a value count that was held as impossible."""

    def edit(connection: Connection, value: LabValue) -> LabValue:
        if value.state != "held":
            raise ConflictError(
                "Lab value {id} is not held for confirmation.", code="value_not_held", id=value_id
            )
        return value.changed(state="unmatched")

    return _change(site, author, "confirm", value_id, edit)


def withdraw(site: Site, author: Author, value_id: int) -> LabValueDetail:
    """It stays listed, and counts for nothing. A rival that it held up takes its place."""

    def edit(connection: Connection, value: LabValue) -> LabValue:
        return value.changed(state="withdrawn", note=None)

    return _change(site, author, "withdraw", value_id, edit)


def restore(site: Site, author: Author, value_id: int) -> LabValueDetail:
    """Undo a withdrawal."""
    target = _target_of(site, value_id)
    return _change(
        site, author, "restore", value_id, lambda _, value: _doubted_if_impossible(value, target)
    )


def _change(
    site: Site,
    author: Author,
    action: str,
    value_id: int,
    edit: Callable[[Connection, LabValue], LabValue],
) -> LabValueDetail:
    with site.database.write() as connection:
        lock_lab_values(connection)
        before = describe_lab_value(connection, value_id, limit=0)
        _check_withdrawal(before.reference, restoring=action == "restore")
        edited = edit(connection, before.reference)
        update_lab_values(connection, [edited])
        match_values(site, connection, [edited], edited=True)
        after = describe_lab_value(connection, value_id)
        record_change(
            connection,
            author,
            f"lab_value.{action}",
            task=edited.task,
            subject=str(value_id),
            before={**audited(before.reference), "prediction_ids": [*before.prediction_ids]},
            after={**audited(after.reference), "prediction_ids": [*after.prediction_ids]},
        )
    judge_due_charts(site)
    return after


def _check_withdrawal(value: LabValue, *, restoring: bool) -> None:
    if restoring and value.state != "withdrawn":
        raise ConflictError(
            "Lab value {id} has not been withdrawn.", code="value_not_withdrawn", id=value.id
        )
    if not restoring and value.state == "withdrawn":
        raise ConflictError(
            "Lab value {id} has been withdrawn.",
            "Restore it, or enter a new one.",
            code="value_withdrawn",
            id=value.id,
        )


def _check_free(connection: Connection, value: LabValue) -> None:
    """Raise if the sample that `value` is being settled on has a value that counts."""
    scans = Finder(connection, [value])(value).scans
    for values in lab_values_of(connection, [scan.id for scan in scans]).values():
        for other in values:
            # One that only repeats this value gives way to it.
            is_twin = other.value == value.value and value.state == "repeat"
            if other.target == value.target and other.id != value.id and not is_twin:
                raise ConflictError(
                    "That sample already has lab value {id} for {target}, which is {value}.",
                    "Amend, move or withdraw that one, or settle each on its own scans.",
                    code="sample_has_lab_value",
                    id=other.id,
                    target=value.target,
                    value=other.value,
                )


def _target_of(site: Site, value_id: int) -> Target:
    with site.database.read() as connection:
        value = get_lab_value(connection, value_id)
        version = max((check.version for check in checks_of(connection, [value_id])), default=None)
    return lab_target(site, value.task, value.target, version)


def _doubted_if_impossible(value: LabValue, target: Target) -> LabValue:
    doubt = why_impossible(target, value.value)
    return value.changed(state="held" if doubt else "unmatched", note=doubt)


def _offer(connection: Connection, value: LabValue, search: str | None, limit: int) -> list[Scans]:
    """The samples that fit the value or, failing those, that have its name or a name like it."""
    find, task = Finder(connection, [value]), value.task

    def names_from(start: str) -> list[str]:
        stop = start + LAST_CHARACTER
        return sample_keys_between(connection, task, start, stop, limit=MOST_NAMES)

    if start := name_key(search or ""):
        return find.samples(task, [[name] for name in names_from(start)], None, ALWAYS, limit)
    if value.state != "matched" and (fitting := find(value, limit).samples):
        return fitting
    if (namesakes := find.namesakes(value, limit)) or not (key := name_key(value.sample_id or "")):
        return namesakes
    # A slip in the name leaves it among the task's latest, or beside its own in the index.
    latest = find_scans(connection, task, limit=5 * MOST_NAMES)
    known = {*names_from(key[:-1]), *(name_key(scan.sample_id or "") for scan in latest)}
    near = get_close_matches(key, known, NEAR_NAMES)
    return [scans for name in near for scans in find.samples(task, [[name]], None, ALWAYS, 1)[:1]]


def _candidate(
    connection: Connection, scans: Scans, target: str, taken: dict[str, list[LabValue]]
) -> CandidateSample:
    result = combine_scans(connection, [s for s in scans if s.version == scans[-1].version])
    prediction = (result.predictions or {}).get(target)
    holder = next((v for s in scans for v in taken.get(s.id, ()) if v.target == target), None)
    return CandidateSample(
        prediction_ids=[scan.id for scan in scans],
        sample_id=scans[0].sample_id,
        lot=scans[0].lot,
        instrument_ids=sorted({scan.instrument_id for scan in scans if scan.instrument_id}),
        measured_at=scans[0].measured_at,
        status=result.status,
        predicted=prediction.estimate if prediction else None,
        taken_by=holder.id if holder else None,
        taken_value=holder.value if holder else None,
    )
