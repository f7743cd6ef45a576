"""Whether a calibration still agrees with the lab, and with itself."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query
from pydantic import AwareDatetime, BaseModel, Field

from app.api.changes import Reasoned, ValueTask, example
from app.api.dependencies import Admin, Limit, Reader, TaskName, TheService, Version
from app.history.alarms import Alarm, AlarmState, get_alarm, list_alarms
from app.history.lab_checks import Window
from app.history.paging import Page
from app.quality.monitoring.attention import Attention, attention
from app.quality.monitoring.chart_alarms import close_alarm
from app.quality.monitoring.check_samples import CheckChart, check_charts
from app.quality.monitoring.diagnostic_drift import DEFAULT_DAYS, DiagnosticDrift, drift
from app.quality.monitoring.lab_chart import DEFAULT_POINTS, LabChart, lab_chart
from app.quality.monitoring.lab_performance import (
    DEFAULT_SAMPLES,
    MOST_SAMPLES,
    Performance,
    performance,
)
from app.quality.monitoring_settings import (
    Monitoring,
    MonitoringInForce,
    get_monitoring,
    set_monitoring,
)

router = APIRouter(prefix="/api/v1", tags=["performance"])

Since = Annotated[AwareDatetime | None, Query(description="Measured at or after.")]
AlarmId = Annotated[int, Path(ge=1, lt=2**53, examples=[1])]
Until = Annotated[AwareDatetime | None, Query(description="Measured before.")]
Corrections = Annotated[
    Literal["current", "all"],
    Query(description="Results made with each instrument's present correction, or with any."),
]


class NewMonitoring(Reasoned, Monitoring):
    model_config = example(check_samples=[{"sample_id": "QC"}], reason="Scanned each morning.")

    based_on: int | None = Field(None, ge=0, description="The `version` that was read, if any.")


class CheckCharts(BaseModel):
    items: list[CheckChart]


@router.get("/tasks/{task}/performance")
def read_performance(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Version = None,
    instrument_id: str | None = None,
    product: str | None = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, Query(ge=1, le=MOST_SAMPLES)] = DEFAULT_SAMPLES,
    corrections: Corrections = "current",
) -> Performance:
    """Agreement with the latest `limit` lab values of each target. bias = predicted - lab."""
    model = service.model(task, version)
    window = Window(limit, instrument_id, since, until, product)
    return performance(service, model, window, corrections=corrections)


@router.get("/tasks/{task}/chart")
def read_chart(
    task: ValueTask,
    service: TheService,
    caller: Reader,
    target: str | None = None,
    version: Version = None,
    instrument_id: str | None = None,
    product: str | None = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = DEFAULT_POINTS,
    corrections: Corrections = "all",
) -> LabChart:
    """The control chart of a target (by default the first), in order of measurement."""
    model = service.model(task, version)
    window = Window(limit, instrument_id, since, until, product)
    with service.database.read() as connection:
        return lab_chart(connection, model, target, window, corrections=corrections)


@router.get("/tasks/{task}/drift")
def read_drift(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Version = None,
    instrument_id: str | None = None,
    days: Annotated[int, Query(ge=1, le=366)] = DEFAULT_DAYS,
) -> DiagnosticDrift:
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
    return CheckCharts(items=check_charts(service, model, instrument_id))


@router.get("/tasks/{task}/monitoring")
def read_monitoring(task: TaskName, service: TheService, caller: Reader) -> MonitoringInForce:
    service.store.versions(task)
    with service.database.read() as connection:
        return get_monitoring(connection, task)


@router.put("/tasks/{task}/monitoring")
def put_monitoring(
    task: TaskName, body: NewMonitoring, service: TheService, caller: Admin
) -> MonitoringInForce:
    """Replace the check samples, and any standard errors that were set for the charts.

    A check sample keeps its `values` and `since` unless they are given. New material (another
    `since`) needs its `values` stated, if only as `{}`.
    """
    return set_monitoring(service, body.by(caller), task, body, body.based_on)


@router.get("/alarms")
def read_alarms(
    service: TheService,
    caller: Reader,
    task: str | None = None,
    state: AlarmState | None = None,
    instrument_id: str | None = None,
    limit: Limit = 100,
    cursor: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
) -> Page[Alarm]:
    """Newest first. While one is open, its instrument's results since its onset pass no lot."""
    with service.database.read() as connection:
        return list_alarms(
            connection,
            task=task,
            state=state,
            instrument_id=instrument_id,
            cursor=cursor,
            limit=limit,
        )


@router.get("/alarms/{id}")
def read_alarm(id: AlarmId, service: TheService, caller: Reader) -> Alarm:
    with service.database.read() as connection:
        return get_alarm(connection, id)


@router.post("/alarms/{id}/close")
def close_open_alarm(id: AlarmId, body: Reasoned, service: TheService, caller: Admin) -> Alarm:
    """Decide that the results which it holds can stand."""
    return close_alarm(service, body.by(caller), id)


@router.get("/attention")
def read_attention(service: TheService, caller: Reader, task: str | None = None) -> Attention:
    """What needs a person now: open alarms, waiting lab values and silent instruments."""
    with service.database.read() as connection:
        return attention(connection, task)
