"""Wraps every request in limits, access control, error replies, metrics and the log.

Routes marked `direct` are called from here. They are the busy ones, and FastAPI's routing and
dependency layers would cost them more than the model does.
"""

import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from app import metrics
from app.api.access import FirstAccess, is_loopback
from app.api.context import SCOPE_KEY, Context, context_of
from app.api.problems import Problem, describe
from app.api.server.intake import Intake
from app.errors import OvertoneError, UnauthenticatedError, UnavailableError
from app.history.ids import new_ids
from app.history.refusals import Refusal
from app.history.writing import OutdatedRulesError
from app.prediction.service import Service
from app.roles import Permission
from app.settings import Settings
from app.text.names import storable

Endpoint = TypeVar("Endpoint", bound=Callable[[Request], Awaitable[Response]])

# The probes, and files that hold nothing of a user's.
PUBLIC = re.compile(r"(/v2)?/health/(live|ready)|/static/.*")
# These answer from memory while the database is down.
WITHOUT_DATABASE = re.compile(r"/|/metrics|/docs|/openapi\.json|/api/v1/tasks(/[^/]+(/example)?)?")
MEASURING = re.compile(r"/(?:api/v1/tasks|v2/models)/([^/]+)(?:/.+)?/(?:predict|cubes|infer)")
FORM_TYPE = (b"content-type", b"application/x-www-form-urlencoded")
ATTEMPTS = 5

SAFETY_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"same-origin"),
    # Enough for a report or a certificate. A page that needs more sets a policy of its own.
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    ),
]

log = logging.getLogger(__name__)


def direct(endpoint: Endpoint) -> Endpoint:
    """Mark a POST route that takes measurements, and only the request as its argument.

    It is called again if the rules change under it, so it reads its body by `request.body()`.
    """
    vars(endpoint)["direct"] = True
    return endpoint


class _DirectRequest(Request):
    async def body(self) -> bytes:
        """As Starlette's, without the asynchronous generator that costs most of its time."""
        if not hasattr(self, "_body"):
            parts, more = [], True
            while more:
                message = await self._receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                parts.append(message.get("body", b""))
                more = message.get("more_body", False)
            self._body = b"".join(parts)
        return self._body


class Gateway:
    def __init__(
        self, api: FastAPI, routes: Sequence[APIRoute], service: Service, settings: Settings
    ) -> None:
        self._api = api
        self._direct_routes = [route for route in routes if "direct" in vars(route.endpoint)]
        self._service = service
        self._intake = Intake(settings)
        self._first_access = FirstAccess(settings.link_key) if is_loopback(settings.host) else None
        self._match = lru_cache(maxsize=256)(self._find_direct)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        started = time.perf_counter()
        headers = dict(scope["headers"])
        context = scope[SCOPE_KEY] = Context(self._service, headers, self._first_access)
        match = self._match(scope["path"]) if scope["method"] == "POST" else None
        status = 0

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = {name for name, _ in message["headers"]}
                added = [header for header in SAFETY_HEADERS if header[0] not in own]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            with self._intake.admit(scope, headers, receive) as limited:
                if match is None:
                    await self._check_access(scope, context)
                    # No route takes a form, but this is what `curl -d` calls its JSON.
                    scope["headers"] = [each for each in scope["headers"] if each != FORM_TYPE]
                    await self._api(scope, limited.receive, send_guarded)
                else:
                    scope["route"], scope["path_params"] = match
                    response = await self._measure(_DirectRequest(scope, limited.receive), context)
                    status = response.status_code
                    await response(scope, receive, send)
        except ClientDisconnect:
            return None
        except Exception as error:
            if status:
                raise  # Part of an answer has left, so only a broken connection can say so.
            response = await refuse(Request(scope), error)
            await response(scope, receive, send_guarded)

        seconds = time.perf_counter() - started
        route = getattr(scope.get("route"), "path", "other")
        metrics.request_seconds(route, status).observe(seconds)
        if log.isEnabledFor(logging.DEBUG):
            logged = {**_log_fields(scope), "status": status, "seconds": seconds}
            log.debug("request", extra=logged)
        return None

    async def _measure(self, request: Request, context: Context) -> Response:
        """Answer under the rules at hand. The commit checks them, which saves a query."""
        scope, service = request.scope, self._service
        for _ in range(ATTEMPTS):
            try:
                context.identify(scope).require(Permission.MEASURE)
                response: Response = await scope["route"].endpoint(request)
                return response
            except OutdatedRulesError:
                await service.refresh_rules()
            except UnavailableError:
                raise
            except OvertoneError:
                # No commit has checked the rules that this refusal rests on.
                if not await self._rules_changed(context.revision):
                    raise
        raise UnavailableError(
            "The settings keep changing.", "Try again.", code="settings_changing"
        )

    async def _check_access(self, scope: Scope, context: Context) -> None:
        path = scope["path"]
        if PUBLIC.fullmatch(path):
            return
        try:
            await self._service.refresh_rules()
        except UnavailableError:
            if not WITHOUT_DATABASE.fullmatch(path):
                context.identify(scope)  # The cause is for callers with a key.
                raise
        try:
            context.identify(scope)
        except UnauthenticatedError:
            if path != "/":  # The console refuses with its sign-in page.
                raise

    async def _rules_changed(self, revision: int) -> bool:
        try:
            await self._service.refresh_rules()
        except UnavailableError:
            return False
        return self._service.rules.revision != revision

    def _find_direct(self, path: str) -> tuple[APIRoute, dict[str, str]] | None:
        for route in self._direct_routes:
            if found := route.path_regex.match(path):
                return route, found.groupdict()
        return None


async def refuse(request: Request, error: Exception) -> Response:
    """The answer to any failure. A known caller's refused measurement is kept in history."""
    scope = request.scope
    problem = describe(error)
    context = context_of(request)
    logged = {**_log_fields(scope), "status": problem.status, "cause": problem.cause}
    if problem.status == 500 or isinstance(error, OSError):
        log.error("request failed", exc_info=error, extra=logged)
    else:
        log.info("request refused", extra=logged)

    measuring = MEASURING.fullmatch(scope["path"]) if scope["method"] == "POST" else None
    if measuring and context.identified and not isinstance(error, UnavailableError):
        now, (refusal_id,) = new_ids(1)
        refusal = Refusal(
            id=refusal_id,
            received_at=now,
            task=storable(measuring[1]),
            caller=context.caller.name,
            path=storable(scope["path"]),
            http_status=problem.status,
            field=problem.field,
            cause=problem.cause,
            fix=problem.fix,
            code=problem.code,
            parameters=dict(problem.parameters),
            **_names(request, problem),
        )
        await context.service.recorder.store_refusal(refusal)
    response = problem.response(scope["path"])
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _names(request: Request, problem: Problem) -> dict[str, Any]:
    """Whose measurement was refused, as far as the request could be read."""
    context = context_of(request)
    index = problem.parameters.get("spectrum", 0)
    at_fault = context.spectra[index : index + 1] if isinstance(index, int) else ()
    names = {"instrument_id": context.caller.instrument_id}
    for field in ("instrument_id", "sample_id", "lot"):
        given = [getattr(spectrum, field) for spectrum in at_fault]
        name = next(filter(None, [names.get(field), *given, request.query_params.get(field)]), None)
        names[field] = name and storable(name)
    return names


def _log_fields(scope: Scope) -> dict[str, object]:
    caller = scope[SCOPE_KEY].identified
    return {
        "method": scope["method"],
        "path": storable(scope["path"]),
        "caller": caller and caller.name,
    }
