"""The tasks, and what their models take and give."""

from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from app.api.dependencies import Anyone, Reader, TaskName, TheService, Version
from app.errors import NotFoundError
from app.models.card import ModelCard, ModelSummary, example_request, model_card
from app.models.manifest import REPORT_FILE, REPORT_FILES
from app.models.model import Model
from app.models.package import REPORT_POLICY
from app.prediction.service import Service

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
        tasks=[_card(service, lane.model) for lane in catalogue.serving.values()],
        broken=[BrokenTask(task=task, cause=cause) for task, cause in catalogue.broken.items()],
    )


@router.get("/{task}")
def get_card(
    task: TaskName, service: TheService, caller: Anyone, version: Version = None
) -> ModelCard:
    return _card(service, service.model(task, version))


@router.get("/{task}/example")
def get_example(
    task: TaskName, service: TheService, caller: Anyone, version: Version = None
) -> dict[str, Any]:
    """A body for the predict route that works as it is."""
    return example_request(service.model(task, version))


@router.get("/{task}/report", response_class=HTMLResponse)
def get_report(
    task: TaskName,
    service: TheService,
    caller: Reader,
    version: Version = None,
    lang: Literal["en", "zh"] = "en",
) -> HTMLResponse:
    """The report that training wrote; in English where the version has none in `lang`."""
    folder = service.store.folder(task, version)
    for report in (folder / REPORT_FILES[lang], folder / REPORT_FILE):
        if report.is_file():
            headers = {"Content-Security-Policy": REPORT_POLICY}
            return HTMLResponse(report.read_bytes(), headers=headers)
    raise NotFoundError("This version's folder has no report.", code="no_report")


def _card(service: Service, model: Model) -> ModelCard:
    calculations = service.rules.for_task(model.identity.task).calculations
    return model_card(model, calculations.as_targets(model.manifest))
