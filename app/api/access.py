"""Finds out who is calling: by key, or, before any key exists, by their operating-system user."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address

from starlette.requests import cookie_parser
from starlette.types import Scope

from app.errors import ForbiddenError, UnauthenticatedError
from app.history.keys import key_digest
from app.prediction.rules import Rules
from app.roles import Caller, Role

Headers = Mapping[bytes, bytes]

LOCAL = Caller("local", Role.ADMIN)
LINKED = Caller("sign-in link", Role.ADMIN)
PEER_SCOPE_KEY = "overtone.peer"
SESSION_COOKIE = "overtone_key"
HOW_TO_CREATE = (
    "Create one with `overtone keys create NAME --role ROLE` on the server, "
    "and send it as `Authorization: Bearer KEY`."
)
PROXY_HEADERS = frozenset(
    b"forwarded via x-real-ip x-client-ip true-client-ip cf-connecting-ip x-forwarded "
    b"x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto x-forwarded-server "
    b"x-original-forwarded-for".split()
)


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class FirstAccess:
    """Who is let in until the first key exists, on a service that listens on loopback alone.

    `link_key` is the sign-in link's, where the system cannot tell its users apart.
    """

    link_key: str | None


def identify(scope: Scope, headers: Headers, rules: Rules, first: FirstAccess | None) -> Caller:
    if first and not rules.keys_have_existed:
        if first.link_key is None:
            _require_direct(scope, headers)
            if not scope[PEER_SCOPE_KEY].is_own_user:
                raise UnauthenticatedError(
                    "Without a key, this service answers only the user who started it.",
                    HOW_TO_CREATE,
                    code="other_user",
                )
            return LOCAL
        if secrets.compare_digest(_presented_key(scope, headers) or b"", first.link_key.encode()):
            return LINKED
    key = _presented_key(scope, headers)
    if not key:
        raise UnauthenticatedError("This service needs a key.", HOW_TO_CREATE, code="key_needed")
    if caller := rules.callers.get(key_digest(key)):
        return caller
    raise UnauthenticatedError(
        "The key is unknown, or has been revoked.", HOW_TO_CREATE, code="unknown_key"
    )


def _presented_key(scope: Scope, headers: Headers) -> bytes | None:
    if authorization := headers.get(b"authorization"):
        scheme, _, key = authorization.partition(b" ")
        return key.strip() if scheme.lower() == b"bearer" else None
    cookie = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(SESSION_COOKIE)
    if not cookie:
        return None
    # A browser attaches the cookie by itself, even to a form on a neighbouring site or port.
    if scope["method"] not in ("GET", "HEAD") and not _from_own_page(headers):
        raise ForbiddenError(
            "The request came from another site's page.", "Use the console.", code="cross_site"
        )
    return cookie.encode("latin-1")


def _from_own_page(headers: Headers) -> bool:
    if site := headers.get(b"sec-fetch-site"):
        return site == b"same-origin"
    return headers.get(b"origin", b"").partition(b"://")[2] == headers.get(b"host")


def _require_direct(scope: Scope, headers: Headers) -> None:
    """The service's own user may also run a proxy, or a browser that shows another site's page."""
    host = headers.get(b"host", b"").decode("latin-1")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    # Left to its defaults, nginx forwards as HTTP/1.0 with Connection: close, and adds no header.
    bare_proxy = scope["http_version"] == "1.0" and headers.get(b"connection") == b"close"
    if bare_proxy or not PROXY_HEADERS.isdisjoint(headers):
        cause = "The request came through a proxy, so it needs a key."
    elif not is_loopback(name):
        cause = "The Host header does not name this machine's loopback, so a key is needed."
    elif b"origin" in headers and headers[b"origin"].partition(b"://")[2] != headers[b"host"]:
        cause = "The Origin header names another site, so a key is needed."
    else:
        return
    raise ForbiddenError(cause, HOW_TO_CREATE, code="not_direct")
