"""Matches lab values to samples.

A value is due when it is entered or edited, and when a scan that could concern it arrives or is
voided. Due values are decided afresh, together with every other value that is about the same
scans, so the outcome is the same in whatever order things arrived.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection

from app.history.due_charts import LATEST
from app.history.grouping import window_of
from app.history.lab_checks import checks_of, replace_checks
from app.history.lab_values import (
    LabValue,
    due_values,
    link_scans,
    lock_lab_values,
    mark_values_due,
    scans_of,
    update_lab_values,
    values_about,
)
from app.history.lots import reconsider_lots
from app.history.samples import ScanChange
from app.history.scans import records_by_id
from app.prediction.site import Site
from app.quality.references.candidate_samples import DAY, WATCH, Candidates, Certainty, Finder
from app.quality.references.checking import Checker
from app.text.sample_names import lab_keys

VALUES_A_TRANSACTION = 200


@dataclass
class _Case:
    """A lab value as it is stored, with its records; and as it is to become, with its sample."""

    stored: LabValue
    linked: list[str]
    found: Candidates
    value: LabValue

    @cached_property
    def record_ids(self) -> list[str]:
        return sorted(scan.id for scan in self.found.scans)


def note_scan_changes(connection: Connection, changes: Sequence[ScanChange]) -> None:
    """Mark the values that these new or voided scans could concern."""
    names: dict[tuple[str, str], datetime] = {}
    streams: dict[tuple[str, str], datetime] = {}
    for change in sorted(changes, key=lambda each: each.scanned_at, reverse=True):
        for key in lab_keys(change.sample_key) if change.sample_key else ():
            names[change.task, key] = change.scanned_at
        if change.stream_key:
            streams[change.task, change.stream_key] = change.scanned_at
    mark_values_due(connection, names, streams, [change.record_id for change in changes])


def match_due(site: Site) -> None:
    """Decide every due value, in short transactions so that predictions go on being stored."""
    while True:
        with site.database.write() as connection:
            lock_lab_values(connection)
            values = due_values(connection, VALUES_A_TRANSACTION)
            match_values(site, connection, values)
        if len(values) < VALUES_A_TRANSACTION:
            return


def match_values(
    site: Site, connection: Connection, values: Sequence[LabValue], *, edited: bool = False
) -> None:
    """Decide these values and their rivals. Call it under the lab values' lock."""
    cases = _gather(connection, values)
    _decide(cases)
    forced = {value.id for value in values} if edited else set()
    changed = [
        case
        for case in cases
        if case.value.id in forced
        or case.linked != case.record_ids
        or (case.value.state, case.value.anchor) != (case.stored.state, case.stored.anchor)
        or case.stored.watch_until is None
    ]
    counting = [case for case in changed if case.value.state == "matched"]
    records = records_by_id(connection, {each for case in counting for each in case.record_ids})
    check = Checker(site, connection)
    checks = [each for case in counting for each in check(case.value, case.found.scans, records)]
    update_lab_values(connection, [case.value for case in cases if case.value != case.stored])
    link_scans(connection, {case.value.id: case.record_ids for case in changed})
    replace_checks(connection, [case.value.id for case in changed], checks)
    for task in {case.value.task for case in changed}:
        own = [case for case in changed if case.value.task == task]
        waiting = [c.value for c in own if not (c.record_ids and c.stored.watch_until is None)]
        reconsider_lots(
            connection,
            task,
            record_ids={each for case in own for each in (*case.linked, *case.record_ids)},
            sample_ids={value.sample_id for value in waiting if value.sample_id and not value.lot},
            lots={value.lot for value in waiting if value.lot},
        )


def _gather(connection: Connection, values: Sequence[LabValue]) -> list[_Case]:
    """These values and all that share a scan and a target with one, before or after this pass."""
    cases: dict[int, _Case] = {}
    seen: set[int] = set()
    while values:
        seen |= {value.id for value in values}
        find = Finder(connection, values)
        linked = scans_of(connection, [value.id for value in values], matched=False)
        new = [_Case(value, linked.get(value.id, []), find(value), value) for value in values]
        new = _without_orphans(connection, new)
        cases |= {case.value.id: case for case in new}
        touched = {(r, c.value.target) for c in new for r in (*c.linked, *c.record_ids)}
        about = values_about(connection, {record_id for record_id, _ in touched})
        rivals = {
            value.id: value
            for record_id, target in touched
            for value in about.get(record_id, ())
            if value.target == target and value.id not in seen
        }
        values = list(rivals.values())
    return [cases[value_id] for value_id in sorted(cases)]


def _without_orphans(connection: Connection, cases: Sequence[_Case]) -> list[_Case]:
    """The first release's archives deleted records. A value of theirs keeps its checks."""
    lost = [case for case in cases if case.value.state == "matched" and not case.found.samples]
    ids = {each for case in lost for each in case.linked}
    known = records_by_id(connection, ids, with_spectra=False).keys()
    orphans = {case.value.id: case.value for case in lost if not known & set(case.linked)}
    charted = {check.lab_value_id for check in checks_of(connection, orphans)}
    update_lab_values(connection, [orphans[each].changed(due=False) for each in charted])
    return [case for case in cases if case.value.id not in charted]


def _decide(cases: Sequence[_Case]) -> None:
    """Set the state of each value. `cases` are oldest first."""
    by_scan: dict[tuple[str, str], list[_Case]] = defaultdict(list)
    for case in cases:
        for record_id in case.record_ids:
            by_scan[record_id, case.value.target].append(case)

    def beside(case: _Case) -> list[_Case]:
        others = {o.value.id: o for r in case.record_ids for o in by_scan[r, case.value.target]}
        return [others[each] for each in sorted(others) if each != case.value.id]

    live = [case for case in cases if case.value.state not in ("withdrawn", "held")]
    twins = {case.value.id: _twin(case, beside(case)) for case in live}
    contenders = {value_id for value_id, twin in twins.items() if twin is None}
    for case in cases:
        value, found = case.value, case.found
        state, note, anchor = value.state, value.note, None
        if value.id in twins:
            rivals = [
                other.value
                for other in beside(case)
                if other.value.id in contenders and other.found.certainty >= found.certainty
            ]
            if not found.scans:
                state, note = "ambiguous" if found.samples else "unmatched", found.note
            elif twin := twins[value.id]:
                state, note = "repeat", _repeat_note(twin, value)
            elif rivals:
                state, note = "ambiguous", _rival_note(rivals[0])
            else:
                named = [each for each in value.record_ids if each in case.record_ids]
                state, note, anchor = "matched", None, (*named, found.scans[0].id)[0]
        until = _watch_until(value, found)
        case.value = value.changed(
            state=state, note=note, anchor=anchor, watch_until=until, due=False
        )


def _twin(case: _Case, others: Sequence[_Case]) -> LabValue | None:
    """The value that this one merely repeats, even if that has been amended or withdrawn since."""
    value, certainty = case.value, case.found.certainty
    # What a person chose or amended is meant, whatever was said before.
    is_meant = certainty == Certainty.CHOSEN or value.amended
    for other in others:
        if other.value.state == "withdrawn" or other.value.value != value.value:
            if not is_meant and other.value.id < value.id and other.value.has_said(value.value):
                return other.value
        elif other.value.state != "held" and _precedence(other) > _precedence(case):
            return other.value
    return None


def _precedence(case: _Case) -> tuple[bool, bool, int]:
    value = case.value
    return case.found.certainty == Certainty.CHOSEN, value.amended, -value.id


def _repeat_note(twin: LabValue, value: LabValue) -> str:
    if twin.state == "withdrawn":
        return f"Lab value {twin.id} said the same, and has been withdrawn."
    if twin.value != value.value:
        return f"Lab value {twin.id} said the same, and has been amended."
    return f"Lab value {twin.id} says the same."


def _rival_note(rival: LabValue) -> str:
    said = rival.value if isinstance(rival.value, str) else f"{rival.value:.10g}"
    return (
        f"Lab value {rival.id} gives {said} for the {rival.target} of this sample. "
        "Withdraw the wrong one, or say which sample this one belongs to."
    )


def _watch_until(value: LabValue, found: Candidates) -> datetime:
    """The latest time of measurement at which a new or voided scan could change the match."""
    if value.stream and value.measured_at and not found.samples:
        return value.measured_at + DAY
    if not found.samples:
        return LATEST
    last = max(scan.measured_at for scans in found.samples for scan in scans)
    if window := window_of(found.samples[0][0].sample):
        return window[1]
    return max(last, value.received_at) + WATCH
