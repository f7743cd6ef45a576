"""What needs a person now: open alarms, waiting lab values and silent instruments."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from sqlalchemy import Connection

from app.history.alarms import Alarm, open_alarms
from app.history.contexts import recorded_tasks
from app.history.ids import time_of
from app.history.lab_values import count_waiting
from app.history.scans import find_scans, latest_scan_ids
from app.prediction.correction import retired_instruments
from app.text.names import name_key

SHORTEST_SILENCE, LONGEST_SILENCE = timedelta(hours=1), timedelta(days=30)
FEWEST_REQUESTS, LATEST_SCANS = 10, 200


@dataclass(frozen=True)
class WaitingValues:
    task: str
    unmatched: int
    ambiguous: int
    held: int


@dataclass(frozen=True)
class SilentInstrument:
    task: str
    instrument_id: str | None
    last_received_at: datetime


@dataclass(frozen=True)
class Attention:
    """Alarms are newest first.

    An instrument is silent after an hour without a scan, or after twice the longest pause among
    its latest 200 scans if that is longer. It is listed for 30 days, unless it is retired.
    """

    alarms: list[Alarm]
    lab_values: list[WaitingValues]
    silent_instruments: list[SilentInstrument]


def attention(connection: Connection, task: str | None = None) -> Attention:
    waiting = count_waiting(connection, task)
    tasks = [task] if task else recorded_tasks(connection)
    return Attention(
        open_alarms(connection, task)[::-1],
        [WaitingValues(name, **counts) for name, counts in sorted(waiting.items())],
        [each for name in tasks for each in _silent(connection, name, datetime.now(UTC))],
    )


def _silent(connection: Connection, task: str, now: datetime) -> list[SilentInstrument]:
    retired, silent = retired_instruments(connection, task), []
    for name, record_id in latest_scan_ids(connection, task).items():
        last = time_of(record_id)
        if name_key(name) in retired or not SHORTEST_SILENCE < now - last < LONGEST_SILENCE:
            continue
        scans = find_scans(connection, task, instrument_id=name, limit=LATEST_SCANS)
        times = sorted({scan.received_at for scan in scans})
        pauses = [later - earlier for earlier, later in pairwise(times)]
        if len(times) >= FEWEST_REQUESTS and now - last > 2 * max(pauses):
            silent.append(SilentInstrument(task, name or None, last))
    return silent
