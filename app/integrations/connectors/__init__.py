"""Connectors carry the outbox's messages. A destination's URL scheme chooses one.

A connector is a module with a function `send`, of the type `Send`. Queuing, retries and
bookkeeping are done for it.
"""

from collections.abc import Awaitable, Callable, Sequence
from importlib import import_module

from app.history.outbox import Message
from app.history.settings import Body

TIMEOUT_SECONDS = 10
MODULES_BY_SCHEME = {"http": "signed_http", "https": "signed_http"}

# Takes the destination's setting. Gives for each message None once received, or else the cause.
Send = Callable[[Body, Sequence[Message]], Awaitable[list[str | None]]]


def connector_for(url: str) -> Send:
    """Imported at first use, so that a service without destinations loads no client library."""
    send: Send = import_module(f"{__name__}.{MODULES_BY_SCHEME[url.partition(':')[0]]}").send
    return send
