"""Decides which sample each new scan belongs to, in the commit that stores it.

Scans of one task, name and lot (without a lot, also of one instrument) form a series. In order of
measurement, a scan starts a sample unless it lies within the replicate window of the last one that
did. So samples do not depend on the order of arrival. Times here are in microseconds.
"""

import hashlib
from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache

import msgspec
from sqlalchemy import BigInteger, Connection, bindparam, select, type_coerce

from app.history.contexts import Context
from app.history.database import in_parts, run_directly, unindexed
from app.history.ids import MICROSECOND, from_microseconds, microseconds
from app.history.lots import lock_samples
from app.history.rows import SAMPLE, NewRecord
from app.history.streams import stream_settings
from app.history.tables.records import predictions
from app.text.names import name_key

# Plants reuse names such as "1" every shift, or every hour.
REPLICATE_WINDOW = timedelta(minutes=30)
WINDOW = REPLICATE_WINDOW // MICROSECOND

Series = tuple[str, str | None, str | None, str]  # task, name, lot and instrument, as keys
Start = tuple[int, str]  # the time and id of a sample's first scan


def assign_samples(connection: Connection, records: Sequence[NewRecord]) -> dict[Series, int]:
    """Set the sample of each record, before it is inserted.

    Returns the series that a late scan has upset, each with the time from which to `regroup` it.
    """
    _assign_windows(connection, [each for each in records if each.context.stream])
    named = [each for each in records if each.sample_key and not each.context.stream]
    if not named:
        return {}
    named.sort(key=lambda each: (each.scanned_at, each.id))
    lock_samples(connection)
    starts = _stored_starts(connection, named)
    upset: dict[Series, int] = {}
    for record in named:
        context, scan = record.context, (record.scanned_at, record.id)
        series = _series(context.task, record.sample_key, record.lot_key, context.instrument_id)
        known = starts[series]
        place = bisect(known, scan)
        if place and scan[0] - known[place - 1][0] <= WINDOW:
            record.values[SAMPLE] = known[place - 1][1]
            continue
        if place < len(known) and known[place][0] - scan[0] <= WINDOW:
            upset.setdefault(series, scan[0])
        known.insert(place, scan)
    return upset


def regroup(connection: Connection, series: Series, since: int) -> None:
    """Decide the samples of a series again, from a time at which one starts."""
    task, sample_key, lot_key, _ = series
    columns = predictions.c
    time = type_coerce(columns.scanned_at, BigInteger)
    query = select(time, columns.id, columns.sample, columns.instrument_id, columns.stream).where(
        columns.sample_key == sample_key,
        unindexed(columns.lot_key).is_not_distinct_from(lot_key),
        columns.task == task,
        time >= since,
    )
    moves = []
    start: Start | None = None
    for at, record_id, stored, instrument_id, stream in sorted(connection.execute(query)):
        own = _series(task, sample_key, lot_key, name_key(instrument_id or ""))
        if own != series or name_key(stream or ""):
            continue
        if start is None or at - start[0] > WINDOW:
            start = (at, record_id)
        if (sample := None if start[1] == record_id else start[1]) != stored:
            moves.append({"record": record_id, "sample": sample})
    if moves:
        connection.execute(predictions.update().where(columns.id == bindparam("record")), moves)


def window_of(sample: str) -> tuple[datetime, datetime] | None:
    """The start and end that the id of a stream's sample holds. None for any other sample."""
    *ends, _ = sample.split("_")
    return (from_microseconds(int(ends[0])), from_microseconds(int(ends[1]))) if ends else None


def _series(task: str, sample_key: str | None, lot_key: str | None, instrument: str) -> Series:
    return (task, sample_key, lot_key, "" if lot_key else instrument)


def _stored_starts(connection: Connection, named: Sequence[NewRecord]) -> dict[Series, list[Start]]:
    starts: dict[Series, list[Start]] = defaultdict(list)
    reach = (named[0].scanned_at - WINDOW, named[-1].scanned_at + WINDOW)
    for keys in in_parts({each.sample_key for each in named}):
        query = (
            "SELECT task, sample_key, lot_key, instrument_id, scanned_at, id FROM predictions "
            f"WHERE sample_key IN ({','.join('?' * len(keys))}) AND sample IS NULL "
            "AND scanned_at BETWEEN ? AND ?"
        )
        for task, key, lot, instrument, at, first in run_directly(connection, query, *keys, *reach):
            insort(starts[_series(task, key, lot, name_key(instrument or ""))], (at, first))
    return starts


def _assign_windows(connection: Connection, streamed: Sequence[NewRecord]) -> None:
    """A stream's sample is one window on the clock, of one lot and product."""
    if not streamed:
        return
    settings = cache(lambda task: stream_settings(connection, task))

    @cache
    def label(context: Context, lot_key: str | None) -> str:
        names = msgspec.json.encode([context.task, context.stream, lot_key, context.product])
        return hashlib.blake2b(names, digest_size=8).hexdigest()

    for each in streamed:
        window = settings(each.context.task).window_of(from_microseconds(each.scanned_at))
        start, end = map(microseconds, window)
        each.values[SAMPLE] = f"{start}_{end}_{label(each.context, each.lot_key)}"
