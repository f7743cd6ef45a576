"""What a task's product must meet."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.changes import Reasoned, ValueTask, example
from app.api.dependencies import MAX_VERSION, Admin, Reader, TaskName, TheService
from app.prediction.specification import Specification
from app.quality.task_settings import SpecificationInForce, get_specification, set_specification

router = APIRouter(prefix="/api/v1/tasks/{task}", tags=["specifications"])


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
