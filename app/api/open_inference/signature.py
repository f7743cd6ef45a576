"""How spectra and results map onto named tensors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from app.api.open_inference.tensors import Parameters, Tensor
from app.errors import InvalidInputError, TooLargeError, excerpt
from app.models.manifest import COVARIATES_INPUT, SPECTRA_INPUT, Manifest
from app.models.result import Result
from app.models.targets.base import OutputTensor
from app.spectra.given_fields import parse_description
from app.spectra.readers.json_body import MAX_SPECTRA, Description
from app.spectra.spectrum import MAX_POINTS, Floats, Spectrum

INPUTS = (SPECTRA_INPUT, COVARIATES_INPUT, "axis", "sample_id")


def outputs_of(manifest: Manifest) -> dict[str, OutputTensor]:
    """How to read each output from a result. The targets' come first."""
    outputs = {
        name: _from_result(target.name, tensor)
        for target in manifest.targets
        for name, tensor in target.tensors().items()
    }
    about = {
        "status": OutputTensor(None, lambda result: result.status),
        "reasons": OutputTensor(None, lambda result: " ".join(result.reasons)),
        "verdict": OutputTensor(None, lambda result: result.verdict or ""),
        "record_id": OutputTensor(None, lambda result: result.id),
    }
    return outputs | {name: output for name, output in about.items() if name not in outputs}


def tensor_of(output: OutputTensor, results: Sequence[Result]) -> Tensor:
    parts = [output.read(result) for result in results]
    return parts if output.shape is None else np.array(parts, float)


def _from_result(target: str, output: OutputTensor) -> OutputTensor:
    """Where a result lacks the target, its numbers are NaN and its text is empty."""
    missing = "" if output.shape is None else np.full(output.shape, math.nan).tolist()

    def read(result: Result) -> Any:
        prediction = result.predictions.get(target) if result.predictions else None
        return missing if prediction is None else output.read(prediction)

    return OutputTensor(output.shape, read, output.labels)


def spectra_of(
    inputs: Mapping[str, Tensor], parameters: Parameters, covariate_names: Sequence[str]
) -> list[Spectrum]:
    """A row of `spectra` each. Parameters named like a spectrum's fields apply to them all."""
    if unknown := [name for name in inputs if name not in INPUTS]:
        raise InvalidInputError(
            f"The input {excerpt(unknown[0])} is unknown.",
            f"The inputs are: {', '.join(INPUTS)}.",
            field="inputs",
        )
    values = np.atleast_2d(_numbers(inputs, SPECTRA_INPUT))
    count, points = values.shape
    if count > MAX_SPECTRA or points > MAX_POINTS:
        raise TooLargeError(
            f"The input spectra has the shape {list(values.shape)}.",
            f"Send at most {MAX_SPECTRA:,} spectra of {MAX_POINTS:,} points.",
        )
    fields = (*Description.__struct_fields__, *covariate_names)
    sent = (parameters or {}).items()
    given = {name: str(value) for name, value in sent if name in fields and value is not None}
    about = parse_description(given, covariate_names)
    axis = _numbers(inputs, "axis").ravel() if "axis" in inputs else None

    covariates = [about.covariates] * count
    if COVARIATES_INPUT in inputs:
        table = _numbers(inputs, COVARIATES_INPUT)
        if table.size != count * len(covariate_names) or table.shape[0] not in (count, table.size):
            raise InvalidInputError(
                f"The input covariates has the shape {list(table.shape)}.",
                f"Send [{count}, {len(covariate_names)}]: {', '.join(covariate_names) or 'none'}.",
                field=COVARIATES_INPUT,
            )
        rows = table.reshape(count, -1).tolist()
        covariates = [dict(zip(covariate_names, row, strict=True)) for row in rows]
    names = inputs.get("sample_id", [about.sample_id] * count)
    if not isinstance(names, list) or len(names) != count:
        raise InvalidInputError(f"sample_id must be {count} BYTES.", field="sample_id")
    return [
        replace(about, values=row, axis=axis, covariates=own_covariates, sample_id=name)
        for row, own_covariates, name in zip(values, covariates, names, strict=True)
    ]


def _numbers(inputs: Mapping[str, Tensor], name: str) -> Floats:
    tensor = inputs.get(name)
    if tensor is None or isinstance(tensor, list):
        raise InvalidInputError(f"An FP32 or FP64 input named {name} is needed.", field=name)
    return tensor
