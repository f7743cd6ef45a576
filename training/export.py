"""Writes a pipeline as one ONNX graph, and checks that the graph gives the same answers."""

from typing import assert_never

import numpy as np
import onnx

from app.errors import BrokenModelError, excerpt
from app.models.graph import Graph, Outputs
from app.models.model import MAX_BATCH
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Target
from training.graph.tracing import Pipeline, trace

PARITY_ROWS = 512
SINGLE_ROWS = 4
# Of a value's range, or of a probability.
VALUE_TOLERANCE = 1e-3
PROBABILITY_TOLERANCE = 5e-3
# Diagnostics are small residuals of large float32 numbers, and a scan midway between two classes
# may be measured from either. So they get more room, and a few scans may differ.
DIAGNOSTIC_TOLERANCE = 0.02
STRAY_SHARE = 0.02


def export(pipeline: Pipeline, data: Dataset) -> tuple[bytes, Graph]:
    """The file and its running graph, which agrees with `pipeline` on `data`'s own spectra.

    The graph computes in float32 if that holds enough digits, and else in the slower float64.
    """
    for precision in (np.float32, np.float64):
        model = trace(pipeline, len(data.axis), len(data.covariate_names), precision)
        onnx.checker.check_model(model)
        serialized = model.SerializeToString(deterministic=True)
        graph = Graph(serialized)
        if not (fault := _parity_fault(pipeline, graph, data)):
            return serialized, graph
    raise BrokenModelError(
        f"The exported graph disagrees with the trained model on {fault}.",
        "Nothing was stored. Try another recipe.",
    )


def run_graph(graph: Graph, data: Dataset, batch: int = MAX_BATCH) -> Outputs:
    spectra, covariates = data.spectra.astype(np.float32), data.covariates.astype(np.float32)
    parts = [
        graph(spectra[start : start + batch], covariates[start : start + batch])
        for start in range(0, len(data), batch)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def spaced_rows(data: Dataset, count: int) -> Indices:
    return np.linspace(0, len(data) - 1, min(count, len(data))).round().astype(np.intp)


def _parity_fault(pipeline: Pipeline, graph: Graph, data: Dataset) -> str | None:
    tolerances = {target.name: _tolerance(target) for target in data.targets}
    sample = data.take(spaced_rows(data, PARITY_ROWS))
    answers = pipeline(sample.spectra, sample.covariates)
    for rows, batch in ((np.arange(len(sample)), MAX_BATCH), (spaced_rows(sample, SINGLE_ROWS), 1)):
        outputs = run_graph(graph, sample.take(rows), batch)
        for name, expected in answers.items():
            if fault := _disagreement(outputs[name], expected[rows], tolerances.get(name)):
                return f"{excerpt(name)} at batch {batch}: {fault}"
    return None


def _tolerance(target: Target) -> float | None:
    """None is that of the diagnostics, which are distances over a limit too."""
    match target.kind:
        case "value":
            return VALUE_TOLERANCE * float(np.ptp(target.values[target.known]))
        case "class":
            return PROBABILITY_TOLERANCE
        case "identity":
            return None
        case unknown:
            assert_never(unknown)


def _disagreement(answer: Floats, expected: Floats, tolerance: float | None) -> str | None:
    if answer.shape != expected.shape:
        return f"its shape is {answer.shape}, not {expected.shape}"
    if not (np.isfinite(answer).all() and np.isfinite(expected).all()):
        return "some results are not finite"
    errors = np.abs(answer - expected)
    if tolerance is not None:
        agrees = errors.max() <= tolerance
    else:
        # Scores are in units of their limit, and half widths [batch] in their target's.
        unit = np.median(expected) if expected.ndim == 1 else 1
        stray = errors > DIAGNOSTIC_TOLERANCE * (unit + np.abs(expected))
        agrees = stray.reshape(len(stray), -1).any(axis=1).sum() <= max(1, STRAY_SHARE * len(stray))
    return None if agrees else f"they differ by up to {errors.max():.3g}"
