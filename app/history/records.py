"""Reading records back."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Connection, RowMapping, bindparam, select

from app.errors import NotFoundError
from app.history.database import Database, in_parts
from app.history.filters import RecordFilter as RecordFilter
from app.history.filters import matching_ids
from app.history.packing import unpack_values
from app.history.paging import Page
from app.history.tables.records import axes, predictions
from app.models.result import ModelIdentity, Result, decode_result
from app.spectra.readers.json_body import spectrum_as_json
from app.spectra.spectrum import NAME_FIELDS, Floats, Spectrum

# What a spectrum says of itself, and has a column.
SENT_NAMES = (*NAME_FIELDS, "measured_at")

WHOLE = select(predictions).where(predictions.c.id.in_(bindparam("ids", expanding=True)))
WITHOUT_SPECTRA = WHOLE.with_only_columns(
    *(column for column in predictions.columns if column.name not in ("axis_id", "spectrum"))
)


class Void(msgspec.Struct, frozen=True):
    """The mark on a scan that was a mistake."""

    at: datetime
    by: str
    reason: str


@dataclass(frozen=True, slots=True)
class Record:
    """One row of history. `sample` is the id of its sample.

    `spectrum` is None for a cube, where it was not asked for, and where it is no longer kept.
    """

    id: str
    received_at: datetime
    model: ModelIdentity
    caller: str
    source: str
    sample_id: str | None
    instrument_id: str | None
    lot: str | None
    product: str | None
    claimed: str | None
    stream: str | None
    measured_at: datetime | None
    sample: str
    linked_id: str | None
    void: Void | None
    archived: bool
    result_json: str
    other_fields: dict[str, Any]
    spectrum: Spectrum | None

    @property
    def result(self) -> Result:
        return decode_result(self.result_json)

    def as_json(self) -> dict[str, Any]:
        """The result as it was sent back, with where it came from and its request."""
        names = {name: getattr(self, name) for name in SENT_NAMES}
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
            "sample": self.sample,
            "linked_id": self.linked_id,
            "void": self.void,
            "request": request,
        }


def find_record(connection: Connection, record_id: str, *, with_spectrum: bool = False) -> Record:
    """A record, even if it has been archived."""
    record = records_by_id(connection, [record_id], with_spectra=with_spectrum).get(record_id)
    if record is None:
        raise NotFoundError(
            "There is no record {id!r}.", code="no_record", field="id", id=record_id
        )
    return record


def get_record(connection: Connection, record_id: str) -> Record:
    """A record of history, with its spectrum."""
    record = find_record(connection, record_id, with_spectrum=True)
    if record.archived:
        raise NotFoundError(
            "The record {id!r} has been archived.",
            "The audit trail names the archive's file.",
            code="record_archived",
            field="id",
            id=record_id,
        )
    return record


def records_by_id(
    connection: Connection, ids: Collection[str], *, with_spectra: bool = True
) -> dict[str, Record]:
    """Voided and archived records too. An unknown id is left out."""
    query = WHOLE if with_spectra else WITHOUT_SPECTRA
    rows = [
        row for part in in_parts(ids) for row in connection.execute(query, {"ids": part}).mappings()
    ]
    points = {
        axis_id: np.frombuffer(stored, "<f8")
        for part in in_parts({row.get("axis_id") for row in rows} - {None})
        for axis_id, stored in connection.execute(select(axes).where(axes.c.id.in_(part)))
    }
    return {row["id"]: _record(row, points) for row in rows}


def list_records(
    connection: Connection,
    wanted: RecordFilter,
    *,
    cursor: str | None = None,
    limit: int,
    with_spectra: bool = False,
) -> Page[Any]:
    """A page of `Record`s, newest first, without archived ones."""
    ids = matching_ids(connection, wanted, cursor=cursor, limit=limit + 1)
    records = records_by_id(connection, ids[:limit], with_spectra=with_spectra)
    following = ids[limit - 1] if len(ids) > limit else None
    return Page(items=[records[each] for each in ids[:limit]], next=following)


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


def _record(row: RowMapping, points: dict[str, Floats]) -> Record:
    names = {name: row[name] for name in SENT_NAMES}
    others = msgspec.json.decode(row["request"]) if row["request"] else {}
    spectrum = None
    if row.get("spectrum") is not None:
        values = unpack_values(row["spectrum"], row["value_size"], row["packing"])
        axis = points[row["axis_id"]] if row["axis_id"] else None
        spectrum = Spectrum(values, axis, **names, **others)
    return Record(
        id=row["id"],
        received_at=row["received_at"],
        model=ModelIdentity(row["task"], str(row["version"]), row["sha256"], row["trained_on"]),
        caller=row["caller"],
        source=row["source"],
        sample=row["sample"] or row["id"],
        linked_id=row["linked_id"],
        void=msgspec.json.decode(row["void"], type=Void) if row["void"] else None,
        archived=bool(row["archived"]),
        result_json=row["result"],
        other_fields=others,
        spectrum=spectrum,
        **names,
    )
