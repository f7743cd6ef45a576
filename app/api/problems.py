"""Every failure as an RFC 9457 problem."""

from http import HTTPStatus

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

    @classmethod
    def of(cls, status: int, cause: str, fix: str = "", field: str | None = None) -> "Problem":
        cause, fix = storable(cause, LONGEST_TEXT), storable(fix, LONGEST_TEXT)
        detail = f"{cause} {fix}".strip()
        return cls(
            title=HTTPStatus(status).phrase,
            status=status,
            detail=detail,
            field=field and storable(field),
            cause=cause,
            fix=fix,
            error=detail,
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
            return Problem.of(status, error.cause, error.fix, error.field)
        case RequestValidationError():
            first = error.errors()[0]
            if first["type"] == "json_invalid":
                return Problem.of(422, f"The body is not valid JSON: {first['ctx']['error']}.")
            fault = {**first, "loc": first["loc"][1:] or first["loc"]}  # Without "body" or "query".
            return describe(errors.invalid_input([fault], "See /docs for this route."))
        case HTTPException() if isinstance(error.__cause__, errors.OvertoneError):
            return describe(error.__cause__)  # Raised by a limit, while FastAPI read the body.
        case HTTPException():
            return Problem.of(error.status_code, f"{error.detail}.", "See /docs for the routes.")
    return Problem.of(500, "The service failed unexpectedly.", "Its log has the details.")
