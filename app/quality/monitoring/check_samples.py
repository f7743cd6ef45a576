"""The control charts of check samples: each reading against a certified value or a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from sqlalchemy import Connection

from app.errors import BrokenModelError, NotFoundError
from app.history.alarms import standing_alarms
from app.history.baselines import Baseline, get_baselines, save_baselines
from app.history.due_charts import EARLIEST
from app.history.scans import find_scans
from app.history.units import unit_conversions
from app.models.model import Model
from app.models.targets import Target, ValueTarget
from app.prediction.site import Site, version_of
from app.quality.monitoring.baselining import form_baselines, setup_of
from app.quality.monitoring.control_chart import (
    Chart,
    ChartPoint,
    ChartState,
    draw_chart,
    judge_points,
)
from app.quality.monitoring.readings import Reading, readings_of
from app.quality.monitoring_settings import CheckSample, all_targets, chosen_error, get_monitoring
from app.text.names import name_key

CHARTED_SCANS = 400  # Of each instrument.
MOST_SCANS = 200_000
# A check sample repeats far more closely than the SEP, so a run counts only this many SEPs out.
DEAD_BAND = 1.0


@dataclass(frozen=True)
class CheckChart(Chart):
    """A point's `reference` is the `certified` value or, without one, its instrument's baseline."""

    sample_id: str
    version: str
    certified: float | None
    baselines: list[Baseline]
    truncated: bool


class CheckSeries:
    """One check sample's readings and baselines."""

    def __init__(self, site: Site, connection: Connection, task: str, sample: CheckSample) -> None:
        self._site, self._connection, self._task, self.sample = site, connection, task, sample
        self._monitoring = get_monitoring(connection, task)
        self._units = unit_conversions(connection, task)
        self._key = name_key(sample.sample_id)
        self.baselines = get_baselines(connection, task, self._key, sample.since)
        self.targets = cache(self._targets)
        self.errors = cache(self._errors)

    def readings(
        self,
        instrument_key: str | None,
        *,
        since: datetime = EARLIEST,
        until: datetime | None = None,
        version: int | None = None,
        limit: int = MOST_SCANS,
    ) -> list[Reading]:
        """Those of the material in use, from its latest `limit` scans in the period."""
        scans = find_scans(
            self._connection,
            self._task,
            sample_id=self.sample.sample_id,
            instrument_id=instrument_key,
            version=version,
            by="measured",
            measured=(max(since, self.sample.since or EARLIEST), until),
            limit=limit,
        )
        return readings_of(scans)

    def update_baselines(self, instrument_key: str, changed: datetime) -> bool:
        """Follow the scans that have changed from this time on. Returns whether any value moved."""
        stored = self.baselines.get(instrument_key, [])
        standing = {each.setup for each in stored if not each.cause}
        if all(each.formed_at < changed for each in stored) and all(
            setup_of(each) in standing for each in self.readings(instrument_key, since=changed)
        ):
            return False
        readings = self.readings(instrument_key)
        formed = form_baselines(
            self._site, self._connection, readings, self.errors, stored, changed
        )
        self.baselines[instrument_key] = formed
        save_baselines(
            self._connection, self._task, self._key, self.sample.since, instrument_key, formed
        )
        return [each.values for each in formed] != [each.values for each in stored]

    def certified(self, target: Target) -> float | None:
        value = self.sample.values.get(target.name)
        return None if value is None else self._units.lab_value(target.name, value, target.unit)

    def points(self, readings: Sequence[Reading], target: Target) -> list[ChartPoint]:
        """Unjudged, but already marked where there is nothing to judge by or reason for doubt."""
        certified, points = self.certified(target), []
        for reading in readings:
            scan, result = reading.first, reading.result
            own = self.baselines.get(name_key(scan.instrument_id or ""), ())
            setup = setup_of(reading)
            baseline = next((each for each in own if each.setup == setup), None)
            values, errors = (baseline.values, baseline.standard_errors) if baseline else ({}, {})
            state: ChartState = "in_control" if result.status == "ok" else "warning"
            is_formed = target.name in values and baseline and not baseline.cause
            if isinstance(target, ValueTarget) and certified is None and not is_formed:
                state = "no_baseline"
            points.append(
                ChartPoint(
                    *(scan.id, None, scan.sample_id, scan.instrument_id, scan.measured_at),
                    *(result.correction, result.status),
                    predicted=reading.values.get(target.name),
                    reference=values.get(target.name) if certified is None else certified,
                    standard_error=self.errors(scan.version).get(
                        target.name, errors.get(target.name)
                    ),
                    state=state,
                )
            )
        return points

    def _targets(self, version: int) -> list[Target]:
        try:
            return all_targets(self._connection, self._site.model(self._task, version))
        except (NotFoundError, BrokenModelError):
            return []  # A version that has left the store has no chart.

    def _errors(self, version: int) -> dict[str, float]:
        return {
            target.name: error
            for target in self.targets(version)
            if (
                error := chosen_error(self._connection, self._task, self._monitoring, target)
                or target.validated_error
            )
        }


def check_charts(site: Site, model: Model, instrument_id: str | None = None) -> list[CheckChart]:
    """One for each check sample and target. For a class, only the scans' status is charted."""
    task = model.identity.task
    with site.database.read() as connection:
        return [
            chart
            for sample in get_monitoring(connection, task).check_samples
            for chart in _charts(
                connection, model, CheckSeries(site, connection, task, sample), instrument_id
            )
        ]


def _charts(
    connection: Connection, model: Model, series: CheckSeries, instrument_id: str | None
) -> list[CheckChart]:
    version, name = version_of(model), series.sample.sample_id
    keys = list(series.baselines) if instrument_id is None else [name_key(instrument_id)]
    each = [series.readings(key, version=version, limit=CHARTED_SCANS) for key in keys]
    readings = sorted(
        (reading for own in each for reading in own),
        key=lambda reading: (reading.first.measured_at, reading.first.id),
    )
    truncated = any(sum(len(reading.scans) for reading in own) == CHARTED_SCANS for own in each)
    baselines = [b for key in keys for b in series.baselines.get(key, ()) if b.version == version]
    alarms = [
        alarm
        for alarm in standing_alarms(connection, model.identity.task, charts=["check_sample"])
        if (alarm.version, alarm.series.sample_key) == (version, name_key(name))
    ]
    charts = []
    for target in series.targets(version):
        points = series.points(readings, target)
        own = [alarm for alarm in alarms if alarm.target == target.name]
        judge_points(points, own, dead_band=DEAD_BAND)
        error = series.errors(version).get(
            target.name, points[-1].standard_error if points else None
        )
        charts.append(
            CheckChart(
                **vars(draw_chart(target.name, target.unit, error, points, own)),
                sample_id=name,
                version=model.identity.version,
                certified=series.certified(target),
                baselines=baselines,
                truncated=truncated,
            )
        )
    return charts
