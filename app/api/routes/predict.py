"""Spectra in, results out."""

import re
from functools import partial
from typing import get_args

from fastapi import APIRouter, Request, Response

from app.api.context import context_of
from app.api.measurements import (
    IDEMPOTENCY_PARAMETER,
    MAX_VALUES,
    MOST_INLINE_BYTES,
    parameter,
    pinned_version,
    submit,
)
from app.api.openapi import json_response, schema_of
from app.api.server.gateway import direct
from app.api.uploads import is_multipart, uploaded_files
from app.errors import InvalidInputError
from app.models.result import Reply
from app.prediction.service import MOST_INLINE_SPECTRA
from app.prediction.submission import all_described
from app.spectra.given_fields import OnConflict, parse_description, take_conflict_rules
from app.spectra.readers import read_files
from app.spectra.readers.json_body import SHAPE, SpectrumBody, is_json, read_json
from app.spectra.spectrum import AxisUnit, Quantity, Spectrum

router = APIRouter(tags=["predictions"])

FILE = {"type": "string", "format": "binary"}
SPECTRUM = schema_of(SpectrumBody)
SEVERAL = {
    "type": "object",
    "properties": {"spectra": {"type": "array", "items": SPECTRUM, "minItems": 1}},
    "required": ["spectra"],
}
FILES = {"type": "object", "properties": {"file": {"type": "array", "items": FILE}}}
OPENAPI = {
    "parameters": [
        parameter("task", "path", "The task's name."),
        parameter("version", "query", "A version other than the serving one.", type="integer"),
        parameter("sample_id", "query", "Replaces the file's own."),
        parameter("instrument_id", "query", "Replaces the file's own."),
        parameter("lot", "query", "Replaces the file's own."),
        parameter("product", "query", "Whose specification applies."),
        parameter("claimed", "query", "The material that the sample is said to be."),
        parameter("stream", "query", "The stream that the scans belong to."),
        parameter("measured_at", "query", "Where a file does not say.", format="date-time"),
        parameter("skip", "query", "Spectra of a growing file that were sent.", type="integer"),
        parameter("axis_unit", "query", "Where a file does not say.", enum=get_args(AxisUnit)),
        parameter("quantity", "query", "Where a file does not say.", enum=get_args(Quantity)),
        parameter(
            "on_conflict", "query", "If a file contradicts these.", enum=get_args(OnConflict)
        ),
        IDEMPOTENCY_PARAMETER,
    ],
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"anyOf": [SPECTRUM, SEVERAL]}},
            "multipart/form-data": {"schema": FILES},
            "application/octet-stream": {"schema": FILE},
        },
    },
}


@router.post("/api/v1/tasks/{task}/predict", openapi_extra=OPENAPI, responses=json_response(Reply))
@direct
async def predict(request: Request) -> Response:
    """One spectrum, several, or files. A file's covariates go in the query: `temperature=22.5`."""
    service = context_of(request).service
    body = await request.body()
    notes: list[str] = []
    if is_multipart(request) or not _is_meant_as_json(request, body):
        files = await uploaded_files(request) if is_multipart(request) else [(body, "")]
        read = partial(read_files, max_values=MAX_VALUES, notes=notes)
        source, spectra = "file", await service.in_bulk(read, files)
    else:
        long = len(body) > MOST_INLINE_BYTES
        source, spectra = "json", await service.work(long, _read_json, body)

    version = None
    if request.scope["query_string"]:
        fields = dict(request.query_params)
        version = pinned_version(fields.pop("version", None))
        spectra = _after(spectra, fields.pop("skip", "0"))
        on_conflict = take_conflict_rules(fields)
        if fields:
            model = (await service.lane(request.path_params["task"], version)).model
            description = parse_description(fields, model.aligner.covariate_names)
            many = len(spectra) > MOST_INLINE_SPECTRA
            spectra = await service.work(many, all_described, spectra, description, on_conflict)
    answer = await submit(request, spectra, source, version, notes)
    return Response(answer.body, media_type="application/json")


def _after(spectra: list[Spectrum], skip: str) -> list[Spectrum]:
    if not re.fullmatch("[0-9]{1,9}", skip) or int(skip) >= len(spectra):
        raise InvalidInputError(
            "skip is {skip!r}, which leaves none of the {count} spectra.",
            code="bad_skip",
            field="skip",
            skip=skip,
            count=len(spectra),
        )
    return spectra[int(skip) :]


def _is_meant_as_json(request: Request, body: bytes) -> bool:
    if not body:
        raise InvalidInputError(
            "The body is empty.", "{shape} A file will do too.", code="empty_body", shape=SHAPE
        )
    content_type = context_of(request).headers.get(b"content-type", b"")
    return content_type.startswith(b"application/json") or is_json(body)


def _read_json(body: bytes) -> list[Spectrum]:
    return read_json(body, max_values=MAX_VALUES)
