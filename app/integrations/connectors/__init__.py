"""Connectors carry the outbox's messages. A destination's URL scheme chooses one.

A connector is a module with a function `connect`, of the type `Connect`. Queuing, retries and
bookkeeping are done for it.
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from importlib import import_module

from app.history.outbox import Message
from app.history.settings import Body

TIMEOUT_SECONDS = 20
MODULES_BY_SCHEME = {"http": "signed_http", "https": "signed_http"}


@dataclass(frozen=True)
class Failure:
    """`pause` is the seconds for which the receiver wants no more. If `gone`, it wants none."""

    cause: str
    pause: float = 0
    gone: bool = False


Send = Callable[[Message], Awaitable[Failure | None]]
Connect = Callable[[Body], AbstractAsyncContextManager[Send]]


def connector_for(url: str) -> Connect:
    """Imported at first use, so that a service without destinations loads no client library."""
    module = import_module(f"{__name__}.{MODULES_BY_SCHEME[url.partition(':')[0]]}")
    connect: Connect = module.connect
    return connect
