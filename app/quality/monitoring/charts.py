"""The control charts: results against the lab, and a check sample against itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sqlalchemy import Connection

from app.history.ids import id_boundary
from app.history.lab_checks import LabCheck, Window, latest_checks
from app.history.scans import LAST_ID, Scan, find_scans
from app.models.model import Model
from app.models.result import Result
from app.models.targets import Target, ValuePrediction
from app.prediction.site import version_of
from app.quality.monitoring.control_chart import Chart, ChartPoint, draw_chart
from app.quality.monitoring.lab_performance import LeftOut, sift
from app.quality.monitoring_settings import CheckSample, Monitoring, charted_target, get_monitoring
from app.quality.release.replicates import combine, group_replicates

DEFAULT_POINTS = 200
CHECK_SCANS = 400
BASELINE_READINGS = 3
# A check sample repeats far more closely than the SEP, so a run counts only this many SEPs out.
CHECK_DEAD_BAND = 1.0

Reading = tuple[Scan, Result]


@dataclass(frozen=True)
class LabChart(Chart):
    """Modelled on ISO 12099: it warns at 2 SEP and calls for action at 3, or on a run rule."""

    task: str
    version: str
    left_out: LeftOut
    truncated: bool


@dataclass(frozen=True)
class CheckChart(Chart):
    """A point's `reference` is the value set for the sample, or its first readings there."""

    sample_id: str
    truncated: bool


def lab_chart(connection: Connection, model: Model, name: str | None, window: Window) -> LabChart:
    """Without a name, the chart of the model's first value target."""
    target = charted_target(model, name)
    task = model.identity.task
    monitoring = get_monitoring(connection, task)
    checks = latest_checks(connection, task, version_of(model), target.name, window)
    counted, left_out = sift(checks, monitoring.check_names)
    chosen, error = monitoring.standard_errors.get(target.name), _error(target, monitoring)
    points = [
        _lab_point(check, chosen or check.standard_error or error)
        for check in sorted(counted, key=lambda check: check.measured_at)
    ]
    return LabChart(
        **vars(draw_chart(target.name, target.unit, error, points)),
        task=task,
        version=model.identity.version,
        left_out=left_out,
        truncated=len(checks) == window.limit,
    )


def check_charts(
    connection: Connection, model: Model, instrument_id: str | None = None
) -> list[CheckChart]:
    """One for each check sample and target. For a class, only rejection is charted."""
    monitoring = get_monitoring(connection, model.identity.task)
    charts = []
    for sample in monitoring.check_samples:
        scans = _check_scans(connection, model, sample, instrument_id, limit=CHECK_SCANS)
        readings = first = _readings(scans)
        if truncated := len(scans) == CHECK_SCANS:
            # The baseline stays where it began, or a slow drift would carry it along.
            earliest = {
                scan.id: scan
                for name in {scan.instrument_id for scan in scans}
                for scan in _check_scans(connection, model, sample, name, 30, oldest_first=True)
            }
            first = _readings(list(earliest.values()))
        for target in model.manifest.targets:
            error = _error(target, monitoring)
            baselines = _baselines(first, target.name)
            points = [
                _check_point(each, target.name, sample, baselines, error) for each in readings
            ]
            chart = draw_chart(target.name, target.unit, error, points, dead_band=CHECK_DEAD_BAND)
            charts.append(
                CheckChart(**vars(chart), sample_id=sample.sample_id, truncated=truncated)
            )
    return charts


def _error(target: Target, monitoring: Monitoring) -> float | None:
    return monitoring.standard_errors.get(target.name) or target.validated_error


def _lab_point(check: LabCheck, error: float | None) -> ChartPoint:
    return ChartPoint(
        *(check.record_id, check.lab_value_id, check.sample_id, check.instrument_id or None),
        *(check.measured_at, check.correction, check.status),
        predicted=check.predicted_number,
        reference=check.lab_number,
        standard_error=error,
    )


def _check_scans(
    connection: Connection,
    model: Model,
    sample: CheckSample,
    instrument_id: str | None,
    limit: int,
    *,
    oldest_first: bool = False,
) -> list[Scan]:
    return find_scans(
        connection,
        model.identity.task,
        sample_id=sample.sample_id,
        instrument_id=instrument_id,
        version=version_of(model),
        ids=(id_boundary(sample.since) if sample.since else "", LAST_ID),
        oldest_first=oldest_first,
        limit=limit,
    )


def _readings(scans: Sequence[Scan]) -> list[Reading]:
    """Each occasion's combined result on each instrument, oldest first."""
    runs: dict[tuple[object, ...], list[Scan]] = {}
    for scan in sorted(scans, key=lambda each: each.id):
        runs.setdefault((scan.instrument_id, scan.result.correction), []).append(scan)
    readings = [
        (sample[0], combine([scan.result for scan in sample]))
        for run in runs.values()
        for sample in group_replicates(run)
    ]
    return sorted(readings, key=lambda reading: reading[0].measured_at)


def _value(result: Result, target: str) -> float | None:
    prediction = (result.predictions or {}).get(target)
    return prediction.value if isinstance(prediction, ValuePrediction) else None


def _baselines(readings: Sequence[Reading], target: str) -> dict[str | None, float]:
    values: dict[str | None, list[float]] = {}
    for scan, result in readings:
        if result.status == "ok" and (value := _value(result, target)) is not None:
            values.setdefault(scan.instrument_id, []).append(value)
    return {name: fmean(each[:BASELINE_READINGS]) for name, each in values.items()}


def _check_point(
    reading: Reading,
    target: str,
    sample: CheckSample,
    baselines: dict[str | None, float],
    error: float | None,
) -> ChartPoint:
    scan, result = reading
    return ChartPoint(
        *(scan.id, None, scan.sample_id, scan.instrument_id, scan.measured_at),
        *(result.correction, result.status),
        predicted=_value(result, target),
        reference=sample.values.get(target, baselines.get(scan.instrument_id)),
        standard_error=error,
    )
