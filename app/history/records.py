"""Reading records back."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Connection, RowMapping, Select, func, select, union_all

from app.errors import NotFoundError, excerpt
from app.history.database import Database
from app.history.database import unindexed as unindexed
from app.history.ids import id_boundary
from app.history.paging import Page, read_page
from app.history.tables.records import NOT_OK, predictions
from app.models.result import ModelIdentity, Result, Status, decode_result
from app.models.targets import Verdict
from app.spectra.readers.json_body import spectrum_as_json
from app.spectra.spectrum import Spectrum

BULKY = ("value_size", "spectrum", "axis")
SUMMARY_COLUMNS = [column for column in predictions.columns if column.name not in BULKY]


@dataclass(frozen=True)
class RecordFilter:
    """`since` (included) and `until` (not) bound the time at which a record was received."""

    task: str | None = None
    instrument_id: str | None = None
    lot: str | None = None
    sample_id: str | None = None
    status: Status | None = None
    verdict: Verdict | None = None
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Record:
    """One row of history. `spectrum` is None for a cube, and where it was not asked for."""

    id: str
    received_at: datetime
    model: ModelIdentity
    caller: str
    source: str
    sample_id: str | None
    instrument_id: str | None
    lot: str | None
    measured_at: datetime | None
    result_json: str
    other_fields: dict[str, Any]
    spectrum: Spectrum | None

    @property
    def result(self) -> Result:
        return decode_result(self.result_json)

    def as_json(self) -> dict[str, Any]:
        """The result as it was sent back, with where it came from and its request."""
        names = {
            "sample_id": self.sample_id,
            "instrument_id": self.instrument_id,
            "lot": self.lot,
            "measured_at": self.measured_at,
        }
        if self.spectrum is None:
            request = {**self.other_fields, **{k: value for k, value in names.items() if value}}
        else:
            request = spectrum_as_json(self.spectrum)
        return {
            **msgspec.json.decode(self.result_json),
            "received_at": self.received_at,
            "task": self.model.task,
            "model": self.model,
            "caller": self.caller,
            "source": self.source,
            **names,
            "request": request,
        }

    @classmethod
    def from_row(cls, row: RowMapping) -> "Record":
        names = {name: row[name] for name in ("sample_id", "instrument_id", "lot", "measured_at")}
        others = msgspec.json.decode(row["request"]) if row["request"] else {}
        spectrum = None
        if row.get("spectrum") is not None:
            values = np.frombuffer(row["spectrum"], f"<f{row['value_size']}")
            axis = None if row["axis"] is None else np.frombuffer(row["axis"], "<f8")
            spectrum = Spectrum(values, axis, **names, **others)
        return cls(
            id=row["id"],
            received_at=row["received_at"],
            model=ModelIdentity(row["task"], str(row["version"]), row["sha256"], row["trained_on"]),
            caller=row["caller"],
            source=row["source"],
            result_json=row["result"],
            other_fields=others,
            spectrum=spectrum,
            **names,
        )


def get_record(connection: Connection, record_id: str) -> Record:
    row = connection.execute(select(predictions).filter_by(id=record_id)).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no record {excerpt(record_id)}.", field="id")
    return Record.from_row(row)


def list_records(
    connection: Connection,
    wanted: RecordFilter,
    *,
    cursor: str | None = None,
    limit: int,
    with_spectra: bool = False,
) -> Page[Any]:
    """A page of `Record`s, newest first."""
    ids = _matching_ids(connection, wanted, before=cursor, limit=limit + 1)
    columns = predictions.columns if with_spectra else SUMMARY_COLUMNS
    query = select(*columns).where(predictions.c.id.in_(ids))
    return read_page(
        connection, query, predictions.c.id, cursor=None, limit=limit, item=Record.from_row
    )


def scan_records(
    database: Database, wanted: RecordFilter, *, with_spectra: bool = False, chunk: int = 500
) -> Iterator[list[Record]]:
    """Every matching record, newest first, in chunks. No connection is held between them."""
    cursor = None
    while True:
        with database.read() as connection:
            page = list_records(
                connection, wanted, cursor=cursor, limit=chunk, with_spectra=with_spectra
            )
        if page.items:
            yield page.items
        if (cursor := page.next) is None:
            return


def recorded_tasks(connection: Connection) -> list[str]:
    """The tasks that have records, found by hopping through the index rather than reading it."""
    tasks: list[str] = []
    first = select(func.min(predictions.c.task))
    while task := connection.scalar(first.where(predictions.c.task > (tasks[-1] if tasks else ""))):
        tasks.append(task)
    return tasks


def _matching_ids(
    connection: Connection, wanted: RecordFilter, *, before: str | None, limit: int
) -> list[str]:
    """The newest matching ids, read through the index of the most selective filter."""
    columns = predictions.c
    query = select(columns.id).order_by(columns.id.desc()).limit(limit)
    if wanted.since is not None:
        query = query.where(columns.id >= id_boundary(wanted.since))
    ends = [end for end in (before, wanted.until and id_boundary(wanted.until)) if end]
    if ends:
        query = query.where(columns.id < min(ends))

    indexed = _indexed_columns(wanted)
    for name in ("task", "instrument_id", "lot", "sample_id", "status", "verdict"):
        if (value := getattr(wanted, name)) is not None:
            query = query.where(
                (columns[name] if name in indexed else unindexed(columns[name])) == value
            )
    # A partial index is used only by a query that repeats its condition.
    if "status" in indexed:
        query = query.where(NOT_OK)

    if wanted.task is not None or "task" not in indexed:
        return list(connection.scalars(query))
    return _across_tasks(connection, query, limit)


def _indexed_columns(wanted: RecordFilter) -> tuple[str, ...]:
    if wanted.sample_id is not None:
        return ("sample_id",)
    if wanted.lot is not None:
        return ("lot",)
    if wanted.status not in (None, "ok"):
        return ("status", "task")
    # Most records pass, so an instrument narrows those down further.
    if wanted.verdict is not None and not (wanted.verdict == "pass" and wanted.instrument_id):
        return ("verdict", "task")
    if wanted.instrument_id is not None:
        return ("instrument_id", "task")
    return () if wanted.task is None else ("task",)


def _across_tasks(connection: Connection, query: Select[str], limit: int) -> list[str]:
    parts = [
        select(query.where(predictions.c.task == task).subquery())
        for task in recorded_tasks(connection)
    ]
    ids: list[str] = []
    for start in range(0, len(parts), 100):  # SQLite bounds the terms of a union.
        ids += connection.scalars(union_all(*parts[start : start + 100]))
    return sorted(ids, reverse=True)[:limit]
