"""Entering lab values."""

from collections import Counter, defaultdict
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
    values_like,
)
from app.prediction.site import Site
from app.quality.monitoring.chart_alarms import judge_due_charts
from app.quality.references.candidate_samples import NO_SCAN, Finder
from app.quality.references.lab_files import LabTable
from app.quality.references.lab_input import Checked, Located, Skipped, check_references
from app.quality.references.matching import match_due

ENTERED = "Sent by the lab."
VALUES_AN_AUDIT_ENTRY = 100


class Receipt(BaseModel):
    """Each value that was sent is `stored`, among the `duplicates`, or in `skipped`.

    `items` are the first two kinds, each once. The counts by state are of those.
    """

    stored: int
    duplicates: int = Field(description="Values that had been sent before, and are kept once.")
    matched: int
    unmatched: int
    ambiguous: int
    held: int
    repeat: int
    withdrawn: int
    rows: int | None = Field(default=None, description="How many rows the tables had.")
    ignored_columns: list[str] = []
    skipped_rows: list[int] = Field(default=[], description="Rows that gave no value at all.")
    skipped: list[Skipped] = []
    notes: list[str] = []
    items: list[LabValue]


def enter_lab_values(site: Site, author: Author, references: Sequence[Located]) -> Receipt:
    """Store all of them or none, then match them. Sending the same again changes nothing."""
    checked = check_references(site, references)
    sent = list({(each.subject, each.value): each for each in reversed(checked.values)}.values())[
        ::-1
    ]
    with site.database.write() as connection:
        lock_lab_values(connection)
        known = _known(connection, sent)
        new = _store(connection, author, [each for each in sent if each not in known], checked)
    match_due(site)
    judge_due_charts(site)
    with site.database.read() as connection:
        items = lab_values_by_id(connection, {value.id for value in (*known.values(), *new)})
    states: Counter[LabValueState] = Counter(value.state for value in items)
    return Receipt(
        stored=len(new),
        duplicates=len(checked.values) - len(new),
        matched=states["matched"],
        unmatched=states["unmatched"],
        ambiguous=states["ambiguous"],
        held=states["held"],
        repeat=states["repeat"],
        withdrawn=states["withdrawn"],
        skipped=checked.skipped,
        items=items,
    )


def enter_lab_table(site: Site, author: Author, table: LabTable) -> Receipt:
    receipt = enter_lab_values(site, author, table.references)
    # `where` tells apart the rows of different files and sheets.
    used = Counter(each.where for each in table.references)
    used.subtract(each.where for each in receipt.skipped)
    receipt.skipped = sorted([*table.skipped, *receipt.skipped], key=lambda each: each.row or 0)
    empty = {each.where: each.row for each in receipt.skipped if not used[each.where]}
    receipt.skipped_rows = [row for row in empty.values() if row]
    receipt.rows, receipt.notes = table.rows, table.notes
    receipt.ignored_columns = table.ignored_columns
    return receipt


def audited(value: LabValue) -> dict[str, JsonValue]:
    hidden = {"task", "received_at", "entered_by", "note"}
    shown = value.model_dump(mode="json", exclude=hidden, exclude_none=True)
    return {name: each for name, each in shown.items() if each is not False}


def _known(connection: Connection, sent: Sequence[SentValue]) -> dict[SentValue, LabValue]:
    """Those that have been sent before, even if they have been amended or withdrawn since."""
    earlier: dict[tuple[object, ...], list[LabValue]] = defaultdict(list)
    for value in values_like(connection, sent):
        earlier[value.sent.subject].append(value)
    known = {
        each: value
        for each in sent
        for value in earlier[each.subject]
        if value.has_said(each.value)
    }
    # Today's "QC" may have yesterday's value, so a bare name repeats only until it is used again.
    bare = [v for v in known.values() if not (v.prediction_id or v.lot or v.measured_at)]
    if not bare:
        return known
    find = Finder(connection, bare)
    reused = {value.id for value in bare if find.is_name_reused(value)}
    return {each: value for each, value in known.items() if value.id not in reused}


def _store(
    connection: Connection, author: Author, sent: Sequence[SentValue], checked: Checked
) -> list[LabValue]:
    entered = {"id": 0, "received_at": datetime.now(UTC), "entered_by": author.actor, "due": True}
    values = []
    for each in sent:
        doubt = checked.doubts.get(each)
        state = {"state": "held" if doubt else "unmatched", "note": doubt or NO_SCAN}
        values.append(LabValue.model_validate(vars(each) | entered | state))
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
