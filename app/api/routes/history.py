"""What was asked, answered, refused and changed."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response

from app.api.changes import Reasoned
from app.api.dependencies import Cursor, Limit, Measurer, Reader, TheService
from app.api.openapi import json_response
from app.api.record_filter import Filter
from app.api.replies import json_reply
from app.errors import InvalidInputError
from app.history.audit import Change, list_changes
from app.history.paging import Page
from app.history.records import RecordFilter, Void, get_record, list_records
from app.history.refusals import Refusal, list_refusals
from app.models.result import ModelIdentity, Result
from app.quality.release.disposition import void_scan
from app.roles import Role

router = APIRouter(prefix="/api/v1", tags=["history"])

LIST_PARAMETERS = [*RecordFilter.__dataclass_fields__, "limit", "cursor"]


class RecordBody(Result, kw_only=True, gc=False):
    """A result with its request. In a list, the request leaves out the values and the axis.

    `sample` is the id of its sample, and `linked_id` that of the identification that led to it.
    """

    received_at: datetime
    task: str
    model: ModelIdentity
    caller: str
    source: str
    instrument_id: str | None
    lot: str | None
    product: str | None
    claimed: str | None
    stream: str | None
    measured_at: datetime | None
    sample: str
    linked_id: str | None
    void: Void | None
    request: dict[str, Any]


class RecordPage(msgspec.Struct):
    items: list[RecordBody]
    next: str | None


@router.get("/predictions", responses=json_response(RecordPage))
def list_predictions(
    request: Request,
    service: TheService,
    caller: Reader,
    wanted: Filter,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Response:
    """Records, newest first: by time of measurement where that is filtered, else of receipt."""
    # A misspelt filter would otherwise answer with everything.
    if unknown := [name for name in request.query_params if name not in LIST_PARAMETERS]:
        raise InvalidInputError(
            "The parameter {field!r} is unknown.",
            "These can be given: {known}.",
            code="unknown_filter",
            known=", ".join(LIST_PARAMETERS),
            field=unknown[0],
        )
    with service.database.read() as connection:
        page = list_records(connection, wanted, cursor=cursor, limit=limit)
    return json_reply({"items": [record.as_json() for record in page.items], "next": page.next})


@router.get("/predictions/{id}", responses=json_response(RecordBody))
def get_prediction(id: str, service: TheService, caller: Reader) -> Response:
    """One result, with the spectrum as it was sent."""
    with service.database.read() as connection:
        return json_reply(get_record(connection, id).as_json())


@router.post("/predictions/{id}/void", responses=json_response(RecordBody))
def void_prediction(id: str, body: Reasoned, service: TheService, caller: Measurer) -> Response:
    """Mark a mistaken scan. An admin may void any, and other keys those that they made."""
    record = void_scan(service, body.by(caller), id, own_only=caller.role is not Role.ADMIN)
    return json_reply(record.as_json())


@router.get("/refusals")
def get_refusals(
    service: TheService,
    caller: Reader,
    task: str | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[Refusal]:
    """The latest measurements that could not be read, newest first."""
    with service.database.read() as connection:
        return list_refusals(connection, task=task, cursor=cursor, limit=limit)


@router.get("/audit")
def get_audit(
    service: TheService,
    caller: Reader,
    task: str | None = None,
    action: str | None = None,
    limit: Limit = 100,
    cursor: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
) -> Page[Change]:
    """Who changed what, when and why, newest first."""
    with service.database.read() as connection:
        return list_changes(connection, task=task, action=action, cursor=cursor, limit=limit)
