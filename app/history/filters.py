"""Finds the ids of the records that match any mix of filters, without reading the others."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, func, select, true, tuple_

from app.errors import InvalidInputError
from app.history.database import in_parts, unindexed
from app.history.ids import id_boundary, time_of
from app.history.tables.records import contexts, predictions
from app.models.result import Status
from app.models.targets import Verdict
from app.text.names import name_key
from app.text.times import at_site, in_utc, read_times

Clock = Literal["received", "measured"]
Period = tuple[datetime | None, datetime | None]  # From the first, until before the second.

EARLIEST, LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
LAST_ID = "g"  # Sorts above every record's id.
# How many of the newest records, beyond a page's worth, are tried before any other index.
NEWEST_TRIED = 500

# Up to this many records that start alike are quicker to sort than to find by other filters.
FEW_NAMES = 100_000

columns = predictions.c
BEYOND_FEW_NAMES = (
    select(columns.id)
    .where(columns.sample_key >= bindparam("prefix"), columns.sample_key < bindparam("prefix_end"))
    .order_by(columns.sample_key)
    .offset(bindparam("few"))
    .limit(1)
)
WITH_PREFIX = select(columns.id).where(
    columns.id.in_(bindparam("ids", expanding=True)),
    unindexed(columns.sample_key) >= bindparam("prefix"),
    unindexed(columns.sample_key) < bindparam("prefix_end"),
)


@dataclass(frozen=True)
class RecordFilter:
    """Names are compared by `name_key`.

    `since` (included) and `until` (not) bound the time of receipt. `measured_since` and
    `measured_until` bound the time of measurement, which is that of receipt where none was sent.
    """

    task: str | None = None
    instrument_id: str | None = None
    lot: str | None = None
    sample_id: str | None = None
    status: Status | None = None
    verdict: Verdict | None = None
    since: datetime | None = None
    until: datetime | None = None
    product: str | None = None
    claimed: str | None = None
    stream: str | None = None
    sample_prefix: str | None = None
    measured_since: datetime | None = None
    measured_until: datetime | None = None
    voided: bool | None = None


def read_bound(text: str | None, field: str, *, end: bool = False) -> datetime | None:
    """A filter's time, as typed. As the `end` of a period, a plain date includes its day."""
    with suppress(ValueError, OverflowError):
        if (exact := datetime.fromisoformat(text or "")).tzinfo:
            return exact.astimezone(UTC)
    try:
        (typed,) = read_times([(text or "").strip()], lambda _: field)
    except InvalidInputError as error:
        error.field = field
        raise
    if typed and typed.whole_day and end:
        return in_utc(at_site(typed.moment).replace(tzinfo=None) + timedelta(days=1))
    return typed.moment if typed else None


class _Shape(NamedTuple):
    """What a statement depends on. Building one costs more than running it, so each is kept."""

    given: frozenset[str]
    by: Clock
    oldest_first: bool


def matching_ids(
    connection: Connection,
    wanted: RecordFilter,
    *,
    limit: int,
    cursor: str | None = None,
    by: Clock | None = None,
    oldest_first: bool = False,
    version: int | None = None,
    archived: bool | None = False,
) -> list[str]:
    """Up to `limit` ids, newest first, of the records before `cursor`.

    The order is by default that of measurement if the filter bounds that time, else of receipt.
    """
    by = by or ("measured" if wanted.measured_since or wanted.measured_until else "received")
    given = _equalities(wanted, version=version, archived=archived)
    given |= _bounds(connection, wanted, by, cursor) | {"limit": limit, "few": FEW_NAMES}
    shape = _Shape(frozenset(given), by, oldest_first)
    named = given.keys() & {"sample_key", "lot_key"}
    is_narrow = named or wanted.instrument_id or wanted.stream  # These have few contexts.
    if by == "received" and not is_narrow and not oldest_first:
        tried = given | {"tried": 2 * limit + NEWEST_TRIED}
        if len(ids := list(connection.scalars(_among_newest(shape), tried))) == limit:
            return ids
    if "prefix" in given and not named and connection.scalar(BEYOND_FEW_NAMES, given):
        # So many names start alike that the other filters' records are likely to have them too.
        others = replace(wanted, sample_prefix=None)
        same: dict[str, Any] = {"cursor": cursor, "by": by, "oldest_first": oldest_first}
        for most in (limit + limit // 2, 10 * limit):
            ids = matching_ids(
                connection, others, limit=most, version=version, archived=archived, **same
            )
            alike = _with_prefix(connection, ids, given)
            if len(alike) >= limit or len(ids) < most:
                return alike[:limit]
    if named or "prefix" in given:
        return list(connection.scalars(_by_name(shape), given))
    # Without a time of measurement the two clocks agree, so only `timed` records need both indexes.
    parts = (
        [("scanned_at", None)]
        if by == "measured"
        else [("scanned_at", False), ("received_at", True)]
    )
    found = [
        (time, record_id)
        for clock, timed in parts
        for record_id, time in connection.execute(
            _by_context(shape, connection.dialect.name, clock, timed), given
        )
    ]
    return [record_id for _, record_id in sorted(found, reverse=not oldest_first)[:limit]]


def _with_prefix(connection: Connection, ids: list[str], given: dict[str, Any]) -> list[str]:
    parts = (connection.scalars(WITH_PREFIX, given | {"ids": part}) for part in in_parts(ids))
    alike = {record_id for part in parts for record_id in part}
    return [each for each in ids if each in alike]


def _equalities(wanted: RecordFilter, **more: object) -> dict[str, Any]:
    names = {
        **{
            name: getattr(wanted, name)
            for name in ("instrument_id", "product", "claimed", "stream")
        },
        "sample_key": wanted.sample_id,
        "lot_key": wanted.lot,
        "prefix": wanted.sample_prefix,
    }
    given = {name: getattr(wanted, name) for name in ("task", "status", "verdict", "voided")}
    given |= more | {field: name and name_key(name) for field, name in names.items()}
    if given["prefix"] is not None:
        given["prefix_end"] = given["prefix"] + "\U0010ffff"
    return {name: value for name, value in given.items() if value is not None}


def _bounds(
    connection: Connection, wanted: RecordFilter, by: Clock, cursor: str | None
) -> dict[str, Any]:
    """`start` and (`end`, `end_id`) bound the time that gives the order."""
    bounds: dict[str, Any] = {
        "first_id": id_boundary(wanted.since or EARLIEST),
        "last_id": id_boundary(wanted.until) if wanted.until else LAST_ID,
    }
    if by == "received":
        start, ends = wanted.since, [(wanted.until or LATEST, "")]
        if cursor:
            ends.append((time_of(cursor), cursor))
            bounds["last_id"] = min(cursor, bounds["last_id"])
        if wanted.measured_since or wanted.measured_until:
            bounds["measured_since"] = wanted.measured_since or EARLIEST
            bounds["measured_until"] = wanted.measured_until or LATEST
    else:
        start, ends = wanted.measured_since, [(wanted.measured_until or LATEST, "")]
        if cursor:
            ends.append((_measured_at(connection, cursor), cursor))
    end, end_id = min(ends)
    return bounds | {"start": start or EARLIEST, "end": end, "end_id": end_id}


def _measured_at(connection: Connection, cursor: str) -> datetime:
    moment: datetime | None = connection.scalar(select(columns.scanned_at).filter_by(id=cursor))
    if moment is None:
        raise InvalidInputError(
            "The cursor is not one that this service gave.",
            "Pass the last page's `next`.",
            code="unknown_cursor",
            field="cursor",
        )
    return moment


@lru_cache(maxsize=256)
def _among_newest(shape: _Shape) -> Executable:
    """Fills the page from the newest records, as it can for any filter that most of them match."""
    newest = (
        select(columns.id, columns.context, columns.sample_key, columns.scanned_at)
        .where(columns.id >= bindparam("first_id"), columns.id < bindparam("last_id"))
        .order_by(columns.id.desc())
        .limit(bindparam("tried"))
        .subquery()
    )
    query = select(newest.c.id).where(_in_contexts(shape, newest.c), *_row_filters(shape, newest.c))
    return query.order_by(newest.c.id.desc()).limit(bindparam("limit"))


@lru_cache(maxsize=256)
def _by_name(shape: _Shape) -> Executable:
    """Sorts the entries of a sample's or lot's index, which holds all that the filters need."""
    record_id = unindexed(columns.id)
    query = select(columns.id).where(
        _in_contexts(shape, columns),
        *_row_filters(shape, columns),
        record_id >= bindparam("first_id"),
        record_id < bindparam("last_id"),
    )
    order = [record_id]
    if shape.by == "measured":
        query, order = query.where(*_in_period(columns.scanned_at)), [columns.scanned_at, record_id]
    return query.order_by(*_directed(shape, *order)).limit(bindparam("limit"))


@lru_cache(maxsize=256)
def _by_context(shape: _Shape, dialect: str, clock: str, timed: bool | None) -> Executable:
    """Merges the newest records of each matching context."""
    time = columns[clock]
    records = select(columns.id, time.label("time")).where(
        *_in_period(time), *_row_filters(shape, columns)
    )
    if shape.by == "measured":
        record_id = unindexed(columns.id)
        records = records.where(
            record_id >= bindparam("first_id"), record_id < bindparam("last_id")
        )
    records = records.order_by(*_directed(shape, time, columns.id)).limit(bindparam("limit"))
    matching = select(contexts.c.id).where(*_context_filters(shape))
    if timed is not None:
        matching = matching.where(contexts.c.timed == timed)
    if timed:
        records = records.where(columns.measured_at.is_not(None))
    if dialect == "sqlite":  # It leaves each context by itself at the first record that is too old.
        return records.where(columns.context.in_(matching))

    # Only the contexts whose first record is among the first `limit` can reach the page.
    head = records.with_only_columns(time).where(columns.context == contexts.c.id).limit(1)
    heads = matching.add_columns(head.scalar_subquery().label("time")).cte("heads")
    heads = heads.prefix_with("MATERIALIZED")
    ranks = func.rank().over(order_by=_directed(shape, heads.c.time)).label("rank")
    ranked = select(heads.c.id, ranks).where(heads.c.time.is_not(None)).subquery()
    merged = records.where(columns.context == ranked.c.id).lateral()
    return (
        select(merged)
        .select_from(ranked.join(merged, true()))
        .where(ranked.c.rank <= bindparam("limit"))
        .order_by(*_directed(shape, merged.c.time, merged.c.id))
        .limit(bindparam("limit"))
    )


def _context_filters(shape: _Shape) -> list[ColumnElement[bool]]:
    return [column == bindparam(column.name) for column in contexts.c if column.name in shape.given]


def _in_contexts(shape: _Shape, row: Any) -> ColumnElement[bool]:
    # As a test of each row rather than a join, which a planner could turn round.
    matching = select(contexts.c.id).where(*_context_filters(shape))
    return func.coalesce(row.context.in_(matching), None)


def _row_filters(shape: _Shape, row: Any) -> list[ColumnElement[bool]]:
    filters = [
        row[key] == bindparam(key) for key in ("sample_key", "lot_key") if key in shape.given
    ]
    if "prefix" in shape.given:
        key = unindexed(row.sample_key) if filters else row.sample_key
        filters += [key >= bindparam("prefix"), key < bindparam("prefix_end")]
    if "measured_since" in shape.given:
        filters.append(row.scanned_at >= bindparam("measured_since"))
        filters.append(row.scanned_at < bindparam("measured_until"))
    return filters


def _in_period(time: ColumnElement[datetime]) -> list[ColumnElement[bool]]:
    end = tuple_(bindparam("end", type_=time.type), bindparam("end_id", type_=columns.id.type))
    return [time >= bindparam("start"), tuple_(time, columns.id) < end]


def _directed(shape: _Shape, *order: ColumnElement[Any]) -> list[ColumnElement[Any]]:
    return [each.asc() if shape.oldest_first else each.desc() for each in order]
