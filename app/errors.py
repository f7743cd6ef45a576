"""Every failure that a user can cause or mend.

The CLI prints these without a traceback, and the API gives each kind its HTTP status.
"""

from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any, Self


class _Quoting(Formatter):
    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return excerpt(value) if conversion == "r" else super().convert_field(value, conversion)


_fill = _Quoting().format


class OvertoneError(Exception):
    """A cause and, where one is known, its fix, both in the user's words.

    Both are `str.format` templates for the parameters, where `!r` quotes a user's text. Programs
    may rely on `code`. `field` names the part of the request at fault, such as `spectra[3].axis`.
    """

    def __init__(
        self,
        cause: str,
        fix: str = "",
        /,
        *,
        code: str = "",
        field: str | None = None,
        **parameters: object,
    ) -> None:
        if parameters or (code and field and "{field" in cause + fix):
            cause, fix = (_fill(each, field=field, **parameters) for each in (cause, fix))
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix
        self.code = code
        self.field = field
        self.parameters = parameters

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".strip()

    def within(self, place: str, /, *, field: str | None = None, **parameters: object) -> Self:
        """The same error, saying where it arose. `place` is a template such as "Row 3: {cause}"."""
        cause = _fill(place, cause=self.cause, **parameters)
        error = type(self)(cause, self.fix)
        error.code, error.field = self.code, field or self.field
        error.parameters = parameters | self.parameters
        return error

    def in_spectrum(self, index: int, count: int, sample_id: str | None = None) -> Self:
        """The same error, naming which of `count` spectra it is about."""
        if count == 1:
            return self.within("{cause}")
        field = f"spectra[{index}].{self.field or ''}".rstrip(".")
        if not sample_id:
            return self.within("Spectrum {spectrum}: {cause}", field=field, spectrum=index)
        place = "Spectrum {spectrum} ({sample_id!r}): {cause}"
        return self.within(place, field=field, spectrum=index, sample_id=sample_id)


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
    error = InvalidInputError(f"{field}: {cause}." if field else f"{cause}.", fix)
    error.code, error.field = f"invalid_{first['type']}", field
    return error


def excerpt(text: object, limit: int = 60) -> str:
    """Quote a user's text for a message: short, and with control characters escaped."""
    whole = str(text)
    return repr(whole if len(whole) <= limit else whole[:limit] + "…")
