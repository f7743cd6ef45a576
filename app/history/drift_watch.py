"""How far each instrument's scans have been watched for spectral drift, by any worker."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from app.history.tables.quality import drift_watch
from app.history.tables.records import predictions

Instrument = tuple[str, str]  # A task, and an instrument's key.
EVERYTHING: Instrument = ("", "")

columns = drift_watch.c


class Watched(NamedTuple):
    record_id: str
    at: datetime


def unwatched_record(connection: Connection) -> str | None:
    """The id of the newest record of all, unless the watch has reached it."""
    newest = select(func.max(predictions.c.id)).scalar_subquery()
    reached = select(columns.record_id).filter_by(task="", instrument_key="").scalar_subquery()
    found: str | None = connection.scalar(select(func.nullif(newest, reached)))
    return found


def watched_instruments(connection: Connection) -> dict[Instrument, Watched]:
    rows = connection.execute(select(drift_watch))
    return {(task, key): Watched(record_id, at) for task, key, record_id, at in rows}


def advance_watch(connection: Connection, reached: Mapping[Instrument, str]) -> None:
    """Call it under the lab values' lock."""
    now = datetime.now(UTC)
    for (task, key), record_id in reached.items():
        row, place = (
            {"record_id": record_id, "watched_at": now},
            {"task": task, "instrument_key": key},
        )
        if not connection.execute(drift_watch.update().filter_by(**place), row).rowcount:
            connection.execute(drift_watch.insert(), row | place)
