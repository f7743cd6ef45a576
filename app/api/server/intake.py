"""Bounds what a worker takes in: requests at once, bytes in one body, and bytes in all."""

from starlette.types import Message, Receive, Scope

from app.api.access import Headers
from app.errors import InvalidInputError, TooLargeError, UnavailableError
from app.settings import Settings

MB = 2**20
BODIES_HELD = 4
# A body this small is never turned away for the sake of large ones.
SMALL_BODY_BYTES = 64 * 1024


class Intake:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.byte_budget = BODIES_HELD * settings.max_body_mb * MB
        self.requests = 0
        self.held_bytes = 0

    def admit(self, scope: Scope, headers: Headers, receive: Receive) -> "Admission":
        if self.requests >= self._settings.max_requests and scope["path"] != "/health/live":
            raise _overloaded()
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            raise InvalidInputError(
                "The address has a NUL character.", "Leave it out.", code="nul_in_address"
            )
        if b"content-encoding" in headers and headers[b"content-encoding"] != b"identity":
            raise InvalidInputError(
                "The body is compressed.",
                "Send it as it is.",
                code="compressed_body",
                field="Content-Encoding",
            )
        to_disk = scope["path"].endswith("/cubes")
        limit = (self._settings.max_cube_mb if to_disk else self._settings.max_body_mb) * MB
        return Admission(self, receive, int(headers.get(b"content-length", 0)), limit, to_disk)


class Admission:
    """One request's share of the intake, held for the length of a `with` block."""

    __slots__ = ("_declared", "_held", "_intake", "_limit", "_read", "_receive", "_to_disk")

    def __init__(
        self, intake: Intake, receive: Receive, declared: int, limit: int, to_disk: bool
    ) -> None:
        self._intake = intake
        self._receive = receive
        self._declared = declared
        self._limit = limit
        self._to_disk = to_disk
        self._read = self._held = 0

    def __enter__(self) -> "Admission":
        self._intake.requests += 1
        return self

    def __exit__(self, *error: object) -> None:
        self._intake.requests -= 1
        self._intake.held_bytes -= self._held

    async def receive(self) -> Message:
        self._allow(self._declared)
        message = await self._receive()
        self._read += len(message.get("body", b""))
        self._allow(self._read)
        return message

    def _allow(self, size: int) -> None:
        if size <= SMALL_BODY_BYTES:
            return
        if size > self._limit:
            fix = "Crop or bin the cube." if self._to_disk else "Send it in several parts."
            raise TooLargeError(
                "The body is larger than {limit} MB.",
                fix,
                code="body_too_large",
                limit=self._limit // MB,
            )
        if size > self._held and not self._to_disk:
            intake = self._intake
            if intake.held_bytes + size - self._held > intake.byte_budget:
                raise _overloaded()
            intake.held_bytes += size - self._held
            self._held = size


def _overloaded() -> UnavailableError:
    return UnavailableError(
        "The service has as much work as it may hold.", "Try again shortly.", code="overloaded"
    )
