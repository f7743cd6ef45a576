"""Samples, lots and certificates."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from app.api.dependencies import Reader, TaskName, TheService
from app.api.openapi import json_response
from app.api.replies import json_reply
from app.quality.release.certificate import render_certificate
from app.quality.release.lots import Lot, RecentLots, recent_lots, summarise_lot
from app.quality.release.samples import Samples, samples_named
from app.text.names import MAX_NAME_LENGTH

router = APIRouter(prefix="/api/v1/tasks/{task}", tags=["samples and lots"])

# Names travel in the query, where they may hold a slash.
Name = Annotated[str, Query(min_length=1, max_length=MAX_NAME_LENGTH, examples=["L-0042"])]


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
