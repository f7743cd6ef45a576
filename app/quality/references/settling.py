"""What a person can do to a lab value: say whose it is, amend it, or withdraw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from app.errors import ConflictError, InvalidInputError, NotFoundError, excerpt
from app.history.audit import Author, record_change
from app.history.lab_values import (
    LabValue,
    get_lab_value,
    held_beside,
    lock_lab_values,
    owners,
    scans_of,
    unlink_scans,
    update_lab_values,
)
from app.history.scans import Scan, records_by_id, scans_by_id
from app.models.result import Status
from app.prediction.site import Site, find_target
from app.quality.monitoring.alarming import raise_lab_alarms
from app.quality.references.candidate_samples import Finder
from app.quality.references.entry import audited
from app.quality.references.matching import (
    Match,
    add_checks,
    match_values,
    matched,
    reopened,
    store_matches,
)
from app.quality.release.replicates import combine

MOST_CANDIDATES = 50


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


@dataclass(frozen=True)
class LabValueDetail:
    """With the records that it is matched to or, while it is not, the latest candidates."""

    reference: LabValue
    prediction_ids: list[str]
    candidates: list[CandidateSample]


def describe_lab_value(connection: Connection, value_id: int) -> LabValueDetail:
    value = get_lab_value(connection, value_id)
    samples = []
    if value.state in ("ambiguous", "repeat"):
        samples = Finder(connection).candidates(value.claim).samples[::-1][:MOST_CANDIDATES]
    taken = owners(connection, [scan.id for scans in samples for scan in scans])
    candidates = [_candidate(scans, value.target, taken) for scans in samples]
    return LabValueDetail(value, scans_of(connection, [value.id]).get(value.id, []), candidates)


def settle(
    site: Site, author: Author, value_id: int, record_ids: Sequence[str], *, exactly: bool = False
) -> LabValueDetail:
    """Match the value to a record and its replicates or, if `exactly`, to these records alone."""
    with site.database.read() as connection:
        before = _open_value(connection, value_id)
        _check_records(connection, before, record_ids)
        found = Finder(connection).around(before.task, record_ids[0])
        scans = scans_by_id(connection, set(record_ids)) if exactly else found.samples[0]
        match = matched(before, sorted(scans, key=lambda s: s.id), found.newest, record_ids[0])
        if exactly:
            match.value = match.value.changed(watch_until=None)
        add_checks(site, connection, [match])
    return _commit(site, author, "settle", before, match)


def amend(site: Site, author: Author, value_id: int, given: float | str) -> LabValueDetail:
    with site.database.read() as connection:
        before = _open_value(connection, value_id)
        records = records_by_id(connection, scans_of(connection, [value_id]).get(value_id, []))
        version = max((int(record.model.version) for record in records.values()), default=None)
        target = find_target(site.model(before.task, version), before.target)
        scans = sorted(scans_by_id(connection, records), key=lambda scan: scan.id)
        match = Match(before.changed(value=target.lab_value(given)), scans)
        add_checks(site, connection, [match])
    if before.state == "matched" and not scans:
        raise ConflictError("This value's records have been archived.", "Withdraw it instead.")
    return _commit(site, author, "amend", before, match)


def withdraw(site: Site, author: Author, value_id: int) -> LabValueDetail:
    """It stays listed, and counts for nothing. A value that it alone held up takes its place."""
    with site.database.read() as connection:
        before = _open_value(connection, value_id)
    gone = before.changed(state="withdrawn", note=None, anchor=None, watch_until=None)
    return _commit(site, author, "withdraw", before, Match(gone))


def _open_value(connection: Connection, value_id: int) -> LabValue:
    value = get_lab_value(connection, value_id)
    if value.state == "withdrawn":
        raise ConflictError(f"Lab value {value_id} has been withdrawn.", "Enter a new one.")
    return value


def _check_records(connection: Connection, value: LabValue, record_ids: Sequence[str]) -> None:
    records = records_by_id(connection, record_ids, with_spectra=False)
    for record_id in record_ids:
        if record_id not in records:
            raise NotFoundError(f"There is no record {excerpt(record_id)}.", field="prediction_id")
        if (task := records[record_id].model.task) != value.task:
            raise InvalidInputError(
                f"The record {record_id} is of {task}, but the value is for {value.task}.",
                field="prediction_id",
            )


def _commit(
    site: Site, author: Author, action: str, before: LabValue, match: Match
) -> LabValueDetail:
    with site.database.write() as connection:
        lock_lab_values(connection)
        was = describe_lab_value(connection, before.id)
        if was.reference.edits != before.edits:
            raise ConflictError(f"Lab value {before.id} has just changed.", "Look at it again.")
        taken = owners(connection, [scan.id for scan in match.scans])
        for (_, target), owner in taken.items():
            if target == before.target and owner != before.id:
                raise ConflictError(
                    f"That sample already has lab value {owner} for {target}.",
                    "Amend or withdraw that one, or settle each on its own scans.",
                )
        unlink_scans(connection, [before.id])
        store_matches(connection, [match])
        now = describe_lab_value(connection, before.id)
        freed = _held_up_by(connection, before) if action == "withdraw" else []
        update_lab_values(connection, [reopened(value) for value in freed])
        record_change(
            connection,
            author,
            f"lab_value.{action}",
            task=before.task,
            subject=str(before.id),
            before={**audited(was.reference), "prediction_ids": [*was.prediction_ids]},
            after={**audited(now.reference), "prediction_ids": [*now.prediction_ids]},
        )
    match_values(site, [value.id for value in freed])
    for version in {check.version for check in match.checks}:
        raise_lab_alarms(site, before.task, version, before.target)
    return now


def _held_up_by(connection: Connection, withdrawn: LabValue) -> list[LabValue]:
    """Nothing if there is still a choice to make."""
    held = held_beside(connection, withdrawn)
    return held if len({value.value for value in held}) == 1 else []


def _candidate(
    scans: list[Scan], target: str, taken: dict[tuple[str, str], int]
) -> CandidateSample:
    result = combine([scan.result for scan in scans])
    prediction = (result.predictions or {}).get(target)
    return CandidateSample(
        prediction_ids=[scan.id for scan in scans],
        sample_id=scans[0].sample_id,
        lot=scans[0].lot,
        instrument_ids=sorted({scan.instrument_id for scan in scans if scan.instrument_id}),
        measured_at=scans[0].measured_at,
        status=result.status,
        predicted=prediction.estimate if prediction else None,
        taken_by=next((taken[s.id, target] for s in scans if (s.id, target) in taken), None),
    )
