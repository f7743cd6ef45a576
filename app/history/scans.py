"""A task's results without their spectra, archived ones included, for quality control."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, Select, bindparam, func, select

from app.history.database import in_parts
from app.history.filters import Clock, Period, RecordFilter, matching_ids
from app.history.records import records_by_id as records_by_id
from app.history.tables.records import contexts, predictions
from app.models.result import Result, Status, decode_result
from app.text.names import name_key

columns = predictions.c
SCANS: Select[*tuple[Any, ...]] = select(
    *(columns.id, columns.task, columns.version, func.coalesce(columns.sample, columns.id)),
    *(columns.sample_id, columns.instrument_id, columns.lot),
    *(columns.product, columns.claimed, columns.stream, columns.source),
    *(columns.scanned_at, columns.received_at, columns.void.is_not(None), columns.result),
)
NEXT_SAMPLE_KEY = (
    select(columns.sample_key)
    .where(columns.sample_key >= bindparam("start"), columns.sample_key < bindparam("stop"))
    .where(columns.task == bindparam("task"), columns.void.is_(None))
    .order_by(columns.sample_key)
    .limit(1)
)
SCANS_BY_ID = SCANS.where(columns.id.in_(bindparam("ids", expanding=True)))


@dataclass(frozen=True, slots=True)
class Scan:
    """`sample` is its sample's id. `measured_at` is the time of receipt where none was sent."""

    id: str
    task: str
    version: int
    sample: str
    sample_id: str | None
    instrument_id: str | None
    lot: str | None
    product: str | None
    claimed: str | None
    stream: str | None
    source: str
    measured_at: datetime
    received_at: datetime
    voided: bool
    result_json: str

    @property
    def result(self) -> Result:
        return decode_result(self.result_json)


def find_scans(
    connection: Connection,
    task: str,
    *,
    limit: int,
    oldest_first: bool = False,
    by: Clock = "received",
    received: Period = (None, None),
    measured: Period = (None, None),
    version: int | None = None,
    status: Status | None = None,
    voided: bool | None = False,
    sample_id: str | None = None,
    lot: str | None = None,
    instrument_id: str | None = None,
    product: str | None = None,
    stream: str | None = None,
) -> list[Scan]:
    """The newest scans that match. An instrument, product or stream of "" finds those without."""
    wanted = RecordFilter(
        *(task, instrument_id, lot, sample_id, status, None, *received, product, None, stream),
        *(None, *measured, voided),
    )
    found = matching_ids(
        connection,
        wanted,
        limit=limit,
        by=by,
        oldest_first=oldest_first,
        version=version,
        archived=None,
    )
    scans = {scan.id: scan for scan in scans_by_id(connection, found, voided_too=True)}
    return [scans[each] for each in found]


def scans_by_id(
    connection: Connection, ids: Collection[str], *, voided_too: bool = False
) -> list[Scan]:
    rows = (row for part in in_parts(ids) for row in connection.execute(SCANS_BY_ID, {"ids": part}))
    return [scan for row in rows if not (scan := Scan(*row)).voided or voided_too]


def sample_keys_between(
    connection: Connection, task: str, start: str, stop: str, *, limit: int
) -> list[str]:
    """The keys of the task's sample names from `start` until before `stop`, in order."""
    keys: list[str] = []
    while len(keys) < limit:
        # The smallest text above the last key, so that a much-used name is passed in one step.
        bounds = {"task": task, "start": keys[-1] + "\x01" if keys else start, "stop": stop}
        if (key := connection.scalar(NEXT_SAMPLE_KEY, bounds)) is None:
            break
        keys.append(key)
    return keys


def latest_scan_ids(connection: Connection, task: str) -> dict[str, str]:
    """The id of each instrument's newest scan, by its name as that scan has it ("" for none)."""
    return _latest(connection, task, "instrument_id")


def recorded_instruments(connection: Connection, task: str) -> list[str]:
    return [name for name in _latest(connection, task, "instrument_id") if name]


def recorded_products(connection: Connection, task: str) -> list[str]:
    return [name for name in _latest(connection, task, "product") if name]


def recorded_streams(connection: Connection, task: str) -> list[str]:
    return [name for name in _latest(connection, task, "stream") if name]


def _latest(connection: Connection, task: str, field: str) -> dict[str, str]:
    rows = connection.execute(_latest_query(field), {"task": task})
    newest = {name_key(name or ""): (name, record_id) for name, record_id in rows}
    return {name if key else "": record_id for key, (name, record_id) in sorted(newest.items())}


@cache
def _latest_query(field: str) -> Executable:
    """The name and id of the newest live record under each of the field's keys."""
    own = select(columns.id).where(columns.context == contexts.c.id).limit(1).correlate(contexts)
    timed = own.where(columns.measured_at.is_not(None))
    head = func.coalesce(
        timed.order_by(columns.received_at.desc(), columns.id.desc()).scalar_subquery(),
        own.order_by(columns.scanned_at.desc(), columns.id.desc()).scalar_subquery(),
    )
    newest = (
        select(func.max(head).label("id"))
        .where(contexts.c.task == bindparam("task"), ~contexts.c.voided)
        .group_by(contexts.c[field])
        .subquery()
    )
    name = select(columns[field]).where(columns.id == newest.c.id).scalar_subquery()
    return select(name, newest.c.id).where(newest.c.id.is_not(None))
