"""Matches lab values to scans.

This runs when values arrive, and again for those that wait, so that storing a prediction never has
to. Matches are worked out while only reading, and written in short transactions.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import Connection

from app.errors import UnavailableError
from app.history.lab_checks import LabCheck, insert_checks
from app.history.lab_values import (
    LabValue,
    due_for_matching,
    get_lab_value,
    lab_values_by_id,
    link_scans,
    lock_lab_values,
    owners,
    unlink_scans,
    update_lab_values,
)
from app.history.scans import Scan, records_by_id, spellings
from app.prediction.site import Site
from app.quality.monitoring.alarming import raise_lab_alarms
from app.quality.references.candidate_samples import Candidates, Finder
from app.quality.references.checking import Checker
from app.quality.release.replicates import REPLICATE_WINDOW

FOREVER = datetime(9000, 1, 1, tzinfo=UTC)
VALUES_A_TRANSACTION = 200
NO_SCAN = "No scan of this sample has arrived yet."


@dataclass
class Match:
    """A lab value as it is to become, with its scans and their checks."""

    value: LabValue
    scans: Sequence[Scan] = ()
    checks: list[LabCheck] = field(default_factory=list)


def match_due(site: Site) -> None:
    """Look again at the waiting values that a new scan concerns."""
    with site.database.read() as connection:
        due = due_for_matching(connection, datetime.now(UTC))
    match_values(site, due)


def catch_up(site: Site) -> None:
    """Match waiting values to scans that have just arrived. Quick if none has."""
    with suppress(UnavailableError):
        with site.database.read() as connection:
            behind = due_for_matching(connection, datetime.now(UTC), recent=True)
        if behind:
            match_due(site)


def match_values(site: Site, value_ids: Sequence[int]) -> None:
    charts = set()
    for start in range(0, len(value_ids), VALUES_A_TRANSACTION):
        with site.database.read() as connection:
            values = lab_values_by_id(connection, value_ids[start:][:VALUES_A_TRANSACTION])
            finder = Finder(connection)
            matches = [_match(finder, value) for value in values if value.watch_until]
            add_checks(site, connection, matches)
        if matches:
            with site.database.write() as connection:
                lock_lab_values(connection)
                store_matches(connection, _still_current(connection, matches))
        charts |= {(c.task, c.version, c.target) for match in matches for c in match.checks}
    for chart in sorted(charts):
        raise_lab_alarms(site, *chart)


def matched(value: LabValue, scans: Sequence[Scan], newest: str, anchor: str) -> Match:
    """The match to these scans. The value stays watched while more replicates can arrive."""
    until = max(scan.received_at for scan in scans) + REPLICATE_WINDOW
    same_name = value.sample_id and scans[0].sample_id in spellings(value.sample_id)
    watched = until if same_name and until > datetime.now(UTC) else None
    found = value.changed(
        state="matched", note=None, anchor=anchor, seen=newest, watch_until=watched
    )
    return Match(found, scans)


def reopened(value: LabValue) -> LabValue:
    """Due to be matched again, also if a crash comes first."""
    due = value.changed(seen=None, watch_until=FOREVER)
    return due if value.state == "matched" else due.changed(state="unmatched", note=NO_SCAN)


def add_checks(site: Site, connection: Connection, matches: Sequence[Match]) -> None:
    records = records_by_id(connection, {scan.id for match in matches for scan in match.scans})
    checker = Checker(site, connection)
    for match in matches:
        match.checks = checker(match.value, match.scans, records)


def store_matches(connection: Connection, matches: Sequence[Match]) -> None:
    """A value whose sample already has another is held instead. Call this under the lock."""
    taken = owners(connection, {scan.id for match in matches for scan in match.scans})
    for match in matches:
        value = match.value
        rivals = {taken.get((scan.id, value.target), value.id) for scan in match.scans} - {value.id}
        if rivals and taken.get((value.anchor or "", value.target)) == value.id:
            # It has its scans already, and only fails to gain more.
            match.value, match.scans, match.checks = value.changed(watch_until=None), (), []
        elif rivals:
            rival = get_lab_value(connection, min(rivals))
            match.value, match.scans, match.checks = _second_value(value, rival), (), []
        elif match.scans:  # Those that it gives up are free for the values after it.
            taken = {key: owner for key, owner in taken.items() if owner != value.id}
        taken |= {(scan.id, value.target): value.id for scan in match.scans}
    unlink_scans(connection, [match.value.id for match in matches if match.scans])
    link_scans(connection, [(s.id, m.value.target, m.value.id) for m in matches for s in m.scans])
    insert_checks(connection, [check for match in matches for check in match.checks])
    update_lab_values(connection, [match.value for match in matches])


def _match(finder: Finder, value: LabValue) -> Match:
    anchor = value.anchor or value.prediction_id
    found = finder.around(value.task, anchor) if anchor else finder.candidates(value.claim)
    if len(found.samples) == 1 and not found.incomplete:
        (scans,) = found.samples
        return matched(value, scans, found.newest, anchor or scans[0].id)
    if anchor:  # Its record has been archived meanwhile.
        return Match(value.changed(watch_until=None))
    if not found.samples:
        return Match(value.changed(note=NO_SCAN, seen=found.newest))
    note = _several(found)
    return Match(value.changed(state="ambiguous", note=note, seen=found.newest, watch_until=None))


def _several(found: Candidates) -> str:
    count = "Many scans" if found.incomplete else f"{len(found.samples)} samples"
    return f"{count} have this name. Say which the value belongs to."


def _second_value(value: LabValue, rival: LabValue) -> LabValue:
    held = value.changed(anchor=None, watch_until=None)
    # Under a reused name, an equal value may well be that of a sample still to be scanned.
    if value.value == rival.value and (value.prediction_id or value.claim != rival.claim):
        return held.changed(state="repeat", note=f"Lab value {rival.id} says the same.")
    note = (
        f"This sample already has lab value {rival.id} for {value.target}. "
        "Withdraw the wrong one, or say which sample this one belongs to."
    )
    return held.changed(state="ambiguous", note=note)


def _still_current(connection: Connection, matches: Sequence[Match]) -> list[Match]:
    """Without those that a person or another worker has changed since they were read."""
    now = lab_values_by_id(connection, [match.value.id for match in matches])
    edits = {value.id: value.edits for value in now}
    return [match for match in matches if edits[match.value.id] == match.value.edits]
