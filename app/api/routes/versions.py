"""A task's versions: adding and comparing them, changing which serves, and replaying a record."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AwareDatetime, Field

from app.api.changes import Reasoned, VersionNumber, example
from app.api.dependencies import MAX_VERSION, Admin, Limit, Reader, TaskName, TheService
from app.api.openapi import json_response
from app.api.replies import json_reply
from app.history.audit import Author
from app.prediction.replay import Replay, replay
from app.quality.versions import promotion as versions
from app.quality.versions.adding import AddedVersion, add_package
from app.quality.versions.carry_over import Choice
from app.quality.versions.comparison import DEFAULT_SPECTRA, Comparison, compare
from app.quality.versions.promotion import Changeover, Versions

router = APIRouter(prefix="/api/v1", tags=["versions"])

A_PACKAGE = {
    "required": True,
    "content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}},
}


class Rollback(Reasoned):
    model_config = example(reason="It disagrees with the lab.")

    corrections: Choice | None = Field(None, description="What becomes of those in force.")
    replacing: VersionNumber | None = Field(None, description="Refuse unless this is serving.")
    restate: dict[str, Annotated[float, Field(strict=True, allow_inf_nan=False)]] = Field(
        {},
        max_length=200,
        description="For a target whose unit changes: how many of the new make one of the old.",
    )


class Promotion(Rollback):
    model_config = example(version=2, corrections="refit", reason="A lower RMSEP.")

    version: VersionNumber


@router.get("/tasks/{task}/versions")
def read_versions(task: TaskName, service: TheService, caller: Reader) -> Versions:
    return versions.list_versions(service.store, task)


@router.post(
    "/tasks/{task}/versions",
    status_code=201,
    openapi_extra={"requestBody": A_PACKAGE},
    responses={200: {"model": AddedVersion, "description": "The task has it already."}},
)
async def add_version(
    task: TaskName,
    request: Request,
    response: Response,
    service: TheService,
    caller: Admin,
    reason: str,
) -> AddedVersion:
    """Add a package as the task's next version. Unless it is the first, it waits for promotion."""
    author = Author(caller.name, reason)
    added = await run_in_threadpool(add_package, service, author, task, await request.body())
    response.status_code = 201 if added.new else 200
    return added


@router.get("/tasks/{task}/comparison")
def read_comparison(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Annotated[int, Query(ge=1, le=MAX_VERSION, description="The candidate.")],
    limit: Limit = DEFAULT_SPECTRA,
    since: Annotated[AwareDatetime | None, Query(description="Received at or after.")] = None,
    corrections: Choice = "refit",
) -> Comparison:
    """Replay stored spectra through a version and the serving one, and hold both to the lab."""
    return compare(service, task, version, limit=limit, since=since, corrections=corrections)


@router.post("/tasks/{task}/promote")
def promote(task: TaskName, body: Promotion, service: TheService, caller: Admin) -> Changeover:
    """Every result stored after the reply is the new version's, on every worker.

    Where instruments have corrections, `corrections` must say whether to refit or drop them.
    Where a target's unit changes, `restate` must give the factor for its limits and lab values.
    """
    return versions.promote(
        service,
        body.by(caller),
        task,
        body.version,
        corrections=body.corrections,
        replacing=body.replacing,
        restating=body.restate,
    )


@router.post("/tasks/{task}/rollback")
def rollback(task: TaskName, body: Rollback, service: TheService, caller: Admin) -> Changeover:
    """Return to the version before, with its corrections. A decision made since then stands."""
    return versions.rollback(
        service,
        body.by(caller),
        task,
        corrections=body.corrections,
        replacing=body.replacing,
        restating=body.restate,
    )


@router.get("/predictions/{id}/replay", responses=json_response(Replay))
def replay_prediction(id: str, service: TheService, caller: Reader) -> Response:
    """Run a record again with the model, correction and specification that it names."""
    return json_reply(replay(service, id))
