"""Hands the outbox's messages to their destinations' connectors, until each is received."""

import asyncio
import logging
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from app.errors import UnavailableError
from app.history.database import Database
from app.history.outbox import (
    Message,
    Queue,
    due_queues,
    postpone_message,
    remove_message,
    take_due,
)
from app.history.settings import Setting
from app.integrations.connectors import TIMEOUT_SECONDS, Failure, Send, connector_for
from app.integrations.webhooks import disable_webhook
from app.prediction.announcements import WEBHOOK
from app.prediction.service import Service

POLL_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 3600
LEASE = timedelta(seconds=TIMEOUT_SECONDS + 5)
AT_ONCE = 8

log = logging.getLogger(__name__)


async def deliver(service: Service) -> None:
    """Run a task for each queue that has messages due, so that none waits for another."""
    couriers: dict[tuple[str, int], Courier] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            couriers = {
                (key := (each.name, each.version)): couriers.get(key) or Courier(service, each)
                for each in service.rules.settings.get(WEBHOOK, ())
                if each.body and not each.body.get("disabled")
            }
            for courier in couriers.values():
                with _carrying_on():
                    await courier.start_due(tasks)


class Courier:
    """Sends to one destination, for as long as one version of its setting is in force."""

    def __init__(self, service: Service, webhook: Setting) -> None:
        self._service, self._database = service, service.database
        self._webhook, self._body = webhook, webhook.body or {}
        self._running: dict[Queue, asyncio.Task[None]] = {}
        self._paused_until = 0.0

    async def start_due(self, tasks: asyncio.TaskGroup) -> None:
        for queue in await asyncio.to_thread(due_queues, self._database, self._webhook.name):
            is_idle = queue not in self._running or self._running[queue].done()
            if is_idle and not self._is_paused(queue):
                self._running[queue] = tasks.create_task(self._drain(queue))

    def _is_paused(self, queue: Queue) -> bool:
        """An urgent message gets its first attempt even while the receiver wants a pause."""
        return queue is not Queue.URGENT and time.monotonic() < self._paused_until

    async def _drain(self, queue: Queue) -> None:
        with _carrying_on():
            async with connector_for(self._body["url"])(self._body) as send:
                while not self._is_paused(queue) and await self._send_some(send, queue):
                    pass

    async def _send_some(self, send: Send, queue: Queue) -> bool:
        """Returns whether the receiver took any."""
        name = self._webhook.name
        await self._service.refresh_rules()  # Its address may just have changed.
        if self._webhook not in self._service.rules.settings.get(WEBHOOK, ()):
            return False
        due = await asyncio.to_thread(
            take_due, self._database, name, queue, limit=AT_ONCE, lease=LEASE
        )
        outcomes = await asyncio.gather(*(_attempt(send, message) for message in due))
        await asyncio.to_thread(_settle, self._database, due, outcomes)
        if failures := [each for each in outcomes if each]:
            log.warning("webhook failed", extra={"webhook": name, "cause": failures[0].cause})
            pause = min(max(each.pause for each in failures), LONGEST_WAIT_SECONDS)
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
            if any(each.gone for each in failures):
                await asyncio.to_thread(disable_webhook, self._database, self._webhook)
        return len(failures) < len(due)


@contextmanager
def _carrying_on() -> Iterator[None]:
    try:
        with suppress(UnavailableError):
            yield
    except Exception:
        log.exception("webhook could not be sent")


async def _attempt(send: Send, message: Message) -> Failure | None:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await send(message)
    except Exception as error:  # Whatever a receiver does, its message is only postponed.
        return Failure(f"{type(error).__name__}: {error}".rstrip(": ")[:200])


def _settle(
    database: Database, messages: Sequence[Message], outcomes: Sequence[Failure | None]
) -> None:
    with database.write() as connection:
        for message, failure in zip(messages, outcomes, strict=True):
            if failure is None:
                remove_message(connection, message)
                continue
            # The jitter keeps messages that failed together from coming back together.
            backoff = 2 ** min(message.attempts - 1, 12) * random.uniform(1, 1.25)
            seconds = min(max(backoff, failure.pause), LONGEST_WAIT_SECONDS)
            postpone_message(connection, message, timedelta(seconds=seconds), failure.cause)
