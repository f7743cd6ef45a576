"""What routes ask for. Every route takes one of the callers, which checks the role."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from starlette.concurrency import run_in_threadpool

from app.api.context import context_of
from app.history.ids import ID_PATTERN
from app.prediction.service import Service
from app.quality.upkeep import try_to_catch_up
from app.roles import Caller, Permission


async def _service(request: Request) -> Service:
    return context_of(request).service


def _caller_with(permission: Permission, *, current: bool = True) -> Any:
    """With `current`, the quality records are first brought up to date with the latest scans."""

    async def caller(request: Request) -> Caller:
        context = context_of(request)
        context.caller.require(permission)
        if current:
            await run_in_threadpool(try_to_catch_up, context.service)
        return context.caller

    return Depends(caller)


TheService = Annotated[Service, Depends(_service)]
Anyone = Annotated[Caller, _caller_with(Permission.SEE_MODELS, current=False)]
Measurer = Annotated[Caller, _caller_with(Permission.MEASURE, current=False)]
Scraper = Annotated[Caller, _caller_with(Permission.READ, current=False)]
Reader = Annotated[Caller, _caller_with(Permission.READ)]
LabUser = Annotated[Caller, _caller_with(Permission.ENTER_LAB_VALUES)]
Admin = Annotated[Caller, _caller_with(Permission.ADMINISTER)]

MAX_VERSION = 999_999_999
TaskName = Annotated[str, Path(examples=["starch"])]
Version = Annotated[
    int | None, Query(ge=1, le=MAX_VERSION, description="A version other than the serving one.")
]
Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(pattern=ID_PATTERN, description="The last page's `next`.")]
