"""Bounded reads of a task's records by sample, lot and instrument, for quality control."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from sqlalchemy import Connection, Executable, bindparam, func, select, union_all

from app.history.database import in_parts as in_parts
from app.history.database import unindexed
from app.history.records import SUMMARY_COLUMNS, Record
from app.history.tables.records import predictions
from app.models.result import Result, decode_result

columns = predictions.c
WHEN = func.coalesce(columns.measured_at, columns.received_at)
SCAN_COLUMNS = (
    *(columns.id, columns.version, columns.sample_id, columns.instrument_id, columns.lot),
    *(WHEN.label("measured_at"), columns.received_at, columns.result),
)
LAST_ID = "g"  # Sorts above every record's id.


@dataclass(frozen=True, slots=True)
class Scan:
    """A record without its spectrum. `measured_at` is the time of receipt where none was sent."""

    id: str
    version: int
    sample_id: str | None
    instrument_id: str | None
    lot: str | None
    measured_at: datetime
    received_at: datetime
    result_json: str

    @property
    def result(self) -> Result:
        return decode_result(self.result_json)


def spellings(name: str) -> list[str]:
    """As given, in capitals and in small letters. Only A to Z change, as in SQL."""
    raw = name.encode()
    return list(dict.fromkeys([name, raw.upper().decode(), raw.lower().decode()]))


def find_scans(
    connection: Connection,
    task: str,
    *,
    limit: int,
    oldest_first: bool = False,
    ids: tuple[str, str] = ("", LAST_ID),
    measured: tuple[datetime, datetime] | None = None,
    **equal: str | int | None,
) -> list[Scan]:
    """Newest first, within the ranges `ids` and `measured`, and with the columns in `equal`."""
    equal = {name: value for name, value in equal.items() if value is not None}
    query = _scans_query(tuple(equal), oldest_first, measured is not None)
    bounds = dict(zip(("first", "last", "start", "end"), (*ids, *(measured or ())), strict=False))
    rows = connection.execute(query, {"task": task, "limit": limit, **bounds, **equal})
    return [Scan(*row) for row in rows]


def scans_named(connection: Connection, task: str, name: str, *, limit: int) -> list[Scan]:
    """The newest `limit` scans under each of the name's spellings."""
    names = spellings(name)
    given = {f"name{index}": each for index, each in enumerate(names)}
    rows = connection.execute(_named_query(len(names)), {"task": task, "limit": limit, **given})
    return [Scan(*row) for row in rows]


def scans_by_id(connection: Connection, ids: Collection[str]) -> list[Scan]:
    return [
        Scan(*row)
        for part in in_parts(ids)
        for row in connection.execute(select(*SCAN_COLUMNS).where(columns.id.in_(part)))
    ]


def records_by_id(
    connection: Connection, ids: Collection[str], *, with_spectra: bool = True
) -> dict[str, Record]:
    """An id that is not there, as after archiving, is left out."""
    query = select(*(predictions.columns if with_spectra else SUMMARY_COLUMNS))
    return {
        row["id"]: Record.from_row(row)
        for part in in_parts(ids)
        for row in connection.execute(query.where(columns.id.in_(part))).mappings()
    }


def recorded_instruments(connection: Connection, task: str, *, limit: int) -> list[str]:
    """Those that have scanned for the task, found by hopping through the index."""
    following = select(func.min(columns.instrument_id)).where(
        columns.instrument_id > bindparam("after")
    )
    found: list[str] = []
    name = ""
    for _ in range(10 * limit):
        name = connection.scalar(following, {"after": name})
        if name is None or len(found) == limit:
            break
        if find_scans(connection, task, instrument_id=name, limit=1):
            found.append(name)
    return found


# Building a statement costs more than running it, so each shape is built once.
@cache
def _scans_query(filters: tuple[str, ...], oldest_first: bool, timed: bool) -> Executable:
    # A name may be reused for years, but a lot ends.
    indexed = next(
        ({name} for name in ("lot", "sample_id") if name in filters), {"task", "instrument_id"}
    )
    query = select(*SCAN_COLUMNS).where(
        columns.id >= bindparam("first"),
        columns.id < bindparam("last"),
        *(
            (columns[name] if name in indexed else unindexed(columns[name])) == bindparam(name)
            for name in ("task", *filters)
        ),
    )
    if timed:
        query = query.where(WHEN.between(bindparam("start"), bindparam("end")))
    order = columns.id if oldest_first else columns.id.desc()
    return query.order_by(order).limit(bindparam("limit"))


@cache
def _named_query(count: int) -> Executable:
    newest = (
        select(*SCAN_COLUMNS)
        .where(unindexed(columns.task) == bindparam("task"))
        .order_by(columns.id.desc())
        .limit(bindparam("limit"))
    )
    parts = (newest.where(columns.sample_id == bindparam(f"name{at}")) for at in range(count))
    return union_all(*(select(part.subquery()) for part in parts))
