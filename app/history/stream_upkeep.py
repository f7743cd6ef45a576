"""What is owed to a stream's scans once they are stored: announcing windows, dropping spectra."""

from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from app.history.database import Database, in_parts, insert_ignoring, lock, unindexed
from app.history.grouping import window_of
from app.history.ids import id_boundary
from app.history.lab_values import values_about
from app.history.marks import drop_spectra
from app.history.tables.records import predictions
from app.history.tables.streams import dropped_spectra, open_windows

RECORDS_A_STEP = 500

columns = predictions.c


def open_windows_of(connection: Connection, record_ids: Collection[str]) -> None:
    """Call this in the transaction that stores these scans, after it has."""
    now = datetime.now(UTC)
    for part in in_parts(record_ids):
        found = connection.execute(select(columns.sample, columns.id).where(columns.id.in_(part)))
        windows = sorted({sample: id for sample, id in found if sample}.items())
        if rows := [
            {"sample": sample, "record_id": id, "opened_at": now} for sample, id in windows
        ]:
            connection.execute(insert_ignoring(connection, open_windows), rows)


def ended_windows(connection: Connection, before: datetime) -> list[str]:
    """The open windows that had ended, and had had their first scan, by that time."""
    opened = connection.scalars(
        select(open_windows.c.sample).where(open_windows.c.opened_at < before)
    )
    return sorted(each for each in opened if (window := window_of(each)) and window[1] < before)


def close_windows(connection: Connection, samples: Collection[str]) -> list[str]:
    """Returns a record of each, except for those that another worker has closed."""
    lock(connection, "windows")
    these = open_windows.c.sample.in_(samples)
    record_ids = list(connection.scalars(select(open_windows.c.record_id).where(these)))
    connection.execute(open_windows.delete().where(these))
    return record_ids


def drop_some_spectra(database: Database, task: str, before: datetime) -> bool:
    """Drop those of the task's next stream scans received before a time. Says whether more wait.

    A window with a lab value keeps its spectra, for corrections and for training.
    """
    own, end = dropped_spectra.c.task == task, id_boundary(before)
    with database.read() as connection:
        start = connection.scalar(select(dropped_spectra.c.until_id).where(own)) or ""
        following = select(columns.id).where(
            columns.id > start,
            columns.id < end,
            unindexed(columns.task) == task,
            columns.stream.is_not(None),
        )
        ids = list(connection.scalars(following.order_by(columns.id).limit(RECORDS_A_STEP)))
    is_full = len(ids) == RECORDS_A_STEP
    with database.write() as connection:
        drop_spectra(connection, set(ids) - values_about(connection, ids).keys())
        connection.execute(dropped_spectra.delete().where(own))
        reached = max(start, ids[-1] if is_full else end)
        connection.execute(dropped_spectra.insert().values(task=task, until_id=reached))
    return is_full
