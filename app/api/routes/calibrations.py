"""Calibrating without a terminal: files, a plan, a preview and trainings. Admins only."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from app.api.changes import Reasoned, VersionNumber, example
from app.api.dependencies import Admin, TheService
from app.api.uploads import uploaded_files
from app.calibrating import workspace
from app.calibrating.findings import FileRole, Preview
from app.calibrating.plan import Name, Plan
from app.calibrating.workspace import MOST_FILES, Calibrations, TakenHistory, Workspace
from app.history.ids import ID_PATTERN

router = APIRouter(prefix="/api/v1/calibrations", tags=["calibrations"])

Id = Annotated[str, Path(pattern=ID_PATTERN)]
BINARY = {"type": "string", "format": "binary"}
FILE_PARTS = {"type": "object", "properties": {"file": {"type": "array", "items": BINARY}}}
FILES = {"required": True, "content": {"multipart/form-data": {"schema": FILE_PARTS}}}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewCalibration(Strict):
    model_config = example(task="sugarcane")

    task: Name


class PlanChange(Strict):
    model_config = example(plan={"targets": [{"name": "TS", "unit": "%"}]})

    plan: Plan
    based_on: VersionNumber | None = Field(None, description="If it has changed since: 409.")


class FileChange(Strict):
    ids: list[Name] = Field(min_length=1, max_length=MOST_FILES)
    role: FileRole | None = Field(description="Null deletes the files.")


class HistoryChoice(Strict):
    instrument_id: Name | None = None
    product: Name | None = None
    rejected: bool = Field(False, description="Include rejected scans.")
    extend: bool = Field(False, description="Add the scans to the serving model's own.")


@router.get("")
def list_calibrations(service: TheService, caller: Admin) -> Calibrations:
    return workspace.list_workspaces(service.database)


@router.post("", status_code=201)
def create_calibration(body: NewCalibration, service: TheService, caller: Admin) -> Workspace:
    """For a task that has a model, the plan starts as that model's."""
    id = workspace.create_workspace(service, caller.name, body.task)
    return workspace.get_workspace(service, id)


@router.get("/{id}")
def read_calibration(id: Id, service: TheService, caller: Admin) -> Workspace:
    return workspace.get_workspace(service, id)


@router.delete("/{id}", status_code=204)
def delete_calibration(id: Id, service: TheService, caller: Admin) -> None:
    """Delete its files and end its jobs. The versions that it made stay."""
    workspace.delete_workspace(service.database, id)


@router.put("/{id}/plan")
def save_plan(id: Id, body: PlanChange, service: TheService, caller: Admin) -> Workspace:
    workspace.save_plan(service.database, id, body.plan, body.based_on)
    return workspace.get_workspace(service, id)


@router.post("/{id}/files", openapi_extra={"requestBody": FILES})
async def add_files(
    id: Id,
    request: Request,
    service: TheService,
    caller: Admin,
    replace: Annotated[bool, Query(description="Replace files of the same names.")] = False,
) -> Workspace:
    """Spectra and lab values, in any order. A trainer then reads them, and makes the preview."""
    files = await uploaded_files(request)
    await run_in_threadpool(workspace.add_files, service.database, id, files, replace=replace)
    return await run_in_threadpool(workspace.get_workspace, service, id)


@router.patch("/{id}/files")
def change_files(id: Id, body: FileChange, service: TheService, caller: Admin) -> Workspace:
    workspace.change_files(service.database, id, body.ids, body.role)
    return workspace.get_workspace(service, id)


@router.post("/{id}/history")
def take_history(id: Id, body: HistoryChoice, service: TheService, caller: Admin) -> TakenHistory:
    """Add the task's scans that have lab values, as the file `history.csv`."""
    return workspace.take_history(service, id, **dict(body))


@router.get("/{id}/preview", response_model=Preview)
def read_preview(id: Id, service: TheService, caller: Admin) -> Response:
    content = workspace.read_preview(service.database, id, "preview")
    return Response(content, media_type="application/json")


@router.post("/{id}/preview", status_code=202)
def read_files_again(id: Id, service: TheService, caller: Admin) -> Workspace:
    """Every change to the files or the plan does this by itself."""
    workspace.read_again(service.database, id)
    return workspace.get_workspace(service, id)


@router.get(
    "/{id}/spectra",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def read_spectra(id: Id, service: TheService, caller: Admin) -> Response:
    """The preview's scans, as little-endian uint16 [scans, axis] that span each one's `ranges`."""
    content = workspace.read_preview(service.database, id, "spectra")
    return Response(content, media_type="application/octet-stream")


@router.post("/{id}/train", status_code=202)
def train(id: Id, body: Reasoned, service: TheService, caller: Admin) -> Workspace:
    """Queue a training. Its version waits for promotion, unless it is the task's first."""
    workspace.start_training(service.database, body.by(caller), id)
    return workspace.get_workspace(service, id)


@router.post("/{id}/cancel")
def cancel(id: Id, service: TheService, caller: Admin) -> Workspace:
    workspace.cancel_training(service.database, id)
    return workspace.get_workspace(service, id)
