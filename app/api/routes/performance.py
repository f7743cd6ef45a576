"""Whether a calibration still agrees with the lab, and with itself."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, BaseModel

from app.api.changes import Reasoned, ValueTask, example
from app.api.dependencies import Admin, Limit, Reader, TaskName, TheService, Version
from app.history.alarms import Alarm, list_alarms
from app.history.lab_checks import Window
from app.history.paging import Page
from app.quality.monitoring.charts import (
    DEFAULT_POINTS,
    CheckChart,
    LabChart,
    check_charts,
    lab_chart,
)
from app.quality.monitoring.diagnostic_drift import DEFAULT_DAYS, Drift, drift
from app.quality.monitoring.lab_performance import (
    DEFAULT_SAMPLES,
    MOST_SAMPLES,
    Performance,
    performance,
)
from app.quality.monitoring_settings import Monitoring, get_monitoring, set_monitoring

router = APIRouter(prefix="/api/v1", tags=["performance"])

Since = Annotated[AwareDatetime | None, Query(description="Measured at or after.")]
Until = Annotated[AwareDatetime | None, Query(description="Measured before.")]


class NewMonitoring(Reasoned, Monitoring):
    model_config = example(check_samples=[{"sample_id": "QC"}], reason="Scanned each morning.")


class CheckCharts(BaseModel):
    items: list[CheckChart]


@router.get("/tasks/{task}/performance")
def read_performance(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Version = None,
    instrument_id: str | None = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, Query(ge=1, le=MOST_SAMPLES)] = DEFAULT_SAMPLES,
) -> Performance:
    """Agreement with the latest `limit` lab values of each target. bias = predicted - lab."""
    model = service.model(task, version)
    return performance(service, model, Window(limit, instrument_id, since, until))


@router.get("/tasks/{task}/chart")
def read_chart(
    task: ValueTask,
    service: TheService,
    caller: Reader,
    target: str | None = None,
    version: Version = None,
    instrument_id: str | None = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = DEFAULT_POINTS,
) -> LabChart:
    """The control chart of a target (by default the first), in order of measurement."""
    model = service.model(task, version)
    with service.database.read() as connection:
        return lab_chart(connection, model, target, Window(limit, instrument_id, since, until))


@router.get("/tasks/{task}/drift")
def read_drift(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Version = None,
    instrument_id: str | None = None,
    days: Annotated[int, Query(ge=1, le=366)] = DEFAULT_DAYS,
) -> Drift:
    """Each instrument's diagnostics by day. This needs no lab values."""
    model = service.model(task, version)
    with service.database.read() as connection:
        return drift(connection, model, instrument_id, days)


@router.get("/tasks/{task}/check-samples")
def read_check_charts(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Version = None,
    instrument_id: str | None = None,
) -> CheckCharts:
    """A chart for each check sample and target."""
    model = service.model(task, version)
    with service.database.read() as connection:
        return CheckCharts(items=check_charts(connection, model, instrument_id))


@router.get("/tasks/{task}/monitoring")
def read_monitoring(task: TaskName, service: TheService, caller: Reader) -> Monitoring:
    service.store.versions(task)
    with service.database.read() as connection:
        return get_monitoring(connection, task)


@router.put("/tasks/{task}/monitoring")
def put_monitoring(
    task: TaskName, body: NewMonitoring, service: TheService, caller: Admin
) -> Monitoring:
    """Replace the check samples, and any standard errors that were set for the charts."""
    return set_monitoring(service, body.by(caller), task, body)


@router.get("/alarms")
def read_alarms(
    service: TheService,
    caller: Reader,
    task: str | None = None,
    limit: Limit = 100,
    cursor: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
) -> Page[Alarm]:
    """Each time that a chart began to call for action, newest first."""
    with service.database.read() as connection:
        return list_alarms(connection, task=task, cursor=cursor, limit=limit)
