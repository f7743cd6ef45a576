"""Commits requests' records in shared transactions, off the event loop and with a deadline."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from app import metrics
from app.errors import UnavailableError
from app.history.database import WAIT_SECONDS, Database
from app.history.probe import remove_ballast, write_ballast
from app.history.refusals import Refusal, add_refusals
from app.history.writing import Entry, write_entries
from app.prediction.batching import Batcher

WAITING_RECORDS = 30_000
REFUSALS_A_SECOND = 100
DEADLINE_SECONDS = WAIT_SECONDS + 1

Value = TypeVar("Value")


class DatabaseThread:
    """Runs blocking calls in turn, and gives up on one that hangs.

    No timeout of the driver's notices a frozen server. While the call is still out, later ones
    fail at once, except for a try on a new thread now and then.
    """

    def __init__(self, name: str) -> None:
        self._threads = ThreadPoolExecutor(4, name)
        self._hung: Future[Any] | None = None
        self._next_try = 0.0

    async def run(self, call: Callable[..., Value], *arguments: object) -> Value:
        if self._hung is None or self._hung.done() or time.monotonic() > self._next_try:
            running = self._threads.submit(call, *arguments)
            with suppress(TimeoutError):
                async with asyncio.timeout(DEADLINE_SECONDS):
                    return await asyncio.wrap_future(running)
            self._hung = running
            self._next_try = time.monotonic() + DEADLINE_SECONDS
        raise UnavailableError(
            "The history database is not answering.",
            "Try again shortly, with the same Idempotency-Key if one was sent.",
            code="database_not_answering",
        )


class Recorder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = DatabaseThread("commit")
        self._entries: Batcher[Entry, bytes] = Batcher(self._commit, WAITING_RECORDS)
        self._refusals = Batcher(self._commit_refusals, REFUSALS_A_SECOND)
        self._refusal_second = self._refusal_count = 0
        self._failing = False

    def store(self, entry: Entry) -> asyncio.Future[bytes]:
        """The reply to send, once the entry is on the disk."""
        return self._entries.submit(entry, len(entry.rows))

    async def check_writable(self) -> None:
        """A full or locked database still reads, so after a failed commit, try another."""
        if self._failing:
            for step in (write_ballast, remove_ballast):
                await self.store(Entry([], b"", also=step))

    async def store_refusal(self, refusal: Refusal) -> None:
        """Store a refusal, unless too many arrive or the database is down."""
        second = int(time.monotonic())
        self._refusal_count = self._refusal_count + 1 if second == self._refusal_second else 1
        self._refusal_second = second
        if self._refusal_count <= REFUSALS_A_SECOND:
            with suppress(UnavailableError):
                await self._refusals.submit(refusal)

    async def _commit(self, entries: list[Entry]) -> list[bytes | Exception]:
        try:
            outcomes = await self._thread.run(write_entries, self._database, entries)
        except UnavailableError:
            self._failing = True
            raise
        self._failing = False
        metrics.commit_size.observe(len(entries))
        return outcomes

    async def _commit_refusals(self, refusals: list[Refusal]) -> list[None]:
        def commit() -> None:
            with self._database.write() as connection:
                add_refusals(connection, refusals)

        await self._thread.run(commit)
        return [None] * len(refusals)
