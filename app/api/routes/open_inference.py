"""The Open Inference Protocol, for Triton's and KServe's clients."""

from collections.abc import Mapping
from importlib.metadata import version as installed_version

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from app.api.context import context_of
from app.api.dependencies import Anyone, TaskName, TheService
from app.api.measurements import (
    IDEMPOTENCY_PARAMETER,
    MOST_INLINE_BYTES,
    parameter,
    pinned_version,
    submit,
)
from app.api.open_inference.signature import outputs_of, spectra_of, tensor_of
from app.api.open_inference.tensors import (
    HEADER_LENGTH,
    InferenceRequest,
    InferenceResponse,
    read_raw_request,
    read_request,
    write_outputs,
)
from app.api.openapi import json_response, schema_of
from app.api.server.gateway import direct
from app.errors import InvalidInputError
from app.history.writing import encode_json
from app.models.manifest import COVARIATES_INPUT, SPECTRA_INPUT
from app.models.model import Model
from app.models.result import Reply
from app.models.targets.base import OutputTensor
from app.prediction.service import MOST_INLINE_SPECTRA, Service
from app.spectra.spectrum import Spectrum

router = APIRouter(prefix="/v2", tags=["open inference"])

TASK = parameter("task", "path", "The task's name.")
VERSION = parameter("version", "path", "A version's number.")
BODY = {"required": True, "content": {"application/json": {"schema": schema_of(InferenceRequest)}}}
RESPONSES = json_response(InferenceResponse)


class ServerMetadata(BaseModel):
    name: str = "overtone"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]
    parameters: dict[str, list[str]] = {}


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "onnx_onnxv1"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(BaseModel):
    name: str
    ready: bool = True


@router.get("")
def server_metadata(caller: Anyone) -> ServerMetadata:
    return ServerMetadata(version=installed_version("overtone"))


@router.get("/models/{task}")
@router.get("/models/{task}/versions/{version}", openapi_extra={"parameters": [VERSION]})
def model_metadata(
    task: TaskName, request: Request, service: TheService, caller: Anyone
) -> ModelMetadata:
    """A class output holds probabilities, in the order of its `classes` parameter."""
    model = service.model(task, _version(request))
    manifest = model.manifest
    inputs = [TensorMetadata(name=SPECTRA_INPUT, datatype="FP32", shape=[-1, len(manifest.axis)])]
    if names := [covariate.name for covariate in manifest.covariates]:
        inputs.append(
            TensorMetadata(
                name=COVARIATES_INPUT,
                datatype="FP32",
                shape=[-1, len(names)],
                parameters={"names": names},
            )
        )
    outputs = [
        TensorMetadata(
            name=name,
            datatype="BYTES" if output.shape is None else "FP32",
            shape=[-1, *(output.shape or ())],
            parameters={"classes": list(output.labels)} if output.labels else {},
        )
        for name, output in _offered(service, model).items()
    ]
    versions = [str(version) for version in service.store.versions(task)]
    return ModelMetadata(name=task, versions=versions, inputs=inputs, outputs=outputs)


@router.get("/models/{task}/ready")
@router.get("/models/{task}/versions/{version}/ready", openapi_extra={"parameters": [VERSION]})
def model_ready(
    task: TaskName, request: Request, service: TheService, caller: Anyone
) -> ModelReadiness:
    return ModelReadiness(name=service.model(task, _version(request)).identity.task)


@router.post(
    "/models/{task}/infer",
    openapi_extra={"parameters": [TASK, IDEMPOTENCY_PARAMETER], "requestBody": BODY},
    responses=RESPONSES,
)
@router.post(
    "/models/{task}/versions/{version}/infer",
    openapi_extra={"parameters": [TASK, VERSION, IDEMPOTENCY_PARAMETER], "requestBody": BODY},
    responses=RESPONSES,
)
@direct
async def infer(request: Request) -> Response:
    """Recorded like any request. A rejected spectrum gets NaN, which JSON writes as null."""
    service = context_of(request).service
    task, version = request.path_params["task"], _version(request)
    body = await request.body()
    header_length = context_of(request).headers.get(HEADER_LENGTH.lower().encode())
    model = (await service.lane(task, version)).model
    # Binary tensors are not parsed, so they may be several times longer.
    long = len(body) > MOST_INLINE_BYTES * (4 if header_length else 1)
    offered = _offered(service, model)
    asked, spectra = await service.work(long, _read, body, header_length, model, offered)

    reply = (await submit(request, spectra, "open-inference", version)).reply
    if reply.model != model.identity:  # A promotion came between, or this is a retry.
        offered = _offered(service, (await service.lane(task, int(reply.model.version))).model)
    return await service.work(len(spectra) > MOST_INLINE_SPECTRA, _write, asked, offered, reply)


def _version(request: Request) -> int | None:
    return pinned_version(request.path_params.get("version"))


def _offered(service: Service, model: Model) -> dict[str, OutputTensor]:
    return outputs_of(model.manifest, service.rules.for_task(model.identity.task).calculations)


def _read(
    body: bytes, header_length: bytes | None, model: Model, offered: Mapping[str, OutputTensor]
) -> tuple[InferenceRequest, list[Spectrum]]:
    if header_length == b"0":
        asked, inputs = read_raw_request(body, len(model.manifest.axis))
    else:
        asked, inputs = read_request(body, header_length)
    if asked.outputs:
        _wanted(asked, offered)  # Refused now, before anything is stored.
    return asked, spectra_of(inputs, asked.parameters, model.aligner.covariate_names)


def _wanted(asked: InferenceRequest, offered: Mapping[str, OutputTensor]) -> dict[str, bool]:
    """The names of the outputs to send, and whether each goes as bytes."""
    binary = bool((asked.parameters or {}).get("binary_data_output"))
    wanted = {}
    for output in asked.outputs or ():
        if output.name not in offered:
            raise InvalidInputError(
                "The output {name!r} is unknown.",
                "The outputs are: {outputs}.",
                code="unknown_output",
                field="outputs",
                name=output.name,
                outputs=", ".join(offered),
            )
        wanted[output.name] = bool((output.parameters or {}).get("binary_data", binary))
    return wanted or dict.fromkeys(offered, binary)


def _write(asked: InferenceRequest, offered: Mapping[str, OutputTensor], reply: Reply) -> Response:
    wanted = _wanted(asked, offered)
    tensors = {name: tensor_of(offered[name], reply.results) for name in wanted}
    outputs, tail = write_outputs(tensors, list(wanted.values()))
    identity = reply.model
    about = {"sha256": identity.sha256, "trained_on": identity.trained_on}
    head = encode_json(
        InferenceResponse(
            identity.task, identity.version, asked.id or reply.results[0].id, about, outputs
        )
    )
    if not any(wanted.values()):
        return Response(head, media_type="application/json")
    headers = {HEADER_LENGTH: str(len(head))}
    return Response(head + tail, headers=headers, media_type="application/octet-stream")
