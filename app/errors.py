"""Every failure that a user can cause or mend.

The CLI prints these without a traceback, and the API gives each kind its HTTP status.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self


class OvertoneError(Exception):
    """A cause and, where one is known, its fix, both in the user's words.

    `field` names the part of the request at fault, such as `spectra[3].axis`.
    """

    def __init__(self, cause: str, fix: str = "", *, field: str | None = None) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix
        self.field = field

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".strip()

    def in_spectrum(self, index: int, count: int, sample_id: str | None = None) -> Self:
        """The same error, naming which of `count` spectra it is about."""
        if count == 1:
            return type(self)(self.cause, self.fix, field=self.field)
        name = f" ({excerpt(sample_id)})" if sample_id else ""
        field = f"spectra[{index}].{self.field or ''}".rstrip(".")
        return type(self)(f"Spectrum {index}{name}: {self.cause}", self.fix, field=field)


class InvalidInputError(OvertoneError):
    """A spectrum, file, table or option cannot be used as it is."""


class TooLargeError(OvertoneError):
    """Input is past a stated limit."""


class TooSlowError(OvertoneError):
    """The caller stopped sending before its request was complete."""


class NotFoundError(OvertoneError):
    """No such task, version, record or key."""


class ConflictError(OvertoneError):
    """The request contradicts what is already stored."""


class UnauthenticatedError(OvertoneError):
    """A valid key is needed."""


class ForbiddenError(OvertoneError):
    """The caller may not do this."""


class UnavailableError(OvertoneError):
    """The service cannot answer now; a retry may succeed."""


class BrokenModelError(OvertoneError):
    """A model folder is incomplete, altered, or fails its known answers."""


def invalid_input(faults: Sequence[Mapping[str, Any]], fix: str = "") -> InvalidInputError:
    """The first of a Pydantic error's `errors()`, without the input, which may be huge."""
    first = faults[0]
    field = ".".join(str(part)[:60] for part in first["loc"]) or None
    cause = first["msg"].removeprefix("Value error, ")
    return InvalidInputError(f"{field}: {cause}." if field else f"{cause}.", fix, field=field)


def excerpt(text: object, limit: int = 60) -> str:
    """Quote a user's text for a message: short, and with control characters escaped."""
    whole = str(text)
    return repr(whole if len(whole) <= limit else whole[:limit] + "…")
