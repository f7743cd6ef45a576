"""The only changes to stored records: voiding one, archiving it, or dropping its spectrum."""

from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import Connection, select

from app.history.contexts import changed_context
from app.history.database import in_parts
from app.history.feed import add_to_feed
from app.history.lots import lock_samples, reconsider_lots
from app.history.records import Void
from app.history.rows import encode_json
from app.history.samples import note_void
from app.history.scans import Scan, scans_by_id
from app.history.tables.records import cube_maps, predictions

columns = predictions.c


def mark_void(connection: Connection, record_id: str, void: Void) -> list[Scan]:
    """Void a record, and other tasks' records of the same scan. Returns those that were not yet."""
    lock_samples(connection)
    first = connection.scalar(select(columns.linked_id).filter_by(id=record_id)) or record_id
    linked = connection.scalars(select(columns.id).filter_by(linked_id=first))
    scans = scans_by_id(connection, {first, *linked})
    for scan in scans:
        context = connection.execute(select(columns.context).filter_by(id=scan.id)).scalar_one()
        marked = {
            "void": encode_json(void).decode(),
            "context": changed_context(connection, context, "voided"),
        }
        connection.execute(predictions.update().filter_by(id=scan.id).values(marked))
        note_void(connection, scan)
        reconsider_lots(connection, scan.task, record_ids=[scan.id])
    if scans:
        add_to_feed(connection, [scan.id for scan in scans])
    return scans


def mark_archived(connection: Connection, ids: Collection[str], *, keep: Collection[str]) -> None:
    """Take records out of history, and drop their maps, and their spectra unless in `keep`."""
    lock_samples(connection)
    archived = cache(lambda context: changed_context(connection, context, "archived"))
    for part in in_parts(ids):
        connection.execute(cube_maps.delete().where(cube_maps.c.record_id.in_(part)))
        rows = _take_rows(connection, part)
        for row in rows:
            row |= {"archived": True, "context": archived(row["context"])}
            if row["id"] not in keep:
                row["spectrum"] = None
        _put_back(connection, rows)


def drop_spectra(connection: Connection, ids: Collection[str]) -> None:
    """Keep these records without their spectra."""
    lock_samples(connection)
    for part in in_parts(ids):
        _put_back(connection, [row | {"spectrum": None} for row in _take_rows(connection, part)])


# Rows are deleted and inserted again, since SQLite cannot reuse the room that a row gives up.
def _take_rows(connection: Connection, ids: Collection[str]) -> list[dict[str, Any]]:
    rows = connection.execute(select(predictions).where(columns.id.in_(ids))).mappings().all()
    connection.execute(predictions.delete().where(columns.id.in_(ids)))
    return [dict(row) for row in rows]


def _put_back(connection: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(predictions.insert(), rows)
