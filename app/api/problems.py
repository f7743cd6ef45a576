"""Every failure as an RFC 9457 problem."""

import errno
import math
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from app import errors
from app.text.names import storable

MEDIA_TYPE = "application/problem+json"
LONGEST_TEXT = 1000

STATUSES = {
    errors.InvalidInputError: 422,
    errors.TooLargeError: 413,
    errors.TooSlowError: 408,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.UnavailableError: 503,
    errors.BrokenModelError: 503,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    """Why a request was not answered."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, then the fix.")
    field: str | None = Field(description="The part of the request at fault.")
    cause: str
    fix: str
    error: str = Field(description="The same as `detail`, for Open Inference clients.")
    code: str = Field(description="Names the cause, and stays when its wording changes.")
    parameters: dict[str, str | int | float] = Field(description="The values in the wording.")

    @classmethod
    def of(cls, status: int, error: errors.OvertoneError) -> "Problem":
        cause, fix = storable(error.cause, LONGEST_TEXT), storable(error.fix, LONGEST_TEXT)
        detail = f"{cause} {fix}".strip()
        return cls(
            title=HTTPStatus(status).phrase,
            status=status,
            detail=detail,
            field=error.field and storable(error.field),
            cause=cause,
            fix=fix,
            error=detail,
            code=error.code or HTTPStatus(status).name.lower(),
            parameters={name: _parameter(value) for name, value in error.parameters.items()},
        )

    def response(self, path: str) -> Response:
        headers = HEADERS.get(self.status)
        return Response(self.model_dump_json(), self.status, headers, problem_media_type(path))


def problem_media_type(path: str) -> str:
    # KServe's client shows an error's text only under the plain type.
    return "application/json" if path.startswith("/v2") else MEDIA_TYPE


def describe(error: Exception) -> Problem:
    match error:
        case errors.OvertoneError():
            status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
            return Problem.of(status, error)
        case RequestValidationError():
            return describe(_invalid_request(error.errors()[0]))
        case HTTPException() if isinstance(error.__cause__, errors.OvertoneError):
            return describe(error.__cause__)  # Raised by a limit, while FastAPI read the body.
        case HTTPException():
            refusal = errors.OvertoneError(f"{error.detail}.", "See /docs for the routes.")
            return Problem.of(error.status_code, refusal)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return describe(
                errors.UnavailableError(
                    "One of the service's disks is full, so nothing was stored.",
                    "Have space freed for its models and its temporary files, then try again.",
                    code="disk_full",
                )
            )
        case OSError(errno=errno.EACCES | errno.EROFS):
            return describe(
                errors.UnavailableError(
                    "The service may not use one of its own files or folders.",
                    "Its log names it. Give it to the service's user.",
                    code="file_not_permitted",
                )
            )
    failure = errors.OvertoneError("The service failed unexpectedly.", "Its log has the details.")
    return Problem.of(500, failure)


def _invalid_request(fault: Mapping[str, Any]) -> errors.InvalidInputError:
    if fault["type"] == "json_invalid":
        return errors.InvalidInputError(
            "The body is not valid JSON: {fault}.", code="invalid_json", fault=fault["ctx"]["error"]
        )
    place = fault["loc"][1:] or fault["loc"]  # Without "body" or "query".
    return errors.invalid_input([{**fault, "loc": place}], "See /docs for this route.")


def _parameter(value: object) -> str | int | float:
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return storable(str(value))
