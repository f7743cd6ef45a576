"""Posts each message, signed as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import time
from collections.abc import Sequence

import httpx

from app.history.outbox import Message
from app.history.settings import Body
from app.integrations.connectors import TIMEOUT_SECONDS
from app.integrations.webhooks import SECRET_PREFIX


async def send(webhook: Body, messages: Sequence[Message]) -> list[str | None]:
    # Loading the certificates takes tens of milliseconds.
    async with await asyncio.to_thread(httpx.AsyncClient, timeout=TIMEOUT_SECONDS) as client:
        return await asyncio.gather(*(_post(client, webhook, message) for message in messages))


async def _post(client: httpx.AsyncClient, webhook: Body, message: Message) -> str | None:
    """No redirect is followed, and no reply's body is read."""
    headers = _signed_headers(webhook["secret"], message)
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            client.stream("POST", webhook["url"], content=message.body, headers=headers) as reply,
        ):
            return None if reply.is_success else f"HTTP {reply.status_code}"
    except Exception as error:  # Whatever a receiver does, its message is only postponed.
        return type(error).__name__


def _signed_headers(secret: str, message: Message) -> dict[str, str]:
    key, timestamp = base64.b64decode(secret.removeprefix(SECRET_PREFIX)), str(int(time.time()))
    digest = hmac.digest(key, f"{message.event_id}.{timestamp}.{message.body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "Webhook-Id": message.event_id,
        "Webhook-Timestamp": timestamp,
        "Webhook-Signature": f"v1,{base64.b64encode(digest).decode()}",
    }
