"""Keeps the alarms in step with the control charts: one for each stretch that calls for action.

Only the stretch of a series that has changed is judged again, with enough points on either side
for the run rules. So the alarms are the same however the points arrived.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError, excerpt
from app.history.alarms import Alarm, get_alarm, lock_alarms, standing_alarms
from app.history.audit import Author
from app.history.due_charts import (
    EARLIEST,
    END,
    DueChart,
    Place,
    Series,
    has_due_charts,
    mark_charts_due,
    take_due_chart,
)
from app.history.ids import time_of
from app.history.lab_checks import lab_series, series_checks
from app.history.lab_values import due_values
from app.history.samples import REPLICATE_WINDOW, ScanChange
from app.history.scans import find_scans, records_by_id
from app.history.settings import current_settings
from app.prediction.correction import CORRECTION, Correction
from app.prediction.site import Site
from app.quality.monitoring.alarming import (
    SERVICE,
    change_state,
    ended,
    mends,
    move_alarm,
    raise_alarm,
    retract,
)
from app.quality.monitoring.check_samples import CHARTED_SCANS, DEAD_BAND, MOST_SCANS, CheckSeries
from app.quality.monitoring.control_chart import (
    LONG_RUN,
    RULE_SENTENCES,
    Stretch,
    judge_points,
)
from app.quality.monitoring.lab_chart import lab_points
from app.quality.monitoring.spectral_watch import follow_lab_values
from app.quality.monitoring_settings import chosen_error, find_any_target, get_monitoring
from app.text.names import name_key, same_name

GONE = "The points that it rested on no longer call for action."
JOINED = "Its points are now part of an earlier alarm's stretch."
CORRECTED = "The instrument has been corrected since."


@dataclass(frozen=True)
class _Judged:
    """A series' stretches, which are known for sure from the place `since` to `until`."""

    series: Series
    alarms: list[Alarm]
    stretches: list[Stretch]
    since: Place
    until: Place = END


def note_check_scans(connection: Connection, changes: Sequence[ScanChange]) -> None:
    """Mark the charts of the check samples among these new or voided scans."""
    for task in {change.task for change in changes}:
        keys = get_monitoring(connection, task).check_keys
        mark_charts_due(
            connection,
            (
                DueChart(Series(task, "check_sample", sample_key=key), (change.scanned_at, ""))
                for change in changes
                if change.task == task and (key := change.sample_key or "") in keys
            ),
        )


def judge_due_charts(site: Site) -> None:
    """Raise, move and retract alarms for every chart that has changed, one a transaction."""
    while True:
        with site.database.read() as connection:
            if not has_due_charts(connection):
                return
        with site.database.write() as connection:
            lock_alarms(connection)
            # Half of a file would raise alarms that its other half retracts.
            if due_values(connection, 1) or not (due := take_due_chart(connection)):
                return
            if due.series.chart is None:
                _mark_every_chart(connection, due.series.task)
            for judged in _judge(site, connection, due):
                _reconcile(connection, judged)
            if due.series.chart == "lab":
                follow_lab_values(site, connection, due.series)


def close_alarm(site: Site, author: Author, alarm_id: int) -> Alarm:
    """A person's decision that the instrument's results stand. Later points start a new run."""
    with site.database.write() as connection:
        lock_alarms(connection)
        alarm = get_alarm(connection, alarm_id)
        if alarm.state != "open":
            raise ConflictError("Alarm {id} is not open.", code="alarm_not_open", id=alarm_id)
        ends = [
            stretch.points[-1].place
            for judged in _judge(site, connection, DueChart(alarm.series, alarm.place))
            for stretch in judged.stretches
            if judged.series == alarm.series and stretch.points[0].record_id == alarm.record_id
        ]
        time, record_id = max(ends, default=alarm.place)
        closed = ended(alarm, author, "decision", last_measured_at=time, last_record_id=record_id)
        change_state(connection, author, alarm, closed)
        return closed


def _mark_every_chart(connection: Connection, task: str) -> None:
    keys = get_monitoring(connection, task).check_keys
    every = {
        *lab_series(connection, task),
        *(alarm.series for alarm in standing_alarms(connection, task, charts=["lab"])),
        *(Series(task, "check_sample", sample_key=key) for key in keys),
    }
    mark_charts_due(connection, map(DueChart, sorted(every, key=str)))


def _judge(site: Site, connection: Connection, due: DueChart) -> Iterator[_Judged]:
    if due.series.chart == "lab":
        yield from _judge_lab(site, connection, due)
    elif due.series.chart == "check_sample":
        yield from _judge_check_sample(site, connection, due)


def _judge_lab(site: Site, connection: Connection, due: DueChart) -> Iterator[_Judged]:
    series = due.series
    monitoring, error = get_monitoring(connection, series.task), None
    if series.target in monitoring.standard_errors:
        with suppress(NotFoundError, BrokenModelError, InvalidInputError):
            model = site.model(series.task, series.version)
            target = find_any_target(connection, model, series.target)
            error = chosen_error(connection, series.task, monitoring, target)
    own = standing_alarms(
        connection, series.task, instrument_id=series.instrument_key, charts=["lab"]
    )
    alarms = [alarm for alarm in own if alarm.series == series]
    due = _covering_closed(due, alarms)
    checks, is_whole = series_checks(connection, due, monitoring.check_keys, LONG_RUN)
    points = lab_points(checks, error)
    until = END if is_whole else points[-1].place
    yield _Judged(series, alarms, judge_points(points, alarms), due.since, until)


def _judge_check_sample(site: Site, connection: Connection, due: DueChart) -> Iterator[_Judged]:
    task, key = due.series.task, due.series.sample_key
    samples = get_monitoring(connection, task).check_samples
    if not (sample := next((each for each in samples if name_key(each.sample_id) == key), None)):
        return
    check, start = CheckSeries(site, connection, task, sample), sample.since or EARLIEST
    # A scan changes its whole reading, which may have begun before it.
    changed = max(due.since[0], EARLIEST + REPLICATE_WINDOW) - REPLICATE_WINDOW
    scans = find_scans(
        connection,
        task,
        sample_id=key,
        by="measured",
        measured=(max(changed, start), None),
        voided=None,
        limit=MOST_SCANS,
    )
    for instrument in sorted({name_key(scan.instrument_id or "") for scan in scans}):
        own = standing_alarms(connection, task, instrument_id=instrument, charts=["check_sample"])
        own = [alarm for alarm in own if alarm.series.sample_key == key]
        # The first release's archives deleted records, whose alarms cannot be judged again.
        known = records_by_id(connection, [alarm.record_id for alarm in own], with_spectra=False)
        own = [alarm for alarm in own if alarm.record_id in known]
        since = EARLIEST if check.update_baselines(instrument, changed) else changed
        since = max(_covering_closed(DueChart(due.series, (since, "")), own).since[0], start)
        before = check.readings(instrument, until=since, limit=CHARTED_SCANS)
        readings = check.readings(
            instrument, since=before[0].first.measured_at if before else since
        )
        setups = {(each.first.version, each.result.correction) for each in readings}
        for version, correction in sorted(
            setups | {(a.version, a.correction) for a in own}, key=str
        ):
            alike = [
                each
                for each in readings
                if (each.first.version, each.result.correction) == (version, correction)
            ]
            for target in check.targets(version):
                series = Series(
                    task, "check_sample", instrument, version, correction, target.name, key
                )
                alarms = [alarm for alarm in own if alarm.series == series]
                stretches = judge_points(check.points(alike, target), alarms, dead_band=DEAD_BAND)
                yield _Judged(series, alarms, stretches, (since, ""))


def _covering_closed(due: DueChart, alarms: Sequence[Alarm]) -> DueChart:
    """The period, extended over the whole of each closed stretch that it touches."""
    since, until = due.since, due.until
    for alarm in alarms:
        if alarm.last_place and alarm.onset <= due.until[0] and alarm.last_place >= due.since:
            since, until = min(since, alarm.place), max(until, alarm.last_place)
    return DueChart(due.series, since, until)


def _reconcile(connection: Connection, judged: _Judged) -> None:
    """Give each stretch one alarm, and retract those that are left without a stretch."""
    stretches = judged.stretches
    stretch_of = {p.record_id: n for n, each in enumerate(stretches) for p in each.points}
    # One that began before the period has its alarm already.
    taken = {n for n, each in enumerate(stretches) if each.points[0].place < judged.since}
    for alarm in sorted(judged.alarms, key=lambda each: each.last_place is None):
        is_judged = judged.since <= alarm.place <= judged.until
        if last := alarm.last_place:
            covered = {
                n
                for n, each in enumerate(stretches)
                if each.points[0].place <= last and alarm.place <= each.points[-1].place
            }
            taken |= covered
            if is_judged and last <= judged.until and not covered:
                retract(connection, alarm, GONE)
                # The run no longer starts again after it.
                mark_charts_due(connection, [DueChart(judged.series, judged.since)])
        elif is_judged:
            number = stretch_of.get(alarm.record_id)
            if number is None or number in taken:
                retract(connection, alarm, GONE if number is None else JOINED)
                continue
            taken.add(number)
            moved = _closed_if_corrected(
                connection, alarm.changed(**_start(judged.series, stretches[number]))
            )
            if moved.state != alarm.state:
                change_state(connection, Author(SERVICE, CORRECTED), alarm, moved)
            elif moved != alarm:
                move_alarm(connection, alarm, moved)
    for number, stretch in enumerate(stretches):
        if number not in taken:
            raise_alarm(
                connection, _closed_if_corrected(connection, _new_alarm(judged.series, stretch))
            )


def _closed_if_corrected(connection: Connection, alarm: Alarm) -> Alarm:
    """The alarm, closed if the instrument was corrected between its scans and their lab values."""
    if alarm.state != "open":
        return alarm
    for setting in current_settings(connection, kind=CORRECTION, task=alarm.task):
        if same_name(setting.name, alarm.instrument_id or "") and setting.created_at:
            correction = Correction.model_validate(setting.body)
            is_later = time_of(alarm.record_id) < setting.created_at
            # A refit for another version, or on a rollback, is no new correction.
            is_new = (correction.origin or setting.version) > (alarm.correction or 0)
            is_own = correction.model_version == alarm.version
            if is_later and is_new and is_own and mends(correction, alarm):
                closing = {"closed_by_correction": setting.version, "closed_at": setting.created_at}
                return ended(alarm, Author(SERVICE, CORRECTED), "correction", **closing)
    return alarm


def _new_alarm(series: Series, stretch: Stretch) -> Alarm:
    names = {name: getattr(series, name) for name in ("task", "version", "chart", "target")}
    about = names | {"correction": series.correction, "raised_at": datetime.now(UTC)}
    return Alarm.model_validate(about | _start(series, stretch))


def _start(series: Series, stretch: Stretch) -> dict[str, object]:
    """The fields of an alarm that describe the first point of its stretch."""
    point, target, version = stretch.points[0], series.target, series.version
    call = (
        f"{target} on {excerpt(point.instrument_id)} calls for action under version {version}."
        if point.instrument_id
        else f"{target} calls for action under version {version}."
    )
    names = ("instrument_id", "sample_id", "record_id", "measured_at", "rules")
    message = " ".join([call, *(RULE_SENTENCES[rule] for rule in point.rules)])
    return {name: getattr(point, name) for name in names} | {
        "onset": stretch.onset,
        "message": message,
    }
