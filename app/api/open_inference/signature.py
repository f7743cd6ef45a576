"""How spectra and results map onto named tensors."""

import math
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec.structs import replace

from app.api.open_inference.tensors import Parameters, Tensor
from app.errors import InvalidInputError, TooLargeError
from app.history.writing import encode_json
from app.models.manifest import COVARIATES_INPUT, SPECTRA_INPUT, Manifest
from app.models.result import Result
from app.models.targets.base import OutputTensor
from app.prediction.calculated import Calculations
from app.spectra.given_fields import parse_description
from app.spectra.readers.json_body import MAX_SPECTRA, Description
from app.spectra.spectrum import MAX_POINTS, Floats, Spectrum

# Inputs that hold a name for each row.
ROW_NAMES = ("sample_id", "lot", "product", "claimed")
INPUTS = (SPECTRA_INPUT, COVARIATES_INPUT, "axis", *ROW_NAMES)


def outputs_of(manifest: Manifest, calculations: Calculations) -> dict[str, OutputTensor]:
    """The outputs by name. The targets' come first."""
    outputs = {
        name: tensor._replace(target=target.name)
        for target in (*manifest.targets, *calculations.as_targets(manifest))
        for name, tensor in target.tensors().items()
    }
    about = {
        "status": OutputTensor(None, attrgetter("status")),
        "reasons": OutputTensor(None, lambda result: " ".join(result.reasons)),
        "verdict": OutputTensor(None, lambda result: result.verdict or ""),
        "record_id": OutputTensor(None, attrgetter("id")),
    }
    if manifest.identity_target:
        about["linked"] = OutputTensor(
            None, lambda result: encode_json(result.linked).decode() if result.linked else ""
        )
    return outputs | {name: output for name, output in about.items() if name not in outputs}


def tensor_of(output: OutputTensor, results: Sequence[Result]) -> Tensor:
    """Where a result lacks the output's target, its numbers are NaN and its text is empty."""
    read, target = output.read, output.target
    if target is None:
        return list(map(read, results))
    missing: Any = "" if output.shape is None else np.full(output.shape, math.nan).tolist()
    found = [each.predictions and each.predictions.get(target) for each in results]
    parts = [read(each) if each else missing for each in found]
    return parts if output.shape is None else np.array(parts, float)


def spectra_of(
    inputs: Mapping[str, Tensor], parameters: Parameters, covariate_names: Sequence[str]
) -> list[Spectrum]:
    """A row of `spectra` each. Parameters named like a spectrum's fields apply to them all."""
    if unknown := [name for name in inputs if name not in INPUTS]:
        raise InvalidInputError(
            "The input {name!r} is unknown.",
            "The inputs are: {inputs}.",
            code="unknown_input",
            field="inputs",
            name=unknown[0],
            inputs=", ".join(INPUTS),
        )
    values = np.atleast_2d(_numbers(inputs, SPECTRA_INPUT))
    count, points = values.shape
    if count > MAX_SPECTRA or points > MAX_POINTS:
        raise TooLargeError(
            "The input spectra has the shape {shape}.",
            "Send at most {limit:,} spectra of {most_points:,} points.",
            code="too_many_spectra",
            shape=list(values.shape),
            limit=MAX_SPECTRA,
            most_points=MAX_POINTS,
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
                "The input covariates has the shape {shape}.",
                "Send [{rows}, {columns}]: {names}.",
                code="bad_covariates_shape",
                field=COVARIATES_INPUT,
                shape=list(table.shape),
                rows=count,
                columns=len(covariate_names),
                names=", ".join(covariate_names) or "none",
            )
        rows = table.reshape(count, -1).tolist()
        covariates = [dict(zip(covariate_names, row, strict=True)) for row in rows]
    by_row = {name: _texts(inputs, name, count) for name in ROW_NAMES if name in inputs}
    spectra = [
        replace(about, values=row, axis=axis, covariates=own)
        for row, own in zip(values, covariates, strict=True)
    ]
    for name, texts in by_row.items():
        spectra = [replace(s, **{name: t or None}) for s, t in zip(spectra, texts, strict=True)]
    return spectra


def _texts(inputs: Mapping[str, Tensor], name: str, count: int) -> list[str]:
    texts = inputs[name]
    if not isinstance(texts, list) or len(texts) != count:
        raise InvalidInputError(
            "{field} must be {count} BYTES.", code="bad_text_tensor", field=name, count=count
        )
    return texts


def _numbers(inputs: Mapping[str, Tensor], name: str) -> Floats:
    tensor = inputs.get(name)
    if tensor is None or isinstance(tensor, list):
        raise InvalidInputError(
            "An FP32 or FP64 input named {name} is needed.",
            code="missing_input",
            field=name,
            name=name,
        )
    return tensor
