"""Hyperspectral cubes in, shares and maps out."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

from fastapi import APIRouter, Request, Response

from app import metrics
from app.api.context import context_of
from app.api.dependencies import Measurer, Reader, TaskName, TheService, Version
from app.api.measurements import IDEMPOTENCY_PARAMETER, idempotency_key, parameter
from app.api.openapi import json_response
from app.api.spooling import spooled_parts
from app.history.cube_maps import get_map
from app.imaging.analysis import class_target
from app.imaging.cube_result import CubeResult
from app.prediction.cube_submission import PARTS, CubeSubmission, admit_description, answer_cube
from app.spectra.given_fields import parse_description
from app.spectra.spectrum import Quantity

router = APIRouter(prefix="/api/v1", tags=["cubes"])

# Further uploads wait unread, which bounds a worker's use of the disk.
_on_disk = asyncio.Semaphore(4)
# Threads of their own, so that a slow cube holds up no file of spectra.
_analysts = ThreadPoolExecutor(2, "cubes")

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
    description, key = admit_description(given, caller, model), idempotency_key(request)

    async with _on_disk, spooled_parts(request, PARTS) as parts:
        await service.refresh_rules()  # The key may have been revoked during a long upload.
        context_of(request).identify(request.scope)
        submission = CubeSubmission(task, version, target, description, parts, caller, key)
        if body := await service.first_reply(submission.claim()):
            return Response(body, media_type="application/json")
        answer = await asyncio.get_running_loop().run_in_executor(
            _analysts, answer_cube, submission, model, service.rules
        )
    body = await service.recorder.store(answer.entry)
    if body is answer.entry.reply:
        metrics.predictions(task, answer.result.status).inc()
    return Response(body, media_type="application/json")


@router.get(
    "/predictions/{id}/map",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
)
def get_cube_map(id: str, service: TheService, caller: Reader) -> Response:
    """The class of each pixel of a cube, with a legend."""
    with service.database.read() as connection:
        return Response(get_map(connection, id), media_type="image/png")
