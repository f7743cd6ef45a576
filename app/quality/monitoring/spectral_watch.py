"""Raises, strengthens and ends the alarms for drift that shows in the spectra alone.

This reads what has been stored, away from any request. An alarm takes effect as a setting, so
every worker widens the same results, and replay gives the stored answer.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import Connection

from app.errors import BrokenModelError, NotFoundError, excerpt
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
from app.history.ids import MICROSECOND, time_of
from app.history.lab_checks import LabCheck, Window, latest_checks
from app.history.lab_values import lock_lab_values
from app.history.samples import ScanChange
from app.history.scans import latest_scan_ids, scans_by_id
from app.models.model import Model
from app.models.spectral_drift import RUN_SAMPLES
from app.models.targets import Target, ValueTarget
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
from app.quality.monitoring.sample_runs import Finding, InstrumentRuns
from app.quality.monitoring_settings import get_monitoring
from app.text.names import name_key

GROWTH = 1.2
FEWEST_LAB_VALUES, MOST_LAB_VALUES = 3, 200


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
                    watcher = InstrumentRuns(site, connection, model, name)
                    if findings := watcher.new_findings(last):
                        found.append((watcher, findings))
    with site.database.write() as connection:
        (lock_alarms if found else lock_lab_values)(connection)
        for before, findings in found:
            now = InstrumentRuns(site, connection, before.model, before.instrument_id)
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
            watcher = InstrumentRuns(site, connection, model, alarm.instrument_id or "")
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


def _act_on(connection: Connection, watcher: InstrumentRuns, findings: Sequence[Finding]) -> None:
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


def _new_alarm(watcher: InstrumentRuns, finding: Finding) -> Alarm:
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


def _closed(watcher: InstrumentRuns) -> list[int]:
    return [alarm.id for alarm in watcher.alarms if alarm.state == "closed"]


def _model(site: Site, task: str, version: int | None = None) -> Model | None:
    try:
        return site.model(task, version)
    except (NotFoundError, BrokenModelError):
        return None
