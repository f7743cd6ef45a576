"""The protocol's messages: tensors as JSON, or as bytes after the JSON."""

import math
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np

from app.api.measurements import MAX_VALUES
from app.errors import InvalidInputError, TooLargeError, excerpt
from app.models.manifest import SPECTRA_INPUT
from app.spectra.readers.json_body import invalid_field
from app.spectra.spectrum import Floats

HEADER_LENGTH = "Inference-Header-Content-Length"
FLOAT_TYPES: dict[str, np.dtype[Any]] = {"FP32": np.dtype("<f4"), "FP64": np.dtype("<f8")}
LENGTH = struct.Struct("<I")

Parameters = dict[str, str | int | float | bool | None] | None
Size = Annotated[int, msgspec.Meta(ge=1, le=MAX_VALUES)]


class InputTensor(msgspec.Struct):
    name: str
    shape: Annotated[list[Size], msgspec.Meta(min_length=1, max_length=2)]
    datatype: str
    parameters: Parameters = None
    data: list[float | str | list[float | str]] | None = None


class WantedOutput(msgspec.Struct):
    name: str
    parameters: Parameters = None


class InferenceRequest(msgspec.Struct):
    """Inputs: `spectra`, and optionally `covariates`, `axis` and names for each row."""

    inputs: list[InputTensor]
    id: str | None = None
    parameters: Parameters = None
    outputs: list[WantedOutput] | None = None


class OutputTensor(msgspec.Struct, omit_defaults=True):
    name: str
    shape: list[int]
    datatype: str
    parameters: dict[str, int] | None = None
    data: list[Any] | None = None


class InferenceResponse(msgspec.Struct):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, str]
    outputs: list[OutputTensor]


Tensor = Floats | list[str]

_decode = msgspec.json.Decoder(InferenceRequest).decode


def read_request(
    body: bytes, header_length: bytes | None
) -> tuple[InferenceRequest, dict[str, Tensor]]:
    """The request, and its inputs by name."""
    end = len(body)
    if header_length is not None:
        if not header_length.isdigit() or len(header_length) > 12 or int(header_length) > end:
            raise InvalidInputError(
                "{header} does not lie within the body.",
                code="bad_header_length",
                field=HEADER_LENGTH,
                header=HEADER_LENGTH,
            )
        end = int(header_length)
    if end > MAX_VALUES and body.count(b",", 0, end) > MAX_VALUES // 2:
        raise TooLargeError(
            "The JSON holds too many numbers.",
            "Send binary tensors, or fewer.",
            code="too_many_values",
        )
    view = memoryview(body)
    try:
        request = _decode(view[:end])
    except msgspec.ValidationError as error:
        refusal = invalid_field(error)
        raise InvalidInputError(
            refusal.cause, code="bad_inference_request", field=refusal.field
        ) from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInputError(
            "The body is not valid JSON: {problem}.", code="invalid_json", problem=str(error)[:100]
        ) from error

    inputs: dict[str, Tensor] = {}
    for tensor in request.inputs:
        if tensor.name in inputs:
            raise _invalid(tensor, "is given twice")
        size = (tensor.parameters or {}).get("binary_data_size")
        if size is None:
            inputs[tensor.name] = _from_json(tensor)
        elif isinstance(size, int) and 0 <= size <= len(body) - end:
            inputs[tensor.name] = _from_bytes(tensor, view[end : end + size])
            end += size
        else:
            raise _invalid(tensor, "has fewer bytes than its binary_data_size")
    if end != len(body):
        raise InvalidInputError(
            "The body has {count} bytes that no input accounts for.",
            code="unused_bytes",
            count=len(body) - end,
        )
    return request, inputs


def read_raw_request(body: bytes, points: int) -> tuple[InferenceRequest, dict[str, Tensor]]:
    """Triton's raw binary request: no JSON, only `spectra` as FP32. Its outputs are binary too."""
    kind = FLOAT_TYPES["FP32"]
    if not body or len(body) % (points * kind.itemsize):
        raise InvalidInputError(
            "The raw binary request has {size} bytes, which is not a whole number of spectra.",
            "Send {points} little-endian FP32 values for each spectrum.",
            code="bad_raw_request",
            field=SPECTRA_INPUT,
            size=len(body),
            points=points,
        )
    request = InferenceRequest([], parameters={"binary_data_output": True})
    return request, {SPECTRA_INPUT: np.frombuffer(body, kind).reshape(-1, points)}


def write_outputs(
    tensors: Mapping[str, Tensor], binary: Sequence[bool]
) -> tuple[list[OutputTensor], bytes]:
    """The outputs' JSON, and the bytes that follow it. In JSON, which has no NaN, one is null."""
    outputs, blocks = [], []
    for (name, tensor), as_bytes in zip(tensors.items(), binary, strict=True):
        if isinstance(tensor, list):
            output = OutputTensor(name, [len(tensor)], "BYTES")
        else:
            output = OutputTensor(name, list(tensor.shape), "FP32")
        if as_bytes:
            blocks.append(_to_bytes(tensor))
            output.parameters = {"binary_data_size": len(blocks[-1])}
        else:
            output.data = tensor if isinstance(tensor, list) else tensor.ravel().tolist()
        outputs.append(output)
    return outputs, b"".join(blocks)


def _to_bytes(tensor: Tensor) -> bytes:
    if not isinstance(tensor, list):
        return tensor.astype("<f4").tobytes()
    # Most of a batch's statuses and labels are the same few.
    packed = {each: LENGTH.pack(len(text := each.encode())) + text for each in set(tensor)}
    return b"".join(map(packed.__getitem__, tensor))


def _from_json(tensor: InputTensor) -> Tensor:
    data = tensor.data or []
    flat: list[Any] = data
    if data and isinstance(data[0], list):
        if not all(isinstance(row, list) and len(row) == tensor.shape[-1] for row in data):
            raise _invalid(tensor, f"has a row that does not fit its shape {tensor.shape}")
        flat = [value for row in flat for value in row]
    _check_count(tensor, len(flat))
    if tensor.datatype == "BYTES":
        if not all(isinstance(text, str) for text in flat):
            raise _invalid(tensor, "must hold only strings")
        return flat
    _float_type(tensor)
    try:
        return np.frombuffer(struct.pack(f"{len(flat)}d", *flat)).reshape(tensor.shape)
    except struct.error as error:
        raise _invalid(tensor, "must hold only numbers") from error


def _from_bytes(tensor: InputTensor, data: memoryview) -> Tensor:
    if tensor.datatype == "BYTES":
        try:
            texts = list(_strings(data, math.prod(tensor.shape)))
        except (struct.error, ValueError) as error:
            raise _invalid(tensor, "is not a run of UTF-8 strings of its shape") from error
        return texts
    kind = _float_type(tensor)
    _check_count(tensor, len(data) / kind.itemsize)
    return np.frombuffer(data, kind).reshape(tensor.shape)


def _strings(data: memoryview, count: int) -> Iterator[str]:
    end = 0
    for _ in range(count):
        start = end + LENGTH.size
        end = start + LENGTH.unpack_from(data, end)[0]
        yield str(data[start:end], "utf-8")
    if end != len(data):
        raise ValueError


def _float_type(tensor: InputTensor) -> np.dtype[Any]:
    if tensor.datatype not in FLOAT_TYPES:
        raise _invalid(tensor, f"is {excerpt(tensor.datatype)}, not FP32, FP64 or BYTES")
    return FLOAT_TYPES[tensor.datatype]


def _check_count(tensor: InputTensor, count: float) -> None:
    if count != math.prod(tensor.shape):
        raise _invalid(tensor, f"has {count:g} values, which does not fit its shape {tensor.shape}")


def _invalid(tensor: InputTensor, fault: str) -> InvalidInputError:
    return InvalidInputError(
        "The input {name!r} {fault}.",
        code="bad_tensor",
        field=tensor.name,
        name=tensor.name,
        fault=fault,
    )
