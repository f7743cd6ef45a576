"""Samples, as `app.history.grouping` stored them, and the queue of changes to them."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec
from sqlalchemy import Connection, func, select

from app.history.database import in_parts, run_directly, unindexed
from app.history.filters import EARLIEST, LATEST, Period
from app.history.grouping import REPLICATE_WINDOW as REPLICATE_WINDOW
from app.history.grouping import window_of
from app.history.ids import from_microseconds, microseconds
from app.history.lots import note_lots
from app.history.rows import NewRecord, encode_json
from app.history.scans import SCANS, Scan, find_scans, scans_by_id
from app.history.tables.records import predictions, scan_changes
from app.text.names import name_key

COMMITS_TAKEN = 200
MOST_STREAM_SCANS = 1_000_000

columns = predictions.c


@dataclass(frozen=True)
class Sample:
    """`scans` are those that are not voided, in order of measurement. There is at least one."""

    id: str
    scans: list[Scan]

    @property
    def sample_id(self) -> str | None:
        return self.scans[0].sample_id

    @property
    def lot(self) -> str | None:
        return self.scans[0].lot

    @property
    def measured_at(self) -> datetime:
        return self.scans[0].measured_at

    @property
    def stream(self) -> str | None:
        return self.scans[0].stream if self.window else None

    @property
    def window(self) -> tuple[datetime, datetime] | None:
        """The start and end, where it is a window of a stream."""
        return window_of(self.id)


@dataclass(frozen=True)
class ScanChange:
    """The samples of a name or stream may have changed, from those that hold `scanned_at` on.

    `record_id` is the earliest of the scans that arrived together, or the one that was voided.
    """

    task: str
    sample_key: str | None
    stream_key: str | None
    record_id: str
    scanned_at: datetime


def group_samples(scans: Iterable[Scan]) -> list[Sample]:
    """The scans by their stored sample, oldest first."""
    members: dict[str, list[Scan]] = defaultdict(list)
    for scan in sorted(scans, key=lambda each: (each.measured_at, each.id)):
        members[scan.sample].append(scan)
    return [Sample(*each) for each in members.items()]


def find_samples(
    connection: Connection,
    task: str,
    name: str,
    *,
    lot: str | None = None,
    measured: Period = (None, None),
    limit: int | None = None,
) -> list[Sample]:
    """The samples of a name that began in the period, newest first. A lot of "" means none."""
    query = select(columns.id).where(
        columns.sample_key == name_key(name),
        columns.sample.is_(None),
        columns.scanned_at >= (measured[0] or EARLIEST),
        columns.scanned_at < (measured[1] or LATEST),
        columns.task == task,
    )
    if lot is not None:
        query = query.where(unindexed(columns.lot_key).is_not_distinct_from(name_key(lot) or None))
    query = query.order_by(columns.scanned_at.desc(), columns.id.desc())
    found: list[Sample] = []
    read = 0
    while True:  # Again if voided samples have left the page short.
        firsts = list(connection.scalars(query.offset(read).limit(limit)))
        found += _samples_from(connection, firsts)[::-1]
        read += len(firsts)
        if limit is None or len(firsts) < limit or len(found) >= limit:
            return found[:limit]


def samples_by_name(
    connection: Connection, task: str, keys: Collection[str], *, most_scans: int
) -> dict[str, list[Sample]]:
    """The samples under each name key, oldest first. One with more scans is left out."""
    found: dict[str, list[Scan]] = {key: [] for key in keys}
    for part in in_parts(keys):
        counts = select(columns.sample_key).where(
            columns.sample_key.in_(part), columns.task == task
        )
        crowded = counts.group_by(columns.sample_key).having(func.count() > most_scans)
        for key in connection.scalars(crowded):
            del found[key]
        query = SCANS.add_columns(columns.sample_key).where(
            columns.sample_key.in_(found.keys() & part),
            columns.task == task,
            columns.void.is_(None),
        )
        for *fields, key in connection.execute(query):
            found[key].append(Scan(*fields))
    return {
        key: [sample for sample in group_samples(scans) if not sample.window]
        for key, scans in found.items()
    }


def samples_of(connection: Connection, record_ids: Collection[str]) -> dict[str, Sample]:
    """The whole sample of each record, also of a voided one, unless nothing is left of it."""
    scans = scans_by_id(connection, record_ids, voided_too=True)
    one_each = {scan.sample: scan for scan in scans}
    found = _samples_from(connection, [each for each in one_each if not window_of(each)])
    for sample, scan in one_each.items():
        if window := window_of(sample):
            found += _windows(connection, scan.task, scan.stream or "", window, {sample})
    by_id = {sample.id: sample for sample in found}
    return {scan.id: by_id[scan.sample] for scan in scans if scan.sample in by_id}


def stream_samples(
    connection: Connection, task: str, stream: str, *, measured: Period
) -> list[Sample]:
    """A stream's whole windows that overlap the period, oldest first."""
    since, until = measured
    # The scans just outside the period show whether a window reaches into it.
    edges = [
        scan
        for moment, period, oldest_first in [
            (since, (None, since), False),
            (since, (since, None), True),
            (until, (None, until), False),
            (until, (until, None), True),
        ]
        if moment
        for scan in find_scans(
            connection,
            task,
            stream=stream,
            by="measured",
            measured=period,
            limit=1,
            oldest_first=oldest_first,
        )
    ]

    def overlaps(window: tuple[datetime, datetime]) -> bool:
        return window[0] < (until or LATEST) and window[1] > (since or EARLIEST)

    windows = [window for scan in edges if (window := window_of(scan.sample)) and overlaps(window)]
    reach = (
        since and min([since, *(start for start, _ in windows)]),
        until and max([until, *(end for _, end in windows)]),
    )
    found = _windows(connection, task, stream, reach)
    return [sample for sample in found if sample.window and overlaps(sample.window)]


def lot_samples(connection: Connection, task: str, lot: str) -> Generator[Sample, None, None]:
    """A lot's samples, oldest first. Only those still open to more scans are held in memory."""
    query = SCANS.where(
        columns.lot_key == name_key(lot), columns.task == task, columns.void.is_(None)
    )
    ordered = query.order_by(columns.scanned_at, columns.id).execution_options(yield_per=2000)
    waiting: dict[str, Sample] = {}
    with connection.execute(ordered) as rows:
        for part in rows.partitions():
            for scan in (Scan(*row) for row in part):
                if scan.sample not in waiting:
                    waiting[scan.sample] = Sample(scan.sample, [])
                waiting[scan.sample].scans.append(scan)
            for sample in list(waiting.values()):
                window = sample.window
                longest = window[1] - window[0] if window else REPLICATE_WINDOW
                if scan.measured_at - sample.measured_at <= longest:
                    break
                yield waiting.pop(sample.id)
    yield from waiting.values()


def voided_in_lot(connection: Connection, task: str, lot: str) -> list[str]:
    """The ids of the lot's voided scans, oldest first."""
    query = select(columns.id).where(
        columns.lot_key == name_key(lot), columns.task == task, columns.void.is_not(None)
    )
    return list(connection.scalars(query.order_by(columns.scanned_at, columns.id)))


def note_scan_changes(connection: Connection, records: Sequence[NewRecord]) -> None:
    """Queue the names, streams and lots of a commit's records, as one row."""
    earliest: dict[tuple[str, str | None, str], tuple[int, str]] = {}
    lots: dict[tuple[str, str | None], int] = {}
    for each in records:
        task, stream, at = each.context.task, each.context.stream, each.scanned_at
        if stream or each.sample_key:
            key = (task, None if stream else each.sample_key, stream)
            if key not in earliest or at < earliest[key][0]:
                earliest[key] = (at, each.id)
        if each.lot_key and at >= lots.get((task, each.lot), at):
            lots[task, each.lot] = at
    if records:
        _queue(connection, list(earliest.items()), [(*key, at) for key, at in lots.items()])


def note_void(connection: Connection, scan: Scan) -> None:
    stream = name_key(scan.stream or "")
    name = None if stream else name_key(scan.sample_id or "") or None
    _queue(connection, [((scan.task, name, stream), (microseconds(scan.measured_at), scan.id))], [])


def has_scan_changes(connection: Connection) -> bool:
    return bool(run_directly(connection, "SELECT 1 FROM scan_changes LIMIT 1"))


def take_scan_changes(connection: Connection) -> list[ScanChange]:
    """Remove some queued changes, enter them in the list of lots, and return them.

    Act on them in the same transaction.
    """
    oldest = select(scan_changes).order_by(scan_changes.c.id).limit(COMMITS_TAKEN)
    commits = {number: msgspec.json.decode(text) for number, text in connection.execute(oldest)}
    connection.execute(scan_changes.delete().where(scan_changes.c.id.in_(commits)))
    note_lots(connection, (lot for _, lots in commits.values() for lot in lots))
    return [
        ScanChange(task, name, stream or None, record_id, from_microseconds(scanned_at))
        for names, _ in commits.values()
        for (task, name, stream), (scanned_at, record_id) in names
    ]


def _queue(connection: Connection, names: Sequence[object], lots: Sequence[object]) -> None:
    text = encode_json([names, lots]).decode()
    run_directly(connection, "INSERT INTO scan_changes (changes) VALUES (?)", text)


def _samples_from(connection: Connection, first_ids: Collection[str]) -> list[Sample]:
    """The samples that began with these scans, oldest first."""
    scans = scans_by_id(connection, first_ids)
    first = predictions.alias("first")
    replicates = SCANS.join_from(
        first,
        predictions,
        (columns.sample_key == first.c.sample_key) & (columns.sample == first.c.id),
    ).where(columns.void.is_(None))
    for part in in_parts(first_ids):
        scans += (Scan(*row) for row in connection.execute(replicates.where(first.c.id.in_(part))))
    return group_samples(scans)


def _windows(
    connection: Connection, task: str, stream: str, period: Period, only: Collection[str] = ()
) -> list[Sample]:
    scans = find_scans(
        connection, task, stream=stream, by="measured", measured=period, limit=MOST_STREAM_SCANS
    )
    return group_samples(scan for scan in scans if not only or scan.sample in only)
