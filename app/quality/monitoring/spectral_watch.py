"""Watches each instrument's latest samples for drift that shows in the spectra alone.

This reads what has been stored, away from any request. An alarm takes effect as a setting, so
every worker widens the same results, and replay gives the stored answer.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial

import numpy as np
from sqlalchemy import Connection

from app.errors import BrokenModelError, InvalidInputError, NotFoundError, excerpt
from app.history.alarms import (
    Alarm,
    DriftEvidence,
    SampleForLab,
    SpectralDrift,
    lock_alarms,
    open_alarms,
    standing_alarms,
    update_alarm,
)
from app.history.audit import Author
from app.history.contexts import recorded_tasks
from app.history.drift_watch import (
    EVERYTHING,
    Instrument,
    Watched,
    advance_watch,
    unwatched_record,
    watched_instruments,
)
from app.history.due_charts import Series
from app.history.filters import Period
from app.history.grouping import window_of
from app.history.ids import MICROSECOND, time_of
from app.history.lab_checks import LabCheck, Window, latest_checks
from app.history.lab_values import lock_lab_values, scans_of
from app.history.samples import ScanChange, group_samples
from app.history.scans import Scan, find_scans, latest_scan_ids, records_by_id, scans_by_id
from app.history.settings import current_settings
from app.models.model import Model
from app.models.spectral_drift import RUN_SAMPLES, SHORTEST_RUN, Drift, RunJudge
from app.models.targets import Target, ValueTarget
from app.prediction.correction import CORRECTION, Instruments
from app.prediction.replay import as_measured
from app.prediction.site import Site, version_of
from app.quality.distributions import f_critical
from app.quality.monitoring.alarming import (
    SERVICE,
    change_state,
    ended,
    raise_alarm,
    retract,
    widen_results,
)
from app.quality.monitoring.lab_performance import sift
from app.quality.monitoring_settings import get_monitoring
from app.text.names import name_key, same_name

SCANS_A_SAMPLE = 3
MOST_SCANS = 4096
# Every run is judged, for up to MOST_RUNS new samples at once. Of an instrument that keeps sending
# more than BUSY_SAMPLES at a time, a few runs are, so that watching does not slow predictions.
MOST_RUNS, BUSY_SAMPLES = 256, 20
BUSY = timedelta(seconds=1)
GROWTH = 1.2
FEWEST_LAB_VALUES, MOST_LAB_VALUES = 3, 200

Run = Sequence[Sequence[Scan]]  # Samples in order of arrival, each its replicates.


@dataclass(frozen=True)
class Finding:
    run: Run
    drift: Drift


class _Watcher:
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
                return self._windows(after, most, (since, until))
            limit = min(4 * limit, MOST_SCANS)

    def _windows(self, after: str, most: int, received: Period) -> Run:
        """As `samples`, for a stream: a few scans of each window, without reading the others."""
        (since, until), before, old = received, None, 0
        scans: list[Scan] = []
        for _ in range(most + RUN_SAMPLES):
            found = self._find(
                by="measured", received=(None, until), measured=(None, before), limit=SCANS_A_SAMPLE
            )
            found = [scan for scan in found if since is None or scan.received_at >= since]
            if not found or old >= RUN_SAMPLES:
                break
            scans += filter(self._counts, found)
            old += found[0].id <= after
            before = (window_of(found[-1].sample) or [found[-1].measured_at])[0]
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


def watch_spectra(site: Site, stream_seconds: float = math.inf) -> None:
    """Judge every instrument's new samples. Quick if there are none.

    All streams' windows turn at once, so those that do not fit in `stream_seconds` are left due.
    """
    deadline = time.monotonic() + stream_seconds
    with site.database.read() as connection:
        if (newest := unwatched_record(connection)) is None:
            return
        watched, reached, found = watched_instruments(connection), {EVERYTHING: newest}, []
        for task in recorded_tasks(connection):
            for name, latest, last, is_stream in _with_new_samples(connection, task, watched):
                if is_stream and time.monotonic() > deadline:
                    reached.pop(EVERYTHING, None)
                    continue
                reached[task, name_key(name)] = latest
                if (model := _model(site, task)) and model.manifest.drift:
                    watcher = _Watcher(site, connection, model, name)
                    if findings := watcher.new_findings(last):
                        found.append((watcher, findings))
    with site.database.write() as connection:
        (lock_alarms if found else lock_lab_values)(connection)
        for before, findings in found:
            now = _Watcher(site, connection, before.model, before.instrument_id)
            # Findings are stale if an alarm was closed or the instrument corrected meanwhile.
            if (now.correction, _closed(now)) == (before.correction, _closed(before)):
                _act_on(connection, now, findings)
        advance_watch(connection, reached)


def _with_new_samples(
    connection: Connection, task: str, watched: Mapping[Instrument, Watched]
) -> Iterator[tuple[str, str, Watched | None, bool]]:
    """Each instrument that is due: (name, newest record, how far it was watched, is a stream)."""
    due = [
        (name, latest, last)
        for name, latest in latest_scan_ids(connection, task).items()
        if (last := watched.get((task, name_key(name)))) is None or last.record_id < latest
    ]
    ends = [each for _, latest, last in due if last for each in (latest, last.record_id)]
    window = {scan.id: scan.sample for scan in scans_by_id(connection, ends) if scan.stream}
    for name, latest, last in due:
        # A stream's window is one sample, however many scans it gains.
        if not (last and latest in window and window[latest] == window.get(last.record_id)):
            yield name, latest, last, latest in window


def retract_voided(site: Site, connection: Connection, changes: Sequence[ScanChange]) -> None:
    """Retract each open alarm that rested on one of these scans, now voided."""
    changed = {change.record_id for change in changes}
    for alarm in open_alarms(connection):
        ids = changed & set(alarm.evidence.record_ids if alarm.evidence else ())
        if not ids or len(scans_by_id(connection, ids)) == len(ids):
            continue
        if (model := _model(site, alarm.task, alarm.version)) and model.manifest.drift:
            watcher = _Watcher(site, connection, model, alarm.instrument_id or "")
            raised = time_of(alarm.record_id) + MICROSECOND
            runs = [watcher.samples("", 0, until)[-RUN_SAMPLES:] for until in (raised, None)]
            if not watcher.judge(runs):
                retract(connection, alarm, "Without the voided scans, the spectra show no drift.")


def follow_lab_values(site: Site, connection: Connection, series: Series) -> None:
    """Close the instrument's alarm if the lab agrees with its results; reopen it if not."""
    alarms = standing_alarms(
        connection, series.task, instrument_id=series.instrument_key, charts=["spectra"]
    )
    alarm = next((each for each in reversed(alarms) if each.version == series.version), None)
    if alarm is None or alarm.correction != series.correction:
        return
    if alarm.closed_with not in (None, "lab_values"):
        return
    if (model := _model(site, alarm.task, alarm.version)) is None:
        return
    until = _agreed_until(connection, model, alarm)
    if until and alarm.state == "open":
        author = Author(SERVICE, "The lab values agree with the results since the drift began.")
        closed = ended(alarm, author, "lab_values", last_measured_at=until)
        change_state(connection, author, alarm, closed)
    elif not until and alarm.state == "closed":
        closing = ("closed_at", "closed_by", "closed_reason", "closed_with", "last_measured_at")
        reopened = alarm.changed(state="open", **dict.fromkeys(closing))
        author = Author(SERVICE, "The lab values that closed it no longer agree with the results.")
        change_state(connection, author, alarm, reopened)
        widen_results(connection, reopened, model.identity.sha256)


def _act_on(connection: Connection, watcher: _Watcher, findings: Sequence[Finding]) -> None:
    """Raise an alarm with the first finding, and let later ones raise its offsets."""
    alarm = watcher.open or _new_alarm(watcher, findings[0])
    for finding in findings:
        alarm = _strengthened(alarm, finding)
    before = watcher.open
    if before is None:
        alarm = raise_alarm(connection, alarm)
    elif alarm != before:
        update_alarm(connection, alarm)
    if not (
        before and before.drift and alarm.drift and before.drift.offsets == alarm.drift.offsets
    ):
        widen_results(connection, alarm, watcher.model.identity.sha256)


def _new_alarm(watcher: _Watcher, finding: Finding) -> Alarm:
    scans = [scan for sample in finding.run[finding.drift.first :] for scan in sample]
    last, version = max(scans, key=lambda scan: scan.id), version_of(watcher.model)
    moved = (
        f"The spectra of {excerpt(last.instrument_id)} have drifted under version {version}."
        if last.instrument_id
        else f"The spectra have drifted under version {version}."
    )
    return Alarm(
        raised_at=datetime.now(UTC),
        task=watcher.task,
        version=version,
        chart="spectra",
        target="",
        instrument_id=last.instrument_id,
        sample_id=last.sample_id,
        record_id=last.id,
        measured_at=last.measured_at,
        rules=["spectral_drift"],
        message=f"{moved} Send the listed samples to the lab, or correct the instrument.",
        onset=min(scan.measured_at for scan in scans),
        correction=watcher.correction,
        drift=SpectralDrift(
            bands=finding.drift.bands,
            offsets=finding.drift.offsets,
            samples_for_lab=[
                SampleForLab(
                    record_id=s.id, sample_id=s.sample_id, lot=s.lot, measured_at=s.measured_at
                )
                for s in (finding.run[number][0] for number in finding.drift.to_lab)
            ],
        ),
        evidence=DriftEvidence(
            record_ids=[scan.id for scan in scans],
            score=finding.drift.score,
            signature=finding.drift.signature,
        ),
    )


def _strengthened(alarm: Alarm, finding: Finding) -> Alarm:
    """The alarm after a later run. The samples for the lab stay, as they may be on their way."""
    drift, evidence, found = alarm.drift, alarm.evidence, finding.drift
    if drift is None or evidence is None:
        return alarm
    if found.score > evidence.score:
        evidence = evidence.model_copy(update={"score": found.score, "signature": found.signature})
        drift = drift.model_copy(update={"bands": found.bands})
    if any(found.offsets.get(name, 0) > GROWTH * each for name, each in drift.offsets.items()):
        offsets = {name: max(x, found.offsets.get(name, 0)) for name, x in drift.offsets.items()}
        drift = drift.model_copy(update={"offsets": offsets})
    return alarm.changed(drift=drift, evidence=evidence)


def _agreed_until(connection: Connection, model: Model, alarm: Alarm) -> datetime | None:
    """The time of the last sample, if every target agrees with enough lab values from the drift.

    The first samples of the run may be from before the drift. Of those, only the ones that were
    listed for the lab count.
    """
    listed = {each.record_id for each in alarm.drift.samples_for_lab} if alarm.drift else set()
    monitoring = get_monitoring(connection, alarm.task)
    until = alarm.last_measured_at and alarm.last_measured_at + MICROSECOND
    window, latest = Window(MOST_LAB_VALUES, alarm.instrument_id or "", alarm.onset, until), []
    for target in model.manifest.targets:
        checks = latest_checks(connection, alarm.task, alarm.version, target.name, window)
        own = [
            check
            for check in sift(checks, monitoring.check_keys)[0]
            if check.correction == alarm.correction
            if check.record_id in listed or check.record_id >= alarm.record_id
        ]
        if len(own) < max(len(listed), FEWEST_LAB_VALUES) or not _agree(target, own):
            return None
        latest.append(own[-1].measured_at)
    return max(latest)


def _agree(target: Target, checks: Sequence[LabCheck]) -> bool:
    """For a value: the bias is within one SEP, and the errors are no larger than chance allows."""
    if not isinstance(target, ValueTarget):
        return all(check.predicted_label == check.lab_label for check in checks)
    scores = np.array(
        [
            (check.predicted_number - check.lab_number) / check.standard_error
            for check in checks
            if check.predicted_number is not None and check.lab_number is not None
            if check.standard_error
        ]
    )
    if len(scores) < len(checks):
        return False
    # With so many degrees of freedom below, F is the chi-square distribution over its own.
    return bool(abs(scores.mean()) <= 1 and np.mean(scores**2) <= f_critical(len(scores), 1e6))


def _in_order(scans: Sequence[Scan]) -> Run:
    samples = [sample.scans[:SCANS_A_SAMPLE] for sample in group_samples(scans)]
    return sorted(samples, key=lambda each: min(scan.id for scan in each))


def _closed(watcher: _Watcher) -> list[int]:
    return [alarm.id for alarm in watcher.alarms if alarm.state == "closed"]


def _model(site: Site, task: str, version: int | None = None) -> Model | None:
    try:
        return site.model(task, version)
    except (NotFoundError, BrokenModelError):
        return None
