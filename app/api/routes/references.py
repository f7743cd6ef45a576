"""Lab values."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Annotated, Self

from fastapi import APIRouter, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import (
    BaseModel,
    FailFast,
    Field,
    StrictFloat,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from app.api.changes import Reasoned, example
from app.api.dependencies import LabUser, Limit, Reader, TheService
from app.api.uploads import is_multipart, uploaded_files
from app.errors import InvalidInputError, TooLargeError, invalid_input
from app.history.audit import Author
from app.history.lab_values import (
    LabValue,
    LabValueState,
    lab_values_of,
    list_lab_values,
    waiting_values,
)
from app.history.paging import Page
from app.history.records import get_record
from app.quality.references import settling
from app.quality.references.entry import ENTERED, Receipt, enter_lab_table, enter_lab_values
from app.quality.references.lab_files import MAX_BYTES, read_lab_files
from app.quality.references.lab_input import Located, Reference, check_count
from app.quality.references.settling import LabValueDetail
from app.spectra.readers.json_body import is_json
from app.text.sample_names import scans_meant

router = APIRouter(prefix="/api/v1", tags=["lab values"])

ValueId = Annotated[int, Path(ge=1, lt=2**53, examples=[1])]
Text = Annotated[str | None, Query(description="For values that do not say.")]
Search = Annotated[str | None, Query(max_length=200, description="The start of a sample's name.")]

REFERENCES: TypeAdapter[list[Reference]] = TypeAdapter(Annotated[list[Reference], FailFast()])
ONE = Reference.model_json_schema()
FILE = {"type": "string", "format": "binary"}
BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"anyOf": [ONE, {"type": "array", "items": ONE, "minItems": 1}]},
            "example": {"task": "tobacco", "sample_id": "S-17", "target": "nicotine", "value": 2.3},
        },
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": FILE}}},
        "text/csv": {"schema": FILE},
    },
}


class Settlement(Reasoned):
    """One record, with which its replicates come; or else exactly the records listed."""

    model_config = example(prediction_id="019b7e3c-8f00-7000-8000-000000000000", reason="Monday's.")

    prediction_id: str | None = None
    prediction_ids: list[str] = Field(default=[], max_length=200)

    @model_validator(mode="after")
    def _name_records_one_way(self) -> Self:
        if bool(self.prediction_id) == bool(self.prediction_ids):
            raise ValueError("give either prediction_id or prediction_ids")
        return self


class Amendment(Reasoned):
    model_config = example(value=2.41, reason="Two digits were swapped.")

    value: StrictFloat | str


class LabValues(BaseModel):
    """`waiting` are values that may be this sample's, but do not count yet."""

    items: list[LabValue]
    waiting: list[LabValue]


@router.post("/references", openapi_extra={"requestBody": BODY})
async def enter_references(
    request: Request,
    service: TheService,
    caller: LabUser,
    task: Text = None,
    target: Text = None,
    reason: str = ENTERED,
) -> Receipt:
    """One lab value, a list, or a table with a column for each target (or `target` and `value`).

    If any is bad, none is stored. One without a match yet is kept, and listed until it has one.
    """
    author, body = Author(caller.name, reason), await request.body()
    files = await uploaded_files(request) if is_multipart(request) else [(body, "")]
    said_json = "json" in request.headers.get("content-type", "").partition(";")[0]

    def enter() -> Receipt:
        if len(files) == 1 and (said_json or is_json(files[0][0])):
            return enter_lab_values(service, author, _read_json(files[0][0], task, target))
        table = read_lab_files(service, files, task=task, target=target)
        return enter_lab_table(service, author, table)

    return await run_in_threadpool(enter)


@router.get("/references")
def list_references(
    service: TheService,
    caller: Reader,
    task: str | None = None,
    state: LabValueState | None = None,
    sample_id: str | None = None,
    search: Search = None,
    lot: str | None = None,
    limit: Limit = 100,
    cursor: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
) -> Page[LabValue]:
    """Newest first. Those that are `ambiguous` or `held` wait for a person."""
    with service.database.read() as connection:
        return list_lab_values(
            connection,
            task=task,
            state=state,
            sample_id=sample_id,
            search=search,
            lot=lot,
            cursor=cursor,
            limit=limit,
        )


@router.get("/references/{id}")
def read_reference(
    id: ValueId,
    service: TheService,
    caller: Reader,
    search: Search = None,
    limit: Limit = settling.CANDIDATES_A_PAGE,
    cursor: Annotated[int, Query(ge=0, le=100_000)] = 0,
) -> LabValueDetail:
    """With its rivals, and a page of the other samples that it could belong to."""
    with service.database.read() as connection:
        return settling.describe_lab_value(
            connection, id, search=search, cursor=cursor, limit=limit
        )


@router.post("/references/{id}/settle")
def settle_reference(
    id: ValueId, body: Settlement, service: TheService, caller: LabUser
) -> LabValueDetail:
    """Say which sample the value belongs to. This also moves one that is wrongly matched."""
    records = [body.prediction_id] if body.prediction_id else body.prediction_ids
    return settling.settle(service, body.by(caller), id, records, exactly=not body.prediction_id)


@router.post("/references/{id}/amend")
def amend_reference(
    id: ValueId, body: Amendment, service: TheService, caller: LabUser
) -> LabValueDetail:
    return settling.amend(service, body.by(caller), id, body.value)


@router.post("/references/{id}/withdraw")
def withdraw_reference(
    id: ValueId, body: Reasoned, service: TheService, caller: LabUser
) -> LabValueDetail:
    """It stays listed, and counts for nothing."""
    return settling.withdraw(service, body.by(caller), id)


@router.post("/references/{id}/confirm")
def confirm_reference(
    id: ValueId, body: Reasoned, service: TheService, caller: LabUser
) -> LabValueDetail:
    """Let a value count that is `held` as impossible."""
    return settling.confirm(service, body.by(caller), id)


@router.post("/references/{id}/restore")
def restore_reference(
    id: ValueId, body: Reasoned, service: TheService, caller: LabUser
) -> LabValueDetail:
    """Undo a withdrawal."""
    return settling.restore(service, body.by(caller), id)


@router.get("/predictions/{id}/references")
def references_of_prediction(id: str, service: TheService, caller: Reader) -> LabValues:
    """The lab values that are matched to this record's sample."""
    with service.database.read() as connection:
        record = get_record(connection, id)
        waiting = waiting_values(
            connection,
            record.model.task,
            lot=record.lot,
            sample_ids=[record.sample_id] if record.sample_id else [],
            record_ids=[id],
        )
        own = [each for each in waiting if _may_name(each, record.sample_id, id)]
        return LabValues(items=lab_values_of(connection, [id]).get(id, []), waiting=own)


def _may_name(value: LabValue, sample_id: str | None, record_id: str) -> bool:
    """Whether a value that waits in this record's lot could be for its sample."""
    if value.stream or not (value.sample_id and sample_id):
        return record_id in value.record_ids or bool(value.stream)
    return record_id in value.record_ids or bool(scans_meant(value.sample_id, [sample_id]))


def _read_json(body: bytes, task: str | None, target: str | None) -> Sequence[Located]:
    if len(body) > MAX_BYTES:
        raise TooLargeError(
            "The body is over {limit:,} bytes.",
            "Send it in several parts.",
            code="lab_values_too_large",
            limit=MAX_BYTES,
        )
    # Counted before parsing, as a parsed item takes many times the memory of its text.
    check_count(body.count(b",") // (len(Reference.model_fields) + 1))
    body = body.removeprefix(BOM_UTF8).strip()
    several = body.startswith(b"[")
    try:
        given = REFERENCES.validate_json(body) if several else [Reference.model_validate_json(body)]
    except ValidationError as error:
        first = error.errors()[0]
        # Without the names of a union's members, which follow the field's.
        raise invalid_input([{**first, "loc": first["loc"][: 1 + several]}]) from error
    if not given:
        raise InvalidInputError(
            "The list is empty.", "Send at least one lab value.", code="no_lab_values"
        )
    return [
        Located(
            f"Value {index}" if several else "",
            each.model_copy(update={"task": each.task or task, "target": each.target or target}),
        )
        for index, each in enumerate(given)
    ]
