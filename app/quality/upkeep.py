"""Brings matches, baselines and alarms up to date with the scans that have been stored.

Storing a prediction only queues its sample's name. A worker does the rest between requests, and
any route or command that reads quality records first does what is left.
"""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from app.errors import UnavailableError
from app.history.alarms import lock_alarms
from app.history.ids import id_boundary
from app.history.lab_values import due_values
from app.history.samples import has_scan_changes, take_scan_changes
from app.prediction.site import Site
from app.quality.monitoring.chart_alarms import judge_due_charts, note_check_scans
from app.quality.monitoring.spectral_watch import retract_voided, watch_spectra
from app.quality.references.matching import match_due, note_scan_changes

# The pause between rounds grows with their cost, so that predictions keep most of the processor.
SHORTEST_PAUSE, LONGEST_PAUSE, PAUSE_PER_SECOND = 0.25, 0.7, 40
TURN_SECONDS = 1
# What a round between requests may spend on streams, whose live values must not wait.
STREAM_SECONDS = 0.06

log = logging.getLogger(__name__)
_one_at_a_time = threading.Lock()


def catch_up(site: Site, stream_seconds: float = math.inf) -> None:
    """Follow every scan that was stored before this call. Quick if there is nothing to do."""
    with _in_turn():
        _take_scan_changes(site)
        watch_spectra(site, stream_seconds)
        with site.database.read() as connection:
            is_due = bool(due_values(connection, 1))
        if is_due:
            match_due(site)
        judge_due_charts(site)


def try_to_catch_up(site: Site, stream_seconds: float = math.inf) -> None:
    """For callers that go on reading while the database takes no writes, as on a full disk."""
    with suppress(UnavailableError):
        catch_up(site, stream_seconds)


async def keep_up(site: Site) -> None:
    """Catch up for as long as a worker runs. Workers may overlap."""
    pause = SHORTEST_PAUSE
    while True:
        await asyncio.sleep(pause)
        started = time.monotonic()
        try:
            await asyncio.to_thread(try_to_catch_up, site, STREAM_SECONDS)
        except Exception:
            log.exception("lab values or alarms could not be brought up to date")
        spent = time.monotonic() - started
        pause = min(max(PAUSE_PER_SECOND * spent, SHORTEST_PAUSE), LONGEST_PAUSE)


@contextmanager
def _in_turn() -> Iterator[None]:
    """Spares threads the same work twice. If the database hangs, they do not queue for it."""
    is_held = _one_at_a_time.acquire(timeout=TURN_SECONDS)
    try:
        yield
    finally:
        if is_held:
            _one_at_a_time.release()


def _take_scan_changes(site: Site) -> None:
    started = id_boundary(datetime.now(UTC))
    while True:
        with site.database.read() as connection:
            if not has_scan_changes(connection):
                return
        with site.database.write() as connection:
            lock_alarms(connection)
            changes = take_scan_changes(connection)
            note_scan_changes(connection, changes)
            note_check_scans(connection, changes)
            retract_voided(site, connection, changes)
        # A busy line never leaves the queue empty.
        if any(change.record_id > started for change in changes):
            return
