"""What a worker does for streams between requests. Workers may overlap."""

import asyncio
import hashlib
import itertools
import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial

from sqlalchemy import Connection

from app.errors import UnavailableError
from app.history.records import records_by_id
from app.history.samples import Sample, samples_of
from app.history.stream_upkeep import close_windows, drop_some_spectra, ended_windows
from app.history.streams import STREAMS, StreamSettings
from app.models.result import Result
from app.prediction.announcements import ABOUT_A_SCAN, WEBHOOK, Event, announce, trouble_with
from app.prediction.service import Service
from app.prediction.site import Site
from app.quality.release.samples import SampleJudge, SampleResult
from app.quality.streams.trend import trend_point

# A window's last scans may still be on their way when it ends.
GRACE = timedelta(seconds=2)
# Few, since they are judged while the database's write lock is held.
WINDOWS_A_COMMIT = 4
ROUND_SECONDS = 1
ROUNDS_BETWEEN_DROPS = 30
PAUSE_SECONDS = 0.02

log = logging.getLogger(__name__)


async def tend_streams(service: Service) -> None:
    """Announce the windows that have ended, and drop the spectra that are no longer kept."""
    behind: set[str] = set()
    revision = service.rules.revision
    for turn in itertools.count():
        await asyncio.sleep(PAUSE_SECONDS * 10 if behind else ROUND_SECONDS)
        try:
            with suppress(UnavailableError):
                if service.rules.settings.get(WEBHOOK):
                    await _announce_ended(service)
                is_due = turn % ROUNDS_BETWEEN_DROPS == 0 or revision != service.rules.revision
                revision = service.rules.revision
                behind = await asyncio.to_thread(_drop_spectra, service, None if is_due else behind)
        except Exception:
            log.exception("streams could not be tended")


def announce_windows(site: Site, samples: list[str]) -> None:
    with site.database.write() as connection:
        found = samples_of(connection, close_windows(connection, samples)).values()
        judge = cache(partial(SampleJudge, site, connection))
        for sample in found:
            judged = judge(sample.scans[0].task).result(sample)
            announce(connection, _events(connection, sample, judged))


async def _announce_ended(site: Site) -> None:
    def ended() -> list[str]:
        with site.database.read() as connection:
            return ended_windows(connection, datetime.now(UTC) - GRACE)

    samples = await asyncio.to_thread(ended)
    for start in range(0, len(samples), WINDOWS_A_COMMIT):
        await asyncio.to_thread(announce_windows, site, samples[start : start + WINDOWS_A_COMMIT])
        await asyncio.sleep(PAUSE_SECONDS)


def _events(connection: Connection, sample: Sample, judged: SampleResult) -> Iterator[Event]:
    last, point = sample.scans[-1], trend_point(sample, judged)
    result = Result(
        id=last.id,
        status=judged.status,
        reasons=judged.reasons,
        predictions=judged.predictions,
        diagnostics={},
        verdict=judged.verdict,
        specification=judged.specification,
    )
    data = {
        "model": records_by_id(connection, [last.id], with_spectra=False)[last.id].model,
        **{name: getattr(last, name) for name in ABOUT_A_SCAN},
        "result": result,
        "window": {name: getattr(point, name) for name in ("start", "end", "scans", "rejected")},
    }
    # A late scan makes a new average, but a window that has failed does not fail anew.
    name = hashlib.sha256(sample.id.encode()).hexdigest()[:32]
    told = (last.task, data, last.product, last.claimed)
    yield Event(f"{name}-average-{point.scans}", "average", *told)
    if trouble := trouble_with(judged.status, judged.verdict):
        yield Event(f"{name}-{trouble}", trouble, *told)


def _drop_spectra(service: Service, only: set[str] | None) -> set[str]:
    """One step for each task that limits their age. Returns the tasks that have more to drop."""
    behind = set()
    for setting in service.rules.settings.get(STREAMS, ()):
        days = StreamSettings.model_validate(setting.body).keep_spectra_days
        if days and (only is None or setting.task in only):
            before = datetime.now(UTC) - timedelta(days=days)
            if drop_some_spectra(service.database, setting.task, before):
                behind.add(setting.task)
    return behind
