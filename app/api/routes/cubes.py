"""Hyperspectral cubes in, shares and maps out."""

import asyncio
from typing import get_args

from fastapi import APIRouter, Request, Response

from app.api.context import context_of
from app.api.dependencies import Measurer, Reader, TaskName, TheService, Version
from app.api.measurements import IDEMPOTENCY_PARAMETER, idempotency_key, parameter
from app.api.openapi import json_response
from app.api.spooling import spooled_parts
from app.history.cube_maps import get_map
from app.imaging.analysis import class_target
from app.imaging.cube_result import CubeResult
from app.prediction.cube_submission import PARTS, CubeUpload, check_description
from app.prediction.submission import Submission, admit
from app.roles import Permission
from app.spectra.given_fields import parse_description
from app.spectra.spectrum import Quantity

router = APIRouter(prefix="/api/v1", tags=["cubes"])

# Further uploads wait unread, which bounds a worker's use of the disk.
_on_disk = asyncio.Semaphore(4)

BODY = {
    "type": "object",
    "properties": {name: {"type": "string", "format": "binary"} for name in PARTS},
    "required": PARTS[:2],
}
OPENAPI = {
    "parameters": [
        *(
            parameter(name, "query", "For history.")
            for name in ("sample_id", "instrument_id", "lot")
        ),
        parameter("product", "query", "Whose specification applies."),
        parameter("measured_at", "query", "With its zone.", format="date-time"),
        parameter("quantity", "query", "Of a cube with no white frame.", enum=get_args(Quantity)),
        IDEMPOTENCY_PARAMETER,
    ],
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": BODY}}},
}


@router.post("/tasks/{task}/cubes", openapi_extra=OPENAPI, responses=json_response(CubeResult))
async def classify_cube(
    task: TaskName,
    request: Request,
    service: TheService,
    caller: Measurer,
    version: Version = None,
    target: str | None = None,
) -> Response:
    """An ENVI cube, with its white and dark frames if it holds raw counts."""
    # Whatever can be refused without the body is refused before it is read.
    model = (await service.lane(task, version)).model
    class_target(model, target)
    fields = {k: text for k, text in request.query_params.items() if k not in ("version", "target")}
    given = parse_description(fields, model.aligner.covariate_names)
    check_description(given, model)
    key = idempotency_key(request)
    (description,) = admit(Submission(task, [given], caller, "cube"), model)

    async with _on_disk, spooled_parts(request, PARTS) as parts:
        cube = CubeUpload(parts, description, target)

        def submission() -> Submission:
            caller = context_of(request).identify(request.scope)
            caller.require(Permission.MEASURE)
            return Submission(task, [description], caller, "cube", version, key, cube)

        await service.refresh_rules()  # The key may have been revoked during a long upload.
        answer = await service.predict_anew(submission)
    return Response(answer.body, media_type="application/json")


@router.get(
    "/predictions/{id}/map",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
)
def get_cube_map(id: str, service: TheService, caller: Reader) -> Response:
    """The class of each pixel of a cube, with a legend."""
    with service.database.read() as connection:
        return Response(get_map(connection, id), media_type="image/png")
