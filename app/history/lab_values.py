"""The lab's reference values, and which scans each is about."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, RowMapping, bindparam, func, or_, select

from app.errors import NotFoundError
from app.history.database import in_parts, lock, unindexed
from app.history.paging import Page, read_page
from app.history.tables.quality import DUE, lab_scans, lab_values
from app.history.units import scaled
from app.text.names import name_key
from app.text.sample_names import lab_keys, loosest_key

LabValueState = Literal["matched", "unmatched", "ambiguous", "held", "repeat", "withdrawn"]
WAITING: tuple[LabValueState, ...] = ("unmatched", "ambiguous", "held")

LAST_CHARACTER = chr(0x10FFFF)

columns = lab_values.c
links = lab_scans.c


@dataclass(frozen=True)
class SentValue:
    """A value, and what the lab said of the sample that it is for."""

    task: str
    target: str
    value: float | str
    sample_id: str | None = None
    lot: str | None = None
    measured_at: datetime | None = None
    whole_day: bool = False
    instrument_id: str | None = None
    stream: str | None = None
    prediction_id: str | None = None

    @property
    def subject(self) -> tuple[object, ...]:
        """Equal for values that are said to be of the same sample and target."""
        names = (self.sample_id, self.lot, self.instrument_id, self.stream)
        keys = (name_key(name or "") for name in names)
        return (self.task, self.target, self.prediction_id, self.measured_at, *keys)


class LabValue(BaseModel):
    """`note` says why it is not matched. A `repeat` says again what another value has said."""

    id: int
    task: str
    target: str
    value: float | str
    sample_id: str | None
    lot: str | None
    measured_at: datetime | None
    whole_day: bool = False
    instrument_id: str | None = None
    stream: str | None = None
    prediction_id: str | None
    received_at: datetime
    entered_by: str
    state: LabValueState
    note: str | None = None
    anchor: str | None = Field(
        default=None, description="A record of the sample that it is matched to."
    )
    first_value: float | str | None = Field(default=None, exclude=True)
    chosen: list[str] | None = Field(default=None, exclude=True)
    exactly: bool = Field(default=False, exclude=True)
    watch_until: datetime | None = Field(default=None, exclude=True)
    due: bool = Field(default=False, exclude=True)

    @property
    def sent(self) -> SentValue:
        return SentValue(**{name: getattr(self, name) for name in SentValue.__dataclass_fields__})

    @property
    def record_ids(self) -> list[str]:
        """The records that a person or the lab has named for it."""
        return self.chosen or ([self.prediction_id] if self.prediction_id else [])

    @property
    def amended(self) -> bool:
        return self.value != self.first_value

    def has_said(self, value: float | str) -> bool:
        """Whether it was sent with this value, or now stands at it."""
        return value == self.first_value or (value == self.value and self.state != "withdrawn")

    def changed(self, **changes: object) -> "LabValue":
        return self.model_copy(update=changes)


def lock_lab_values(connection: Connection) -> None:
    """Let one transaction at a time change lab values, baselines and alarms."""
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
    changing = ("state", "note", "anchor", "chosen", "exactly", "watch_until", "due")
    rows = [
        {"key": value.id, **_split(value.value), **{name: vars(value)[name] for name in changing}}
        for value in values
    ]
    if rows:
        connection.execute(lab_values.update().where(columns.id == bindparam("key")), rows)


def restate_lab_values(connection: Connection, task: str, target: str, factor: float) -> int:
    """Multiply a target's values by `factor`, for a new unit. Returns how many there are."""
    lock_lab_values(connection)
    query = select(columns.id, columns.number, columns.sent_number)
    found = connection.execute(query.filter_by(task=task, target=target, label=None))
    rows = [
        {"key": value_id, "number": scaled(number, factor), "sent_number": scaled(sent, factor)}
        for value_id, number, sent in found
    ]
    if rows:
        connection.execute(lab_values.update().where(columns.id == bindparam("key")), rows)
    return len(rows)


def has_lab_values(connection: Connection, task: str, target: str) -> bool:
    query = select(columns.id).filter_by(task=task, target=target).limit(1)
    return connection.scalar(query) is not None


def get_lab_value(connection: Connection, value_id: int) -> LabValue:
    if found := lab_values_by_id(connection, [value_id]):
        return found[0]
    raise NotFoundError("There is no lab value {id}.", code="no_lab_value", field="id", id=value_id)


def lab_values_by_id(connection: Connection, ids: Collection[int]) -> list[LabValue]:
    """Oldest first."""
    found = [each for part in in_parts(ids) for each in _read(connection, columns.id.in_(part))]
    return sorted(found, key=lambda value: value.id)


def values_like(connection: Connection, sent: Sequence[SentValue]) -> list[LabValue]:
    """Stored values that share a name and a value with one of these, oldest first."""
    ids: set[int] = set()
    for part in in_parts(sent):
        labels = {each.value for each in part if isinstance(each.value, str)}
        numbers = {each.value for each in part} - labels
        alike = or_(
            *(column.in_(numbers) for column in (columns.number, columns.sent_number)),
            *(column.in_(labels) for column in (columns.label, columns.sent_label)),
        )
        for column, names in [
            (columns.sample_key, {loosest_key(x.sample_id) for x in part if x.sample_id}),
            (columns.stream_key, {name_key(x.stream) for x in part if x.stream}),
            (columns.prediction_id, {x.prediction_id for x in part if x.prediction_id}),
        ]:
            if names:
                ids.update(connection.scalars(select(columns.id).where(column.in_(names), alike)))
    return lab_values_by_id(connection, ids)


def values_sent_for(connection: Connection, record_ids: Collection[str]) -> list[LabValue]:
    """The values, unless withdrawn or held, that name one of these records as `prediction_id`."""
    live = unindexed(columns.state).not_in(("withdrawn", "held"))
    return [
        value
        for part in in_parts(record_ids)
        for value in _read(connection, columns.prediction_id.in_(part), live)
    ]


def list_lab_values(
    connection: Connection,
    *,
    task: str | None = None,
    state: LabValueState | None = None,
    sample_id: str | None = None,
    search: str | None = None,
    lot: str | None = None,
    cursor: int | None = None,
    limit: int,
) -> Page[LabValue]:
    """`search` is the start of a sample's name. Names are compared without leading zeros."""
    filters = {
        "task": task,
        "state": state,
        "sample_key": sample_id and loosest_key(sample_id),
        "lot_key": lot and name_key(lot),
    }
    query = select(lab_values).filter_by(**{name: x for name, x in filters.items() if x})
    if start := loosest_key(search or ""):
        query = query.where(
            columns.sample_key >= start, columns.sample_key < start + LAST_CHARACTER
        )
    return read_page(connection, query, columns.id, cursor=cursor, limit=limit, item=_value)


def count_waiting(connection: Connection, task: str | None = None) -> dict[str, dict[str, int]]:
    """For each task that has any, how many of its values are in each of the `WAITING` states."""
    query = select(columns.task, columns.state, func.count()).where(columns.state.in_(WAITING))
    query = query.filter_by(task=task) if task else query
    counts: dict[str, dict[str, int]] = {}
    for name, state, count in connection.execute(query.group_by(columns.state, columns.task)):
        counts.setdefault(name, dict.fromkeys(WAITING, 0))[state] = count
    return counts


def waiting_values(
    connection: Connection,
    task: str,
    *,
    lot: str | None = None,
    sample_ids: Collection[str] = (),
    record_ids: Collection[str] = (),
) -> list[LabValue]:
    """The values without a match that name this lot, or may be of these samples or records."""
    waiting = (columns.state.in_(WAITING), columns.task == task)
    ids = select(columns.id, columns.sample_key, columns.lot_key).where(*waiting)
    if not (rows := connection.execute(ids).all()):
        return []
    keys = {key for name in sample_ids for key in lab_keys(name)}
    own = name_key(lot or "")
    wanted = {
        value_id
        for value_id, sample_key, lot_key in rows
        if (lot_key == own if lot_key and own else sample_key in keys)
    }
    wanted |= {
        value_id for _, value_id in _links(connection, links.record_id, record_ids, *waiting)
    }
    return lab_values_by_id(connection, wanted)


def due_values(connection: Connection, limit: int) -> list[LabValue]:
    query = select(lab_values).where(DUE).order_by(columns.id).limit(limit)
    return [_value(row) for row in connection.execute(query).mappings()]


def mark_values_due(
    connection: Connection,
    names: Mapping[tuple[str, str], datetime],
    streams: Mapping[tuple[str, str], datetime],
    record_ids: Collection[str],
) -> None:
    """Mark the values whose match can be changed by new or voided scans.

    `names` and `streams` map a task and a key to the earliest time of measurement that changed.
    """
    ids = {value_id for _, value_id in _links(connection, links.record_id, record_ids)}
    for column, changed in [(columns.sample_key, names), (columns.stream_key, streams)]:
        for part in in_parts(changed):
            query = select(columns.id, columns.task, column, columns.watch_until).where(
                column.in_({key for _, key in part}),
                columns.watch_until >= min(changed[each] for each in part),
            )
            ids |= {
                value_id
                for value_id, task, key, until in connection.execute(query)
                if (task, key) in changed and until >= changed[task, key]
            }
    for some in in_parts(ids):
        connection.execute(lab_values.update().where(columns.id.in_(some)).values(due=True))


def mark_grab_samples_due(connection: Connection, task: str) -> None:
    """After a stream's delay has changed, mark the grab samples that have found no window."""
    lock_lab_values(connection)
    waiting = lab_values.update().filter_by(state="unmatched", task=task)
    connection.execute(waiting.where(columns.stream_key.is_not(None)).values(due=True))


def values_about(connection: Connection, record_ids: Collection[str]) -> dict[str, list[LabValue]]:
    """For each record that has any, the values that are about it, in whatever state."""
    return _by_record(connection, _links(connection, links.record_id, record_ids))


def lab_values_of(connection: Connection, record_ids: Collection[str]) -> dict[str, list[LabValue]]:
    """The matched lab values of each record that has any."""
    matched = unindexed(columns.state) == "matched"
    return _by_record(connection, _links(connection, links.record_id, record_ids, matched))


def scans_of(
    connection: Connection, value_ids: Collection[int], *, matched: bool = True
) -> dict[int, list[str]]:
    """The ids of each matched value's records or, without `matched`, of any value's."""
    conditions = [unindexed(columns.state) == "matched"] if matched else []
    found: dict[int, list[str]] = {}
    for record_id, value_id in _links(connection, links.lab_value_id, value_ids, *conditions):
        found.setdefault(value_id, []).append(record_id)
    return found


def link_scans(connection: Connection, record_ids: Mapping[int, Iterable[str]]) -> None:
    """Replace the records of each of these lab values."""
    for part in in_parts(record_ids):
        connection.execute(lab_scans.delete().where(links.lab_value_id.in_(part)))
    rows = [
        {"record_id": record_id, "lab_value_id": value_id}
        for value_id, ids in record_ids.items()
        for record_id in ids
    ]
    if rows:
        connection.execute(lab_scans.insert(), rows)


def _links(
    connection: Connection,
    key: ColumnElement[Any],
    wanted: Collection[Any],
    *conditions: ColumnElement[bool],
) -> list[tuple[str, int]]:
    """Pairs of a record's and a lab value's id, in order. `conditions` are on the value."""
    query = select(links.record_id, links.lab_value_id)
    if conditions:
        query = query.where(select(1).where(columns.id == links.lab_value_id, *conditions).exists())
    return sorted(
        (record_id, value_id)
        for part in in_parts(wanted)
        for record_id, value_id in connection.execute(query.where(key.in_(part)))
    )


def _by_record(
    connection: Connection, pairs: Sequence[tuple[str, int]]
) -> dict[str, list[LabValue]]:
    ids = {value_id for _, value_id in pairs}
    values = {value.id: value for value in lab_values_by_id(connection, ids)}
    found: dict[str, list[LabValue]] = {}
    for record_id, value_id in pairs:
        found.setdefault(record_id, []).append(values[value_id])
    return found


def _read(connection: Connection, *conditions: ColumnElement[bool]) -> list[LabValue]:
    rows = connection.execute(select(lab_values).where(*conditions)).mappings()
    return [_value(row) for row in rows]


def _split(value: float | str, prefix: str = "") -> dict[str, float | str | None]:
    number, label = (None, value) if isinstance(value, str) else (value, None)
    return {f"{prefix}number": number, f"{prefix}label": label}


def _row(value: LabValue) -> dict[str, Any]:
    row = dict(vars(value))
    del row["value"], row["first_value"]
    return row | {
        **_split(value.value),
        **_split(value.value, "sent_"),
        "sample_key": value.sample_id and loosest_key(value.sample_id),
        "lot_key": value.lot and name_key(value.lot),
        "stream_key": value.stream and name_key(value.stream),
    }


def _value(row: RowMapping) -> LabValue:
    return LabValue(
        **row,
        value=row["number"] if row["label"] is None else row["label"],
        first_value=row["sent_number"] if row["sent_label"] is None else row["sent_label"],
    )
