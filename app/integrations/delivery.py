"""Sends the outbox's messages, signed as Standard Webhooks, until each is received."""

import asyncio
import base64
import hmac
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from app.errors import UnavailableError
from app.history.database import Database
from app.history.outbox import Message, postpone_message, remove_message, take_due
from app.history.settings import Body
from app.integrations.webhooks import SECRET_PREFIX
from app.prediction.announcements import WEBHOOK
from app.prediction.service import Service

if TYPE_CHECKING:
    import httpx

POLL_SECONDS = 0.5
TIMEOUT_SECONDS = 10
LONGEST_WAIT_SECONDS = 3600
AT_ONCE = 8

log = logging.getLogger(__name__)


async def deliver(service: Service) -> None:
    """One task a webhook, so that a slow receiver delays no other."""
    running: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            for webhook in service.rules.settings.get(WEBHOOK, ()):
                if webhook.name not in running or running[webhook.name].done():
                    running[webhook.name] = tasks.create_task(_drain(service, webhook.name))


def signature(secret: str, event_id: str, timestamp: str, body: str) -> str:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{event_id}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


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
                errors = await _send_all(webhook, due)
                await asyncio.to_thread(_settle, database, due, errors)
                if all(errors):
                    log.warning("webhook failed", extra={"webhook": name, "cause": errors[0]})
                    return
    except Exception:
        log.exception("webhook could not be sent", extra={"webhook": name})


async def _send_all(webhook: Body, messages: Sequence[Message]) -> list[str | None]:
    import httpx  # Only where an admin has set a webhook.

    # Loading the certificates takes tens of milliseconds.
    async with await asyncio.to_thread(httpx.AsyncClient, timeout=TIMEOUT_SECONDS) as client:
        return await asyncio.gather(*(_send(client, webhook, message) for message in messages))


async def _send(client: "httpx.AsyncClient", webhook: Body, message: Message) -> str | None:
    """None once received, or else why not. No redirect is followed and no reply is read."""
    timestamp = str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "Webhook-Id": message.event_id,
        "Webhook-Timestamp": timestamp,
        "Webhook-Signature": signature(
            webhook["secret"], message.event_id, timestamp, message.body
        ),
    }
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            client.stream("POST", webhook["url"], content=message.body, headers=headers) as reply,
        ):
            return None if reply.is_success else f"HTTP {reply.status_code}"
    except Exception as error:  # Whatever a receiver does, its message is only postponed.
        return type(error).__name__


def _settle(database: Database, messages: Sequence[Message], errors: Sequence[str | None]) -> None:
    with database.write() as connection:
        for message, error in zip(messages, errors, strict=True):
            if error is None:
                remove_message(connection, message)
            else:
                seconds = min(2 ** min(message.attempts - 1, 12), LONGEST_WAIT_SECONDS)
                postpone_message(connection, message, timedelta(seconds=seconds), error)
