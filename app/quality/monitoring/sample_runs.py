"""Reads runs of one instrument's latest samples from history, and finds the drift in them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial

import numpy as np
from sqlalchemy import Connection

from app.errors import InvalidInputError
from app.history.alarms import (
    standing_alarms,
)
from app.history.drift_watch import (
    Watched,
)
from app.history.grouping import window_of
from app.history.lab_values import scans_of
from app.history.samples import group_samples
from app.history.scans import Scan, find_scans, records_by_id, scans_by_id
from app.history.settings import current_settings
from app.models.model import Model
from app.models.spectral_drift import RUN_SAMPLES, SHORTEST_RUN, Drift, RunJudge
from app.prediction.correction import CORRECTION, Instruments
from app.prediction.replay import as_measured
from app.prediction.site import Site, version_of
from app.quality.monitoring_settings import get_monitoring
from app.text.names import name_key, same_name

SCANS_A_SAMPLE = 3
MOST_SCANS = 4096
# Every run is judged, for up to MOST_RUNS new samples at once. Of an instrument that keeps sending
# more than BUSY_SAMPLES at a time, a few runs are, so that watching does not slow predictions.
MOST_RUNS, BUSY_SAMPLES = 256, 20
BUSY = timedelta(seconds=1)

Run = Sequence[Sequence[Scan]]  # Samples in order of arrival, each its replicates.


@dataclass(frozen=True)
class Finding:
    run: Run
    drift: Drift


class InstrumentRuns:
    """Judges runs of one instrument's samples, as its present correction sees them."""

    def __init__(
        self, site: Site, connection: Connection, model: Model, instrument_id: str
    ) -> None:
        self._connection, self.model, self.instrument_id = connection, model, instrument_id
        self._site, self.task = site, model.identity.task
        settings = current_settings(connection, kind=CORRECTION, task=self.task)
        found = Instruments.of(settings).correction(model.identity.sha256, instrument_id)
        self.correction = found.version if found else None
        self._rule = found.rule if found else None
        self._monitoring = get_monitoring(connection, self.task)
        self._find = partial(
            find_scans,
            connection,
            self.task,
            instrument_id=instrument_id,
            version=version_of(model),
        )
        every = standing_alarms(
            connection, self.task, instrument_id=instrument_id, charts=["spectra"]
        )
        self.alarms = [alarm for alarm in every if alarm.version == version_of(model)]
        self.open = next((alarm for alarm in self.alarms if alarm.state == "open"), None)

    def new_findings(self, watched: Watched | None) -> list[Finding]:
        """The drift in each run that ends with a sample which has not been watched."""
        last = watched.record_id if watched else ""
        is_recent = watched is not None and datetime.now(UTC) - watched.at < BUSY
        samples = self.samples(last, 2 * BUSY_SAMPLES if is_recent else MOST_RUNS)
        ends = [n + 1 for n, scans in enumerate(samples) if max(s.id for s in scans) > last]
        ends = [end for end in ends if end >= SHORTEST_RUN][-MOST_RUNS:]
        if is_recent and len(ends) > BUSY_SAMPLES:
            ends = ends[-2 * BUSY_SAMPLES :][::-SHORTEST_RUN][::-1]
        return self.judge([samples[:end][-RUN_SAMPLES:] for end in ends])

    def samples(self, after: str, most: int, until: datetime | None = None) -> Run:
        """Up to `most` samples with a scan newer than the record `after`, and a run before them."""
        # A run that reached back beyond an accepted drift would lie between two normals.
        since = max((alarm.closed_at for alarm in self.alarms if alarm.closed_at), default=None)
        limit = 2 * RUN_SAMPLES
        while True:
            scans = self._find(received=(since, until), limit=limit)
            samples = _in_order([scan for scan in scans if self._counts(scan)])
            old = sum(max(scan.id for scan in each) <= after for each in samples)
            # One more than a run, since the oldest may lack some of its scans.
            enough = old > RUN_SAMPLES or len(samples) > most + RUN_SAMPLES
            # More replicates of the latest sample, as a stream sends, are no reason to read on.
            is_idle = len(samples) < 2 or (bool(after) and old == len(samples))
            if enough or is_idle or len(scans) < limit or limit >= MOST_SCANS:
                return samples[-(most + RUN_SAMPLES) :]
            if all(scan.stream for scan in scans):
                return self._windows(after, most, since, until)
            limit = min(4 * limit, MOST_SCANS)

    def _windows(
        self, after: str, most: int, since: datetime | None, until: datetime | None
    ) -> Run:
        """As `samples`, for a stream: a few scans of each window, without reading the others."""
        before, old = None, 0
        scans: list[Scan] = []
        for _ in range(most + RUN_SAMPLES):
            found = self._find(
                by="measured", received=(None, until), measured=(None, before), limit=SCANS_A_SAMPLE
            )
            found = [scan for scan in found if since is None or scan.received_at >= since]
            if not found:
                break
            scans += filter(self._counts, found)
            old += found[0].id <= after
            if old >= RUN_SAMPLES:
                break
            window = window_of(found[-1].sample)
            before = window[0] if window else found[-1].measured_at
        return _in_order(scans)

    def judge(self, runs: Sequence[Run]) -> list[Finding]:
        if not runs:
            return []
        accepted = [
            (alarm.closed_by_correction, alarm.evidence.signature)
            for alarm in self.alarms
            if alarm.state == "closed" and alarm.evidence
            if (alarm.closed_by_correction or alarm.correction) == self.correction
        ]
        corrected = self._fitted_look() + [signature for by, signature in accepted if by]
        normals = corrected + [signature for by, signature in accepted if not by]
        # An instrument that goes back to how it was keeps a bias that it no longer needs.
        return list(self._findings(runs, normals, origin_is_normal=not corrected))

    def _fitted_look(self) -> list[list[float]]:
        """The signature of the samples that a slope and bias was fitted to, if they had drifted."""
        if not self._rule or not self._rule.adjustments or self._rule.borrows:
            return []
        ids = scans_of(self._connection, self._rule.lab_values[-10 * RUN_SAMPLES :]).values()
        scans = scans_by_id(self._connection, {each for own in ids for each in own})
        own = [scan for scan in scans if same_name(scan.instrument_id or "", self.instrument_id)]
        found = self._findings([_in_order(own)[-RUN_SAMPLES:]], [], origin_is_normal=True)
        return [each.drift.signature for each in found]

    def _counts(self, scan: Scan) -> bool:
        if scan.source == "cube" or self._monitoring.is_check_sample(scan.sample_id):
            return False
        result = scan.result
        return result.status != "rejected" and result.correction == self.correction

    def _findings(
        self, runs: Sequence[Run], normals: Sequence[list[float]], *, origin_is_normal: bool
    ) -> Iterator[Finding]:
        every = {scan.id: scan for run in runs for sample in run for scan in sample}
        lot_of = {scan.id: name_key(scan.lot or "") or scan.sample for scan in every.values()}
        records = records_by_id(self._connection, every)
        spectra = {}
        for record_id, spectrum in as_measured(self._site, list(records.values())).items():
            with suppress(InvalidInputError):  # It was scanned for a version with another range.
                spectra[record_id] = self.model.aligner.values(spectrum)
        if not spectra:
            return
        values = np.array(list(spectra.values()), np.float32)
        values = self._rule.before(values) if self._rule else values
        row_of = {record_id: row for row, record_id in enumerate(spectra)}
        for whole in runs:
            run = [kept for each in whole if (kept := [s for s in each if s.id in row_of])]
            if len(run) < SHORTEST_RUN:
                continue
            scans = [scan for each in run for scan in each]
            samples = np.repeat(np.arange(len(run)), [len(each) for each in run])
            lots = np.unique([lot_of[scan.id] for scan in scans], return_inverse=True)[1]
            rows = values[[row_of[scan.id] for scan in scans]]
            if drift := _run_judge(self.model)(
                rows, samples, lots, normals, origin_is_normal=origin_is_normal
            ):
                yield Finding(run, drift)


@lru_cache(maxsize=32)
def _run_judge(model: Model) -> RunJudge:
    assert model.manifest.drift is not None
    return RunJudge(model.manifest.drift)


def _in_order(scans: Sequence[Scan]) -> Run:
    samples = [sample.scans[:SCANS_A_SAMPLE] for sample in group_samples(scans)]
    return sorted(samples, key=lambda each: min(scan.id for scan in each))
