"""Entering lab values."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, Field, JsonValue
from sqlalchemy import Connection

from app.history.audit import Author, record_change
from app.history.lab_values import (
    LabValue,
    LabValueState,
    SentValue,
    insert_lab_values,
    lab_values_by_id,
    lock_lab_values,
    owners,
    scans_of,
    update_lab_values,
    values_like,
    values_sent_for,
)
from app.history.scans import scans_named
from app.prediction.site import Site
from app.quality.references.lab_files import LabTable
from app.quality.references.lab_input import Located, check_references
from app.quality.references.matching import FOREVER, NO_SCAN, match_values, reopened
from app.quality.release.replicates import REUSED_NAME

ENTERED = "Sent by the lab."
VALUES_AN_AUDIT_ENTRY = 100
RIVALS = "Different values were sent for this name. Say which sample each belongs to."


class Receipt(BaseModel):
    """`items` are the values that were sent, each once. The counts by state are of those."""

    stored: int
    duplicates: int = Field(description="Values that had been sent before, and are kept once.")
    matched: int
    unmatched: int
    ambiguous: int
    ignored_columns: list[str] = []
    skipped_rows: list[int] = Field(default=[], description="Rows without a value, and totals.")
    items: list[LabValue]


def enter_lab_values(site: Site, author: Author, references: Sequence[Located]) -> Receipt:
    """Store all of them or none, then match them. Sending the same again changes nothing."""
    claims = list(dict.fromkeys(check_references(site, references)))
    with site.database.write() as connection:
        lock_lab_values(connection)
        earlier = values_like(connection, claims)
        known = {value.claim: value for value in earlier}
        again = [known[c] for c in claims if c in known and _is_same_sample(connection, known[c])]
        repeated = {value.claim for value in again}
        fresh = [claim for claim in claims if claim not in repeated]
        doubted = _contradicted(connection, fresh)
        update_lab_values(connection, [reopened(value) for value in doubted])
        new = _store(connection, author, fresh, earlier)
    ids = [value.id for value in (*again, *new)]
    match_values(site, sorted({*ids, *(value.id for value in doubted)}))
    with site.database.read() as connection:
        items = lab_values_by_id(connection, ids)
    states: Counter[LabValueState] = Counter(value.state for value in items)
    return Receipt(
        stored=len(new),
        duplicates=len(references) - len(new),
        matched=states["matched"],
        unmatched=states["unmatched"],
        ambiguous=states["ambiguous"],
        items=items,
    )


def enter_lab_table(site: Site, author: Author, table: LabTable) -> Receipt:
    unused = {"ignored_columns": table.ignored_columns, "skipped_rows": table.skipped_rows}
    return enter_lab_values(site, author, table.references).model_copy(update=unused)


def audited(value: LabValue) -> dict[str, JsonValue]:
    hidden = {"task", "received_at", "entered_by", "note"}
    return value.model_dump(mode="json", exclude=hidden, exclude_none=True)


def _is_same_sample(connection: Connection, earlier: LabValue) -> bool:
    """Today's "QC" may have yesterday's value, so a bare name repeats only until it is reused."""
    if earlier.prediction_id or earlier.lot or earlier.measured_at or not earlier.seen:
        return True
    newest = scans_named(connection, earlier.task, earlier.sample_id or "", limit=1)
    return all(scan.id <= earlier.seen for scan in newest)


def _contradicted(connection: Connection, claims: Sequence[SentValue]) -> list[LabValue]:
    """Values that took a record for a replicate of theirs, which now gets a value of its own."""
    own = {
        (claim.prediction_id, claim.target): claim.value
        for claim in claims
        if claim.prediction_id and REUSED_NAME.fullmatch(claim.sample_id or "")
    }
    taken = owners(connection, {record_id for record_id, _ in own})
    holders = {each.id: each for each in lab_values_by_id(connection, set(taken.values()))}
    wrong = {
        owner for key, owner in taken.items() if key in own and own[key] != holders[owner].value
    }
    shared = [each for ids in scans_of(connection, wrong).values() if len(ids) > 1 for each in ids]
    return [
        value
        for value in values_sent_for(connection, shared)
        if value.state == "repeat" or value.anchor == value.prediction_id
    ]


def _store(
    connection: Connection, author: Author, claims: Sequence[SentValue], earlier: Sequence[LabValue]
) -> list[LabValue]:
    # Which of two values for one name is whose is not for their order to decide.
    waiting = [value for value in earlier if value.state == "unmatched"]
    rivals = Counter(each.subject for each in (*claims, *(value.claim for value in waiting)))

    def held_if_rivalled(value: LabValue) -> LabValue:
        if rivals[value.claim.subject] == 1:
            return value
        return value.changed(state="ambiguous", note=RIVALS, watch_until=None)

    update_lab_values(
        connection, [held_if_rivalled(v) for v in waiting if rivals[v.claim.subject] > 1]
    )
    entered = {"received_at": datetime.now(UTC), "entered_by": author.actor}
    fresh = {"id": 0, "state": "unmatched", "note": NO_SCAN, "watch_until": FOREVER, **entered}
    values = [held_if_rivalled(LabValue.model_validate(vars(claim) | fresh)) for claim in claims]
    values = insert_lab_values(connection, values)
    for task in dict.fromkeys(value.task for value in values):
        own = [value for value in values if value.task == task]
        for start in range(0, len(own), VALUES_AN_AUDIT_ENTRY):
            part = own[start : start + VALUES_AN_AUDIT_ENTRY]
            subject = f"{part[0].id} to {part[-1].id}" if len(part) > 1 else f"{part[0].id}"
            after: JsonValue = [audited(value) for value in part]
            record_change(
                connection, author, "lab_value.enter", task=task, subject=subject, after=after
            )
    return values
