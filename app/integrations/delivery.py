"""Hands the outbox's messages to their destinations' connectors, until each is received."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from app.errors import UnavailableError
from app.history.database import Database
from app.history.outbox import Message, postpone_message, remove_message, take_due
from app.integrations.connectors import TIMEOUT_SECONDS, connector_for
from app.prediction.announcements import WEBHOOK
from app.prediction.service import Service

POLL_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 3600
AT_ONCE = 8

log = logging.getLogger(__name__)


async def deliver(service: Service) -> None:
    """Run one task for each destination, so that a slow receiver delays no other."""
    running: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            for webhook in service.rules.settings.get(WEBHOOK, ()):
                if webhook.name not in running or running[webhook.name].done():
                    running[webhook.name] = tasks.create_task(_drain(service, webhook.name))


async def _drain(service: Service, name: str) -> None:
    database, lease = service.database, timedelta(seconds=TIMEOUT_SECONDS + 5)
    try:
        with suppress(UnavailableError):
            while due := await asyncio.to_thread(
                take_due, database, name, limit=AT_ONCE, lease=lease
            ):
                await service.refresh_rules()  # Its address may just have changed.
                bodies = {each.name: each.body for each in service.rules.settings.get(WEBHOOK, ())}
                if not (webhook := bodies.get(name)):
                    return
                errors = await connector_for(webhook["url"])(webhook, due)
                await asyncio.to_thread(_settle, database, due, errors)
                if all(errors):
                    log.warning("webhook failed", extra={"webhook": name, "cause": errors[0]})
                    return
    except Exception:
        log.exception("webhook could not be sent", extra={"webhook": name})


def _settle(database: Database, messages: Sequence[Message], errors: Sequence[str | None]) -> None:
    with database.write() as connection:
        for message, error in zip(messages, errors, strict=True):
            if error is None:
                remove_message(connection, message)
            else:
                seconds = min(2 ** min(message.attempts - 1, 12), LONGEST_WAIT_SECONDS)
                postpone_message(connection, message, timedelta(seconds=seconds), error)
