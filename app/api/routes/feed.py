"""Every record, oldest first, for a program that must miss none."""

import asyncio
import time
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response

from app.api.dependencies import Limit, Scraper, TheService
from app.api.openapi import json_response
from app.api.replies import json_reply
from app.api.routes.history import RecordBody
from app.history.database import Database
from app.history.feed import CURSOR_PATTERN, FeedCursor, end_of_feed, read_feed
from app.history.records import records_by_id

router = APIRouter(prefix="/api/v1", tags=["history"])

POLL_SECONDS = 0.025
LONGEST_WAIT_SECONDS = 20

Cursor = Annotated[
    str, Query(pattern=CURSOR_PATTERN, description="The last page's `next`, or `latest`.")
]
Wait = Annotated[
    float, Query(ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds to wait for a new record.")
]


class FeedPage(msgspec.Struct):
    """`next` is never null. With `more`, further records may be there already."""

    items: list[RecordBody]
    next: str
    more: bool


@router.get("/feed", responses=json_response(FeedPage))
async def follow_feed(
    service: TheService,
    caller: Scraper,
    cursor: Cursor = "0",
    limit: Limit = 100,
    wait: Wait = 0,
    task: str | None = None,
) -> Response:
    """Records in the order in which they were committed. One that is voided comes again."""
    database, deadline = service.database, time.monotonic() + wait
    if task is not None:
        await asyncio.to_thread(service.store.versions, task)
    if cursor == "latest":
        after, deadline = await asyncio.to_thread(end_of_feed, database), 0
    else:
        after = FeedCursor.parse(cursor)
    while True:
        is_last = time.monotonic() >= deadline
        if page := await asyncio.to_thread(_page, database, after, limit, task, is_last):
            return page
        await asyncio.sleep(POLL_SECONDS)


def _page(
    database: Database, after: FeedCursor, limit: int, task: str | None, even_empty: bool
) -> Response | None:
    places = read_feed(database, after, limit)
    if not places and not even_empty:
        return None
    with database.read() as connection:
        found = records_by_id(connection, {each.record_id for each in places}, with_spectra=False)
    records = (found[each.record_id] for each in places if each.record_id in found)
    items = [r.as_json() for r in records if not r.archived and task in (None, r.model.task)]
    following = places[-1] if places else after
    return json_reply({"items": items, "next": str(following), "more": len(places) == limit})
