"""The control chart of results against the lab."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from app.history.alarms import standing_alarms
from app.history.lab_checks import LabCheck, Window, latest_checks
from app.models.model import Model
from app.prediction.site import version_of
from app.quality.monitoring.control_chart import Chart, ChartPoint, draw_chart, judge_points
from app.quality.monitoring.lab_performance import LeftOut, outdated_series, sift
from app.quality.monitoring_settings import charted_target, chosen_error, get_monitoring

DEFAULT_POINTS = 200


@dataclass(frozen=True)
class LabChart(Chart):
    """Modelled on ISO 12099: it warns at 2 SEP and calls for action at 3, or on a run rule."""

    task: str
    version: str
    left_out: LeftOut
    truncated: bool


def lab_chart(
    connection: Connection,
    model: Model,
    name: str | None,
    window: Window,
    *,
    corrections: Literal["current", "all"] = "all",
) -> LabChart:
    """Without a name, the chart of the model's first value target."""
    task, version = model.identity.task, version_of(model)
    target = charted_target(connection, model, name)
    monitoring = get_monitoring(connection, task)
    checks = latest_checks(connection, task, version, target.name, window)
    outdated = outdated_series(connection, model, checks) if corrections == "current" else set()
    counted, left_out = sift(
        checks, monitoring.check_keys, outdated=outdated, rescans_replace=False
    )
    chosen = chosen_error(connection, task, monitoring, target)
    points = lab_points(counted, chosen)
    alarms = standing_alarms(connection, task, charts=["lab"])
    alarms = [each for each in alarms if (each.version, each.target) == (version, target.name)]
    judge_points(points, alarms)
    error = chosen or target.validated_error or (points[-1].standard_error if points else None)
    return LabChart(
        **vars(draw_chart(target.name, target.unit, error, points, alarms)),
        task=task,
        version=model.identity.version,
        left_out=left_out,
        truncated=len(checks) == window.limit,
    )


def lab_points(checks: Sequence[LabCheck], chosen_error: float | None) -> list[ChartPoint]:
    return [
        ChartPoint(
            *(check.record_id, check.lab_value_id, check.sample_id, check.instrument_id or None),
            *(check.measured_at, check.correction, check.status),
            predicted=check.predicted_number,
            reference=check.lab_number,
            standard_error=chosen_error or check.standard_error,
        )
        for check in checks
    ]
