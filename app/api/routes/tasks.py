"""The tasks, and what their models take and give."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from app.api.dependencies import Anyone, Reader, TaskName, TheService, Version
from app.errors import NotFoundError
from app.models.card import ModelCard, ModelSummary, example_request, model_card
from app.models.manifest import REPORT_FILE

router = APIRouter(prefix="/api/v1/tasks", tags=["tasks"])


class BrokenTask(BaseModel):
    task: str
    cause: str


class Tasks(BaseModel):
    tasks: list[ModelSummary]
    broken: list[BrokenTask]


@router.get("")
def list_tasks(service: TheService, caller: Anyone) -> Tasks:
    """The tasks that serve, and those whose model failed to load."""
    catalogue = service.catalogue
    catalogue.refresh()
    return Tasks(
        tasks=[model_card(lane.model) for lane in catalogue.serving.values()],
        broken=[BrokenTask(task=task, cause=cause) for task, cause in catalogue.broken.items()],
    )


@router.get("/{task}")
def get_card(
    task: TaskName, service: TheService, caller: Anyone, version: Version = None
) -> ModelCard:
    return model_card(service.model(task, version))


@router.get("/{task}/example")
def get_example(
    task: TaskName, service: TheService, caller: Anyone, version: Version = None
) -> dict[str, Any]:
    """A body for the predict route that works as it is."""
    return example_request(service.model(task, version))


@router.get("/{task}/report", response_class=HTMLResponse)
def get_report(
    task: TaskName, service: TheService, caller: Reader, version: Version = None
) -> HTMLResponse:
    """The report that training wrote."""
    report = service.store.folder(task, version) / REPORT_FILE
    if not report.is_file():
        raise NotFoundError("This version's folder has no report.")
    return HTMLResponse(report.read_bytes())
