"""Finds out who is calling: by key, or, before any key exists, by being on this machine."""

from collections.abc import Mapping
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


def identify(scope: Scope, headers: Headers, rules: Rules, *, on_loopback: bool) -> Caller:
    """`on_loopback` says whether that is all that the server listens on."""
    if on_loopback and not rules.keys_have_existed:
        _require_direct(scope, headers)
        return LOCAL
    key = _presented_key(scope, headers)
    if not key:
        raise UnauthenticatedError("This service needs a key.", HOW_TO_CREATE)
    if caller := rules.callers.get(key_digest(key)):
        return caller
    raise UnauthenticatedError("The key is unknown, or has been revoked.", HOW_TO_CREATE)


def _presented_key(scope: Scope, headers: Headers) -> bytes | None:
    if authorization := headers.get(b"authorization"):
        scheme, _, key = authorization.partition(b" ")
        return key.strip() if scheme.lower() == b"bearer" else None
    cookie = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(SESSION_COOKIE)
    if not cookie:
        return None
    # A browser attaches the cookie by itself, even to a form on a neighbouring site or port.
    if scope["method"] not in ("GET", "HEAD") and not _from_own_page(headers):
        raise ForbiddenError("The request came from another site's page.", "Use the console.")
    return cookie.encode("latin-1")


def _from_own_page(headers: Headers) -> bool:
    if site := headers.get(b"sec-fetch-site"):
        return site == b"same-origin"
    return headers.get(b"origin", b"").partition(b"://")[2] == headers.get(b"host")


def _require_direct(scope: Scope, headers: Headers) -> None:
    host = headers.get(b"host", b"").decode("latin-1")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    # Left to its defaults, nginx forwards as HTTP/1.0 with Connection: close, and adds no header.
    bare_proxy = scope["http_version"] == "1.0" and headers.get(b"connection") == b"close"
    if bare_proxy or not PROXY_HEADERS.isdisjoint(headers):
        cause = "The request came through a proxy"
    elif not is_loopback(name):
        cause = "The Host header does not name this machine's loopback"
    elif b"origin" in headers and headers[b"origin"].partition(b"://")[2] != headers[b"host"]:
        cause = "The Origin header names another site"
    else:
        return
    raise ForbiddenError(f"{cause}, so it needs a key, and none exists yet.", HOW_TO_CREATE)
