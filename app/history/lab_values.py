"""The lab's reference values, and which scans each belongs to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, RowMapping, bindparam, exists, func, or_, select, union_all

from app.errors import NotFoundError
from app.history.database import in_parts, lock, unindexed
from app.history.paging import Page, read_page
from app.history.tables.quality import WATCHED, lab_checks, lab_scans, lab_values
from app.history.tables.records import predictions
from app.text.names import name_key, same_name

LabValueState = Literal["matched", "unmatched", "ambiguous", "repeat", "withdrawn"]
RECENT = 200

columns = lab_values.c


@dataclass(frozen=True)
class SentValue:
    """A value, and what the lab said of the sample that it is for."""

    task: str
    target: str
    value: float | str
    sample_id: str | None = None
    lot: str | None = None
    measured_at: datetime | None = None
    prediction_id: str | None = None

    @property
    def subject(self) -> tuple[object, ...]:
        if self.prediction_id:
            return (self.task, self.target, self.prediction_id)
        return (self.task, self.target, self.sample_id, self.lot, self.measured_at)


class LabValue(BaseModel):
    """`note` says why it is not matched. A `repeat` says again what another value has said."""

    id: int
    task: str
    target: str
    value: float | str
    sample_id: str | None
    lot: str | None
    measured_at: datetime | None
    prediction_id: str | None
    received_at: datetime
    entered_by: str
    state: LabValueState
    note: str | None = None
    anchor: str | None = Field(None, description="A record of the sample that it is matched to.")
    seen: str | None = Field(None, exclude=True)
    watch_until: datetime | None = Field(None, exclude=True)
    edits: int = Field(0, exclude=True)

    @property
    def claim(self) -> SentValue:
        return SentValue(**{name: getattr(self, name) for name in SentValue.__dataclass_fields__})

    def changed(self, **changes: object) -> "LabValue":
        return self.model_copy(update=changes)


def lock_lab_values(connection: Connection) -> None:
    """Let one transaction at a time change lab values and alarms."""
    lock(connection, "labvalue")


def insert_lab_values(connection: Connection, values: Sequence[LabValue]) -> list[LabValue]:
    """The same values, with the ids that they were given. Call it under the lock."""
    if not values:
        return []
    first = (connection.scalar(select(func.max(columns.id))) or 0) + 1
    numbered = [value.changed(id=number) for number, value in enumerate(values, first)]
    connection.execute(lab_values.insert(), [_row(value) for value in numbered])
    return numbered


def update_lab_values(connection: Connection, values: Sequence[LabValue]) -> None:
    changing = ("number", "label", "state", "note", "anchor", "seen", "watch_until")
    rows = [
        {"key": row["id"], "edits": row["edits"] + 1, **{name: row[name] for name in changing}}
        for row in map(_row, values)
    ]
    if rows:
        connection.execute(lab_values.update().where(columns.id == bindparam("key")), rows)


def get_lab_value(connection: Connection, value_id: int) -> LabValue:
    if found := lab_values_by_id(connection, [value_id]):
        return found[0]
    raise NotFoundError(f"There is no lab value {value_id}.", field="id")


def lab_values_by_id(connection: Connection, ids: Collection[int]) -> list[LabValue]:
    """Oldest first."""
    found = [
        _value(row)
        for part in in_parts(ids)
        for row in connection.execute(select(lab_values).where(columns.id.in_(part))).mappings()
    ]
    return sorted(found, key=lambda value: value.id)


def values_like(connection: Connection, claims: Sequence[SentValue]) -> list[LabValue]:
    """Live values that a claim may repeat or rival: the latest alike, and those still waiting."""
    said = ("task", "target", "number", "label", "sample_id", "lot", "measured_at", "prediction_id")
    latest = select(func.max(columns.id)).group_by(*(columns[name] for name in said))
    state = unindexed(columns.state)
    ids: set[int] = set()
    for part in in_parts(claims):
        labels = {claim.value for claim in part if isinstance(claim.value, str)}
        numbers = {claim.value for claim in part} - labels
        alike = or_(columns.number.in_(numbers), columns.label.in_(labels), state == "unmatched")
        for name in ("sample_id", "prediction_id"):
            named = columns[name].in_({getattr(claim, name) for claim in part} - {None})
            ids.update(connection.scalars(latest.where(named, alike, state != "withdrawn")))
    return lab_values_by_id(connection, ids)


def values_sent_for(connection: Connection, record_ids: Collection[str]) -> list[LabValue]:
    """The live values that name one of these records as their `prediction_id`."""
    live = select(lab_values).where(unindexed(columns.state) != "withdrawn")
    return [
        _value(row)
        for part in in_parts(record_ids)
        for row in connection.execute(live.where(columns.prediction_id.in_(part))).mappings()
    ]


def held_beside(connection: Connection, value: LabValue) -> list[LabValue]:
    """Other values of its target and name that are ambiguous, or repeats."""
    name = "sample_id" if value.sample_id else "prediction_id"
    query = select(lab_values).where(
        columns[name] == getattr(value, name),
        columns.id != value.id,
        unindexed(columns.task) == value.task,
        columns.target == value.target,
        unindexed(columns.state).in_(("ambiguous", "repeat")),
    )
    return [_value(row) for row in connection.execute(query.order_by(columns.id)).mappings()]


def list_lab_values(
    connection: Connection,
    *,
    task: str | None = None,
    state: LabValueState | None = None,
    sample_id: str | None = None,
    cursor: int | None = None,
    limit: int,
) -> Page[LabValue]:
    filters = {"task": task, "state": state, "sample_id": sample_id}
    query = select(lab_values).filter_by(**{name: x for name, x in filters.items() if x})
    return read_page(connection, query, columns.id, cursor=cursor, limit=limit, item=_value)


def count_waiting(connection: Connection, task: str) -> dict[str, int]:
    """How many of the task's values are unmatched, and how many ambiguous."""
    count = select(func.count()).select_from(lab_values).filter_by(task=task)
    return {
        state: connection.scalar(count.filter_by(state=state)) or 0
        for state in ("unmatched", "ambiguous")
    }


def waiting_values(
    connection: Connection,
    task: str,
    *,
    lot: str | None = None,
    sample_ids: Collection[str] = (),
    record_ids: Collection[str] = (),
) -> list[LabValue]:
    """The values without a match that name this lot, or these samples or records and no other."""
    query = select(lab_values).filter_by(task=task)
    rows = connection.execute(query.where(columns.state.in_(("unmatched", "ambiguous"))))
    names = {name_key(name) for name in sample_ids}
    return [
        value
        for value in map(_value, rows.mappings())
        if (
            same_name(value.lot, lot or "")
            if value.lot
            else value.prediction_id in record_ids or name_key(value.sample_id or "") in names
        )
    ]


def has_lab_values(connection: Connection, task: str, target: str) -> bool:
    query = select(columns.id).filter_by(task=task, target=target).limit(1)
    return connection.scalar(query) is not None


def restate_lab_values(connection: Connection, task: str, target: str, factor: float) -> int:
    """Multiply a target's values by `factor`, for a new unit. Returns how many there are."""
    lock_lab_values(connection)
    change = lab_values.update().filter_by(task=task, target=target)
    return connection.execute(change.values(number=columns.number * factor)).rowcount


def due_for_matching(connection: Connection, now: datetime, *, recent: bool = False) -> list[int]:
    """Values not yet looked at, those whose name has a new scan, and those whose watch is over.

    `recent` looks only at the latest values and at those named like the latest scans, so that it
    is quick however many wait.
    """
    if connection.dialect.name == "postgresql":
        # It takes these few index probes for a great job, and would compile them for 400 ms.
        connection.exec_driver_sql("SET LOCAL jit = off; SET LOCAL enable_seqscan = off")
    name = columns.sample_id
    scanned_since = (
        exists().where(
            predictions.c.sample_id == spelling,
            predictions.c.id > columns.seen,
            unindexed(predictions.c.task) == columns.task,
        )
        for spelling in (name, func.upper(name), func.lower(name))
    )
    due = or_(columns.seen.is_(None), columns.watch_until < now, *scanned_since)
    watched = select(columns.id).where(WATCHED)
    if recent:
        latest = watched.order_by(columns.id.desc()).limit(RECENT).subquery()
        names = select(predictions.c.sample_id).order_by(predictions.c.id.desc()).limit(RECENT)
        named = watched.where(name.in_(names)).correlate(None)
        watched = select(columns.id).where(columns.id.in_(union_all(select(latest), named)))
    return sorted(connection.scalars(watched.where(due)))


def owners(connection: Connection, record_ids: Collection[str]) -> dict[tuple[str, str], int]:
    """(record, target) -> the id of its lab value."""
    return {
        (record_id, target): value_id
        for part in in_parts(record_ids)
        for record_id, target, value_id in connection.execute(
            select(lab_scans).where(lab_scans.c.record_id.in_(part))
        )
    }


def lab_values_of(connection: Connection, record_ids: Collection[str]) -> dict[str, list[LabValue]]:
    """The matched lab values of each record that has any."""
    links = owners(connection, record_ids)
    values = {value.id: value for value in lab_values_by_id(connection, set(links.values()))}
    found: dict[str, list[LabValue]] = {}
    for (record_id, _), value_id in sorted(links.items()):
        found.setdefault(record_id, []).append(values[value_id])
    return found


def scans_of(connection: Connection, value_ids: Collection[int]) -> dict[int, list[str]]:
    """The ids of each matched value's records."""
    query = select(lab_scans.c.lab_value_id, lab_scans.c.record_id).order_by(lab_scans.c.record_id)
    found: dict[int, list[str]] = {}
    for part in in_parts(value_ids):
        for value_id, record_id in connection.execute(
            query.where(lab_scans.c.lab_value_id.in_(part))
        ):
            found.setdefault(value_id, []).append(record_id)
    return found


def link_scans(connection: Connection, links: Sequence[tuple[str, str, int]]) -> None:
    """Each link is a record's id, a target and a lab value's id."""
    if links:
        rows = [dict(zip(lab_scans.columns.keys(), link, strict=True)) for link in links]
        connection.execute(lab_scans.insert(), rows)


def unlink_scans(connection: Connection, value_ids: Collection[int]) -> None:
    """Forget these values' matches, and the checks that rest on them."""
    for part in in_parts(value_ids):
        for table in (lab_scans, lab_checks):
            connection.execute(table.delete().where(table.c.lab_value_id.in_(part)))


def _row(value: LabValue) -> dict[str, Any]:
    row = dict(vars(value))
    held = row.pop("value")
    number, label = (None, held) if isinstance(held, str) else (held, None)
    return {**row, "number": number, "label": label}


def _value(row: RowMapping) -> LabValue:
    return LabValue(**row, value=row["number"] if row["label"] is None else row["label"])
