"""Parameters and submission, shared by the routes that take measurements."""

from collections.abc import Sequence
from typing import Any

from starlette.requests import Request

from app.api.context import context_of
from app.errors import InvalidInputError
from app.history.writing import OutdatedRulesError
from app.models.store import VERSION_NAME
from app.prediction.service import Answer
from app.prediction.submission import Submission
from app.spectra.spectrum import Spectrum
from app.text.names import check_text

# Values and axis points in one request.
MAX_VALUES = 8_000_000
# A larger body is read off the event loop.
MOST_INLINE_BYTES = 128 * 1024


def parameter(name: str, place: str, description: str, **schema: object) -> dict[str, Any]:
    """OpenAPI for a parameter that a direct route reads by itself."""
    return {
        "name": name,
        "in": place,
        "required": place == "path",
        "description": description,
        "schema": {"type": "string", **schema},
    }


IDEMPOTENCY_PARAMETER = parameter(
    "Idempotency-Key", "header", "A retry with the same key gets the first answer.", maxLength=200
)


def idempotency_key(request: Request) -> str | None:
    sent = context_of(request).headers.get(b"idempotency-key")
    if not sent:
        return None
    key = sent.decode("latin-1")
    check_text(key, "Idempotency-Key")
    return key


def pinned_version(text: str | None) -> int | None:
    if text is not None and not VERSION_NAME.fullmatch(text):
        raise InvalidInputError(
            "The version is {version!r}.",
            "Versions are 1, 2, 3 and so on.",
            code="bad_version",
            field="version",
            version=text,
        )
    return None if text is None else int(text)


async def submit(
    request: Request,
    spectra: list[Spectrum],
    source: str,
    version: int | None,
    notes: Sequence[str] = (),
) -> Answer:
    """Send a direct route's spectra down the prediction path."""
    context = context_of(request)
    service, context.spectra = context.service, spectra
    if service.rules.revision != context.revision:
        # The key was checked before the body arrived, and may have been revoked since.
        raise OutdatedRulesError("The settings changed.", code="rules_outdated")
    task = request.path_params["task"]
    return await service.predict(
        Submission(
            task, spectra, context.caller, source, version, idempotency_key(request), None, notes
        )
    )
