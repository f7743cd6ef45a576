"""Lets concurrent requests share one piece of work, with no timer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from app.errors import UnavailableError

MOST_GATHERINGS = 4

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Batcher(Generic[Item, Outcome]):
    """A batch is whatever arrived while the last one was being processed.

    So a lone request waits for nothing, and batches grow with the load. `process` returns an
    outcome or an exception for each item. At most `capacity` of weight waits at a time.
    """

    def __init__(
        self,
        process: Callable[[list[Item]], Awaitable[Sequence[Outcome | Exception]]],
        capacity: int,
    ) -> None:
        self._process = process
        self._capacity = capacity
        self._items: list[Item] = []
        self._futures: list[asyncio.Future[Outcome]] = []
        self._weight = 0
        self._busy = False
        self._draining: asyncio.Task[None] | None = None

    def submit(self, item: Item, weight: int = 1) -> asyncio.Future[Outcome]:
        if self._items and self._weight + weight > self._capacity:
            raise UnavailableError(
                "The service has more work waiting than it may hold.",
                "Try again shortly.",
                code="service_full",
            )
        # Asking asyncio for the loop costs a system call.
        loop = self._draining.get_loop() if self._draining else asyncio.get_running_loop()
        future: asyncio.Future[Outcome] = loop.create_future()
        self._items.append(item)
        self._futures.append(future)
        self._weight += weight
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return future

    async def _gather(self) -> None:
        """Let requests that have already reached the socket catch up, rather than trail behind.

        It takes one turn of the loop to read a request and another to submit it.
        """
        for _ in range(MOST_GATHERINGS):
            count = len(self._items)
            await asyncio.sleep(0)
            await asyncio.sleep(0)
            if len(self._items) == count:
                return

    async def _drain(self) -> None:
        try:
            while self._items:
                if self._busy:
                    await self._gather()
                self._busy = len(self._items) > 1
                items, futures = self._items, self._futures
                self._items, self._futures, self._weight = [], [], 0
                try:
                    outcomes = await self._process(items)
                except Exception as error:
                    outcomes = [error] * len(items)
                for future, outcome in zip(futures, outcomes, strict=True):
                    if future.cancelled():
                        continue
                    if isinstance(outcome, Exception):
                        future.set_exception(outcome)
                    else:
                        future.set_result(outcome)
        finally:
            self._draining = None
