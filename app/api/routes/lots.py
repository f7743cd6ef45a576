"""Samples, lots, the decisions on them, and certificates."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import AwareDatetime, BaseModel, Field

from app.api.changes import Reasoned, example
from app.api.dependencies import Admin, Limit, Reader, TaskName, TheService
from app.api.openapi import json_response
from app.api.replies import json_reply
from app.history.certificates import Certificate
from app.history.lots import LOT_CURSOR, Decision, ListedLot
from app.history.paging import Page
from app.quality.release.certificate import (
    Language,
    current_certificate,
    issue_certificate,
    issued_certificate,
)
from app.quality.release.disposition import DecidedAt, decide_lot, listed_lots, lot_as_shown
from app.quality.release.lots import Lot, summarise_lot
from app.quality.release.samples import SampleResult, Samples, sample_of_record, samples_named
from app.text.names import MAX_NAME_LENGTH

router = APIRouter(prefix="/api/v1", tags=["samples and lots"])

# Names travel in the query, where they may hold a slash.
Name = Annotated[str, Query(min_length=1, max_length=MAX_NAME_LENGTH, examples=["L-0042"])]
LotCursor = Annotated[str | None, Query(pattern=LOT_CURSOR, description="The last page's `next`.")]
Search = Annotated[
    str | None, Query(max_length=MAX_NAME_LENGTH, description="The start of a lot's name.")
]


class ShownLot(BaseModel, extra="forbid"):
    model_config = example(lot="L-0042")

    lot: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    evidence: str | None = Field(
        None, description="That of the summary that was read. If the lot has changed since: 409."
    )
    decided_at: AwareDatetime | None = Field(
        None, description="The `at` of that summary's decision, or null for none. Likewise."
    )

    @property
    def seen_decision(self) -> DecidedAt:
        return self.decided_at if "decided_at" in self.model_fields_set else msgspec.UNSET


class NewDecision(Reasoned, ShownLot):
    model_config = example(lot="L-0042", decision="release", reason="The lab's retest passes.")

    decision: Decision


class RecordSample(msgspec.Struct):
    """Null if every scan of the sample has been voided."""

    sample: SampleResult | None


@router.get("/tasks/{task}/samples", responses=json_response(Samples))
def read_samples(
    task: TaskName, service: TheService, caller: Reader, sample_id: Name, lot: str | None = None
) -> Response:
    """The combined result, lab values and verdict of each sample that had this name."""
    return json_reply(samples_named(service, task, sample_id, lot))


@router.get("/predictions/{id}/sample", responses=json_response(RecordSample))
def read_sample_of_record(id: str, service: TheService, caller: Reader) -> Response:
    """The sample that this scan is in, with its combined result, lab values and verdict."""
    return json_reply(RecordSample(sample_of_record(service, id)))


@router.get("/tasks/{task}/lots")
def read_lots(
    task: TaskName,
    service: TheService,
    caller: Reader,
    product: str | None = None,
    search: Search = None,
    limit: Limit = 100,
    cursor: LotCursor = None,
) -> Page[ListedLot]:
    """The task's lots, by their last scan, newest first."""
    return listed_lots(service, task, product=product, search=search, cursor=cursor, limit=limit)


@router.get("/lots/held")
def read_held_lots(
    service: TheService,
    caller: Reader,
    task: str | None = None,
    product: str | None = None,
    search: Search = None,
    limit: Limit = 100,
    cursor: LotCursor = None,
) -> Page[ListedLot]:
    """The lots that fail or need review, and that nobody has released or rejected."""
    return listed_lots(
        service, task, held=True, product=product, search=search, cursor=cursor, limit=limit
    )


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
        decide_lot(
            service,
            author,
            task,
            body.lot,
            body.decision,
            evidence=body.evidence,
            decided_at=body.seen_decision,
        )
    )


@router.post("/tasks/{task}/lots/certificate")
def post_certificate(
    task: TaskName, body: ShownLot, service: TheService, caller: Reader
) -> Certificate:
    """Issue the lot's next certificate, unless its current one still holds."""
    lot = lot_as_shown(service, task, body.lot, body.evidence, body.seen_decision)
    return issue_certificate(service, caller.name, lot)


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
