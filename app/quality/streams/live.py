"""What a stream or an instrument reads now, and whether a controller may act on it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from typing import Literal

import msgspec
from sqlalchemy import Connection

from app.errors import BrokenModelError, NotFoundError
from app.history.alarms import alarm_doubt, holding_alarms
from app.history.ids import MICROSECOND
from app.history.scans import Scan, find_scans, recorded_streams
from app.history.streams import StreamSettings, stream_settings
from app.models.manifest import Manifest
from app.models.result import Result
from app.prediction.assessment import Assessor
from app.prediction.site import Site
from app.quality.monitoring_settings import Monitoring, get_monitoring
from app.quality.streams.averaging import average
from app.text.names import name_key

MOST_AVERAGED = 5000
# An instrument's latest scan of a product is looked for among so many, past its check samples.
RECENT_SCANS = 30
SHORTEST_SILENCE = timedelta(seconds=10)

Quality = Literal["good", "uncertain", "bad", "stale"]


class LiveValue(msgspec.Struct, kw_only=True):
    """A stream's moving average, or an instrument's latest result.

    It is `bad` if rejected, and `uncertain` if suspect, under an alarm, or from a simulated model.
    `unfit` names the targets that are uncertain whatever the quality. `age_seconds` counts from the
    latest scan's measurement, so that scans which arrive late are old when they do.
    """

    stream: str | None
    instrument_id: str | None
    lot: str | None
    product: str | None
    measured_at: datetime
    age_seconds: float
    scans: int
    rejected: int
    quality: Quality
    unfit: list[str]
    result: Result


class LiveValues:
    """Reads a task's live values, and its settings and alarms once."""

    def __init__(self, site: Site, connection: Connection, task: str) -> None:
        site.store.versions(task)
        self._site, self._connection, self._task = site, connection, task
        self._assess = Assessor(site.store, connection, task)
        self._manifest = cache(self._read_manifest)
        self._alarms = holding_alarms(connection, task)

    @cached_property
    def settings(self) -> StreamSettings:
        return stream_settings(self._connection, self._task)

    @cached_property
    def _monitoring(self) -> Monitoring:
        return get_monitoring(self._connection, self._task)

    def of_every_stream(self) -> list[LiveValue]:
        found = map(self.of_stream, recorded_streams(self._connection, self._task))
        return [self.or_stale(each) for each in found if each]

    def or_stale(self, value: LiveValue) -> LiveValue:
        """The value, marked as stale if its stream has been silent for a window."""
        is_stale = value.age_seconds > max(self.settings.window, SHORTEST_SILENCE).total_seconds()
        return msgspec.structs.replace(value, quality="stale") if is_stale else value

    def of_stream(self, stream: str) -> LiveValue | None:
        if not (scans := self._last_window(stream)):
            return None
        results = [scan.result for scan in scans]
        mean = average(results, self.settings.max_rejected)
        found = self._assess(scans[-1].version, results, mean)
        mean.id, mean.verdict, mean.specification = scans[-1].id, found.verdict, found.specification
        mean.predictions, mean.reasons = found.predictions or None, [*mean.reasons, *found.reasons]
        return self._value(scans, mean, sum(each.status == "rejected" for each in results))

    def of_instrument(self, instrument_id: str) -> LiveValue | None:
        """Its latest scan that is neither a check sample nor of a stream."""
        recent = find_scans(
            self._connection, self._task, instrument_id=instrument_id, stream="", limit=RECENT_SCANS
        )
        scans = [scan for scan in recent if not self._monitoring.is_check_sample(scan.sample_id)]
        if not scans:
            return None
        latest = max(scans, key=lambda scan: (_time_of(scan), scan.id))
        result = latest.result
        return self._value([latest], result, int(result.status == "rejected"))

    def _last_window(self, stream: str) -> list[Scan]:
        """The scans of one window's length up to the latest, of its lot, product and version."""
        connection, task, window = self._connection, self._task, self.settings.window
        if not (arrived := find_scans(connection, task, stream=stream, limit=1)):
            return []
        # A scan that was dated in the future by mistake must not hide those that arrive after it.
        last = arrived[0].measured_at
        period = (last - window, max(last, datetime.now(UTC)) + MICROSECOND)
        scans = find_scans(
            connection, task, stream=stream, by="measured", measured=period, limit=MOST_AVERAGED
        )
        latest = (scans or arrived)[0]
        start, key = latest.measured_at - window, cache(name_key)

        def run_of(scan: Scan) -> tuple[int, str, str]:
            return scan.version, key(scan.lot or ""), key(scan.product or "")

        run = run_of(latest)
        return [s for s in (scans or arrived)[::-1] if s.measured_at > start and run_of(s) == run]

    def _value(self, scans: Sequence[Scan], result: Result, rejected: int) -> LiveValue:
        latest = scans[-1]
        alarms = [
            alarm.id for alarm in self._alarms if alarm.holds(latest) or alarm.holds(scans[0])
        ]
        result.reasons += [alarm_doubt(number) for number in alarms]
        if alarms and result.verdict == "pass":
            result.verdict = "review"
        manifest = self._manifest(latest.version)
        is_measured = manifest is not None and manifest.trained_on == "measured"
        is_trusted = result.status == "ok" and is_measured and not alarms
        return LiveValue(
            stream=latest.stream,
            instrument_id=latest.instrument_id,
            lot=latest.lot,
            product=latest.product,
            measured_at=latest.measured_at,
            age_seconds=max(0, (datetime.now(UTC) - _time_of(latest)).total_seconds()),
            scans=len(scans),
            rejected=rejected,
            quality="bad" if result.status == "rejected" else "good" if is_trusted else "uncertain",
            unfit=_unfit(manifest, result) if manifest else [],
            result=result,
        )

    def _read_manifest(self, version: int) -> Manifest | None:
        with suppress(NotFoundError, BrokenModelError):
            return self._site.store.manifest(self._task, version)
        return None


def _unfit(manifest: Manifest, result: Result) -> list[str]:
    """If any target is unfit, so are the calculated values, which may rest on it."""
    fit = {target.name for target in manifest.targets if manifest.is_fit(target)}
    if len(fit) == len(manifest.targets):
        return []
    return [name for name in result.predictions or () if name not in fit]


def _time_of(scan: Scan) -> datetime:
    """An instrument's clock may be ahead, but no scan is newer than its arrival."""
    return min(scan.measured_at, scan.received_at)
