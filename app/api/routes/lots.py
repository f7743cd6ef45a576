"""Samples, lots, the decisions on them, and certificates."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from app.api.changes import Reasoned, example
from app.api.dependencies import Admin, Limit, Reader, TaskName, TheService
from app.api.openapi import json_response
from app.api.replies import json_reply
from app.history.lots import LOT_CURSOR, Decision, ListedLot
from app.history.paging import Page
from app.quality.release.certificate import Language, current_certificate, issued_certificate
from app.quality.release.disposition import decide_lot, listed_lots
from app.quality.release.lots import Lot, summarise_lot
from app.quality.release.samples import Samples, samples_named
from app.text.names import MAX_NAME_LENGTH

router = APIRouter(prefix="/api/v1", tags=["samples and lots"])

# Names travel in the query, where they may hold a slash.
Name = Annotated[str, Query(min_length=1, max_length=MAX_NAME_LENGTH, examples=["L-0042"])]
LotCursor = Annotated[str | None, Query(pattern=LOT_CURSOR, description="The last page's `next`.")]


class NewDecision(Reasoned):
    model_config = example(lot="L-0042", decision="release", reason="The lab's retest passes.")

    lot: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    decision: Decision
    evidence: str | None = Field(
        None, description="That of the summary that was read. If the lot has changed since: 409."
    )


@router.get("/tasks/{task}/samples", responses=json_response(Samples))
def read_samples(
    task: TaskName, service: TheService, caller: Reader, sample_id: Name, lot: str | None = None
) -> Response:
    """The combined result, lab values and verdict of each sample that had this name."""
    return json_reply(samples_named(service, task, sample_id, lot))


@router.get("/tasks/{task}/lots")
def read_lots(
    task: TaskName,
    service: TheService,
    caller: Reader,
    limit: Limit = 100,
    cursor: LotCursor = None,
) -> Page[ListedLot]:
    """The task's lots, by their last scan, newest first."""
    return listed_lots(service, task, cursor=cursor, limit=limit)


@router.get("/lots/held")
def read_held_lots(
    service: TheService,
    caller: Reader,
    task: str | None = None,
    limit: Limit = 100,
    cursor: LotCursor = None,
) -> Page[ListedLot]:
    """The lots that fail or need review, and that nobody has released or rejected."""
    return listed_lots(service, task, held=True, cursor=cursor, limit=limit)


@router.get("/tasks/{task}/lots/summary", responses=json_response(Lot))
def read_lot(task: TaskName, service: TheService, caller: Reader, lot: Name) -> Response:
    return json_reply(summarise_lot(service, task, lot))


@router.post("/tasks/{task}/lots/decision", responses=json_response(Lot))
def post_decision(
    task: TaskName, body: NewDecision, service: TheService, caller: Admin
) -> Response:
    """Release or reject a lot. Its computed verdict stays beside the decision."""
    author = body.by(caller)
    return json_reply(
        decide_lot(service, author, task, body.lot, body.decision, evidence=body.evidence)
    )


@router.get("/tasks/{task}/lots/certificate", response_class=HTMLResponse)
def read_certificate(
    task: TaskName, service: TheService, caller: Reader, lot: Name, language: Language = "en"
) -> HTMLResponse:
    """The lot's current certificate, to print. The next is issued if the lot has changed."""
    return HTMLResponse(current_certificate(service, caller.name, task, lot, language))


@router.get("/certificates/{number}", response_class=HTMLResponse)
def read_issued_certificate(
    number: Annotated[int, Path(ge=1, lt=2**53, examples=[1])],
    service: TheService,
    caller: Reader,
    language: Language = "en",
) -> HTMLResponse:
    """A certificate as it was issued, marked if it has been superseded."""
    return HTMLResponse(issued_certificate(service, number, language))
