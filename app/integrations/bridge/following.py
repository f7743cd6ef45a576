"""Follows the service through its API, and keeps the board up to date."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from app.errors import ConflictError, NotFoundError, UnavailableError
from app.integrations.bridge.board import Board
from app.integrations.bridge.config import Channel, source_of
from app.quality.streams.live import LiveValue

RETRY_SECONDS = 0.25
PAGE = 500
# After a page, records gather for this long, so that a busy line is not read one by one.
GATHER_SECONDS = 0.03
CHANNELS_A_REQUEST = 20
# An alarm changes a value's quality without a new record, so idle channels are asked for too.
REFRESH_SECONDS = 5

Reply = TypeVar("Reply")
log = logging.getLogger(__name__)


class Item(msgspec.Struct):
    task: str
    received_at: datetime
    stream: str | None
    instrument_id: str | None


class Page(msgspec.Struct):
    items: list[msgspec.Raw]
    next: str
    more: bool


class Values(msgspec.Struct):
    streams: list[LiveValue | None]
    instruments: list[LiveValue | None]


decode_item = msgspec.json.Decoder(Item).decode


class ServiceApi:
    """Raises `UnavailableError` for whatever waiting may mend, such as a key that is not valid."""

    def __init__(self, client: httpx.AsyncClient, timeout: float) -> None:
        self._client, self._timeout = client, timeout

    async def feed(self, cursor: str) -> Page:
        """Waits a little for records, but answers well within the timeout."""
        wait = min(self._timeout / 4, 1)
        return await self._get("feed", Page, cursor=cursor, wait=wait, limit=PAGE)

    async def live(self, task: str, channels: Sequence[Channel]) -> list[LiveValue | None]:
        streams = [each.stream for each in channels if each.stream]
        instruments = [each.instrument_id for each in channels if not each.stream]
        path = f"tasks/{quote(task, safe='')}/live"
        found = await self._get(path, Values, stream=streams, instrument_id=instruments)
        return [(found.streams if each.stream else found.instruments).pop(0) for each in channels]

    async def _get(self, path: str, kind: type[Reply], **query: Any) -> Reply:
        try:
            reply = await self._client.get(
                f"/api/v1/{path}", params=query, timeout=self._timeout + 5
            )
            if reply.is_success:
                return msgspec.json.decode(reply.content, type=kind)
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            raise UnavailableError(
                "{url} does not answer: {error}.",
                code="service_unreachable",
                url=self._client.base_url,
                error=str(error) or type(error).__name__,
            ) from error
        problem: dict[str, Any] = {"detail": f"HTTP {reply.status_code}."}
        with suppress(ValueError, TypeError):
            problem |= reply.json()
        kinds = {"no_such_task": NotFoundError, "foreign_cursor": ConflictError}
        failure = kinds.get(str(problem.get("code")), UnavailableError)
        raise failure("{cause}", code="service_not_taking", cause=problem["detail"])


class Trouble:
    """Logs a fault when it begins or changes, and when it ends."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._cause: str | None = None

    def note(self, error: Exception) -> None:
        if str(error) != self._cause:
            log.warning("%s: %s", self._subject, error)
        self._cause = str(error)

    def clear(self) -> None:
        if self._cause is not None:
            log.info("%s: working again.", self._subject)
        self._cause = None


async def follow(api: ServiceApi, board: Board) -> None:
    """The feed says which channels have changed, and the service what they now read."""
    trouble, cursor = Trouble("Service"), "latest"
    tasks = {each.task: Trouble(f"Task {each.task}") for each in board.channels}
    sources = {each.name: each.source for each in board.channels}
    refreshed: dict[str, float] = {}
    while True:
        try:
            page = await api.feed(cursor)
            if page.more:  # Only the present matters here, so a backlog is skipped.
                page, refreshed = await api.feed("latest"), {}
            items = map(decode_item, page.items)
            touched = {source_of(each.task, each.stream, each.instrument_id) for each in items}
            old = time.monotonic() - REFRESH_SECONDS
            due: dict[str, list[Channel]] = defaultdict(list)
            for each in board.channels:
                if sources[each.name] in touched or refreshed.get(each.name, old) <= old:
                    due[each.task].append(each)
                    refreshed[each.name] = time.monotonic()
            for task, channels in due.items():
                for start in range(0, len(channels), CHANNELS_A_REQUEST):
                    await _refresh(api, board, channels[start:][:CHANNELS_A_REQUEST], tasks[task])
        except (UnavailableError, ConflictError) as error:
            trouble.note(error)
            cursor, refreshed = "latest", {}
            await asyncio.sleep(RETRY_SECONDS)
        else:
            cursor = page.next
            board.confirm()
            trouble.clear()
            await asyncio.sleep(GATHER_SECONDS)


async def _refresh(
    api: ServiceApi, board: Board, channels: list[Channel], trouble: Trouble
) -> None:
    asked = time.monotonic()
    try:
        values = await api.live(channels[0].task, channels)
    except NotFoundError as error:
        trouble.note(error)
        for channel in channels:
            board.post(channel, None, asked, is_known=False)
    else:
        trouble.clear()
        for channel, value in zip(channels, values, strict=True):
            board.post(channel, value, asked)
