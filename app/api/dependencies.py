"""What routes ask for. Every route takes one of the callers, which checks the role."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Path, Query, Request
from pydantic import AwareDatetime

from app.history.ids import ID_PATTERN
from app.history.records import RecordFilter
from app.models.result import Status, Verdict
from app.prediction.service import Service
from app.roles import Caller, Permission


async def _service(request: Request) -> Service:
    service: Service = request.scope["overtone.service"]
    return service


def _caller_with(permission: Permission) -> Callable[[Request], Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        found: Caller = request.scope["overtone.caller"]
        found.require(permission)
        return found

    return caller


TheService = Annotated[Service, Depends(_service)]
Anyone = Annotated[Caller, Depends(_caller_with(Permission.SEE_MODELS))]
Measurer = Annotated[Caller, Depends(_caller_with(Permission.MEASURE))]
Reader = Annotated[Caller, Depends(_caller_with(Permission.READ))]
LabUser = Annotated[Caller, Depends(_caller_with(Permission.ENTER_LAB_VALUES))]
Admin = Annotated[Caller, Depends(_caller_with(Permission.ADMINISTER))]

MAX_VERSION = 999_999_999
TaskName = Annotated[str, Path(examples=["starch"])]
Version = Annotated[
    int | None, Query(ge=1, le=MAX_VERSION, description="A version other than the serving one.")
]
Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(pattern=ID_PATTERN, description="The last page's `next`.")]


async def _record_filter(
    task: str | None = None,
    instrument_id: str | None = None,
    lot: str | None = None,
    sample_id: str | None = None,
    status: Status | None = None,
    verdict: Verdict | None = None,
    since: Annotated[AwareDatetime | None, Query(description="Received at or after.")] = None,
    until: Annotated[AwareDatetime | None, Query(description="Received before.")] = None,
) -> RecordFilter:
    return RecordFilter(task, instrument_id, lot, sample_id, status, verdict, since, until)


Filter = Annotated[RecordFilter, Depends(_record_filter)]
