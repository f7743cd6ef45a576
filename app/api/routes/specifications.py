"""What a task's product must meet, and how its samples and lots fared."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from app.api.changes import Reasoned, ValueTask, example
from app.api.dependencies import MAX_VERSION, Admin, Reader, TaskName, TheService
from app.api.openapi import json_response
from app.api.replies import json_reply
from app.prediction.specification import Specification
from app.quality.release.certificate import render_certificate
from app.quality.release.lots import Lot, RecentLots, recent_lots, summarise_lot
from app.quality.release.samples import Samples, samples_named
from app.quality.task_settings import SpecificationInForce, get_specification, set_specification
from app.text.names import MAX_NAME_LENGTH

router = APIRouter(prefix="/api/v1/tasks/{task}", tags=["specifications and lots"])

# Names travel in the query, where they may hold a slash.
Name = Annotated[str, Query(min_length=1, max_length=MAX_NAME_LENGTH, examples=["L-0042"])]


class NewSpecification(Reasoned, Specification):
    model_config = example(limits={"nicotine": {"high": 3.0}}, reason="The customer's limit.")


@router.get("/specification")
def read_specification(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Annotated[
        int | None, Query(ge=1, le=MAX_VERSION, description="One that a result names.")
    ] = None,
) -> SpecificationInForce:
    service.store.versions(task)
    with service.database.read() as connection:
        return get_specification(connection, task, version)


@router.put("/specification")
def put_specification(
    task: ValueTask, body: NewSpecification, service: TheService, caller: Admin
) -> SpecificationInForce:
    """Replace the whole specification. Results already given keep their verdicts."""
    return set_specification(service, body.by(caller), task, body)


@router.post("/specification/withdraw")
def withdraw_specification(
    task: TaskName, body: Reasoned, service: TheService, caller: Admin
) -> SpecificationInForce:
    return set_specification(service, body.by(caller), task, None)


@router.get("/samples", responses=json_response(Samples))
def read_samples(
    task: TaskName, service: TheService, caller: Reader, sample_id: Name, lot: str | None = None
) -> Response:
    """The combined result and spread of each sample that had this name."""
    found = samples_named(service, task, sample_id, lot)
    return json_reply(found)


@router.get("/lots")
def read_recent_lots(task: TaskName, service: TheService, caller: Reader) -> RecentLots:
    return recent_lots(service, task)


@router.get("/lots/summary", responses=json_response(Lot))
def read_lot(task: TaskName, service: TheService, caller: Reader, lot: Name) -> Response:
    return json_reply(summarise_lot(service, task, lot))


@router.get("/lots/certificate", response_class=HTMLResponse)
def read_certificate(
    task: TaskName, service: TheService, caller: Reader, lot: Name
) -> HTMLResponse:
    """A page to print."""
    return HTMLResponse(render_certificate(summarise_lot(service, task, lot)))
