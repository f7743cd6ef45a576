"""Posts each message, and reads the answer, as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import partial

import httpx

from app.history.outbox import Message
from app.history.settings import Body
from app.integrations.connectors import TIMEOUT_SECONDS, Failure, Send
from app.integrations.tls import trusting
from app.integrations.webhooks import SECRET_PREFIX

OVERLOADED = (429, 502, 504)
THROTTLE_SECONDS = 2
MOST_REPLY_BYTES = 65_536


@asynccontextmanager
async def connect(webhook: Body) -> AsyncIterator[Send]:
    # Loading the certificates takes tens of milliseconds.
    trusted = await asyncio.to_thread(trusting, webhook.get("ca_certificate"))
    async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS, verify=trusted) as client:
        yield partial(_post, client, webhook)


async def _post(client: httpx.AsyncClient, webhook: Body, message: Message) -> Failure | None:
    headers = _signed_headers(webhook["secret"], message)
    async with client.stream(
        "POST", webhook["url"], content=message.body, headers=headers
    ) as reply:
        await _skip_body(reply)
    if reply.is_success:
        return None
    return Failure(f"HTTP {reply.status_code}", _pause(reply), gone=reply.status_code == 410)


async def _skip_body(reply: httpx.Response) -> None:
    """A short, prompt body is read, so that the connection can carry the next message."""
    with suppress(httpx.HTTPError, TimeoutError):
        async with asyncio.timeout(1):
            async for _ in reply.aiter_raw():
                if reply.num_bytes_downloaded > MOST_REPLY_BYTES:
                    return


def _pause(reply: httpx.Response) -> float:
    asked = reply.headers.get("Retry-After", "")
    if asked.isascii() and asked.isdigit():
        return float(asked)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(asked).timestamp() - time.time())
    return THROTTLE_SECONDS if reply.status_code in OVERLOADED else 0


def _signed_headers(secret: str, message: Message) -> dict[str, str]:
    key, timestamp = base64.b64decode(secret.removeprefix(SECRET_PREFIX)), str(int(time.time()))
    digest = hmac.digest(key, f"{message.event_id}.{timestamp}.{message.body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "Webhook-Id": message.event_id,
        "Webhook-Timestamp": timestamp,
        "Webhook-Signature": f"v1,{base64.b64encode(digest).decode()}",
    }
