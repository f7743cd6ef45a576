"""Checks a package's graphs and runs them, in a process of its own.

Run as a module, with the version's folder and the most bytes of memory and CPU seconds allowed.
It prints what is wrong with the version, if anything is.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

from app.errors import BrokenModelError
from app.models.manifest import DEVIATION_OUTPUT, MODEL_FILE
from app.models.model import MAX_BATCH, Model, read_manifest
from app.models.pixel_manifest import PIXEL_FILE
from app.spectra.readers.tables.workbook_process import confine

STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
# With these, a stored record would not replay.
RANDOM_OPERATORS = ("Bernoulli", "Multinomial", "Random")


def check_graph(model: onnx.ModelProto) -> None:
    """Raise ValueError unless it is self-contained, and made of standard, repeatable operators."""
    graph = model.graph
    if model.functions:
        raise ValueError("it defines operators of its own.")
    tensors, sparse = list(graph.initializer), list(graph.sparse_initializer)
    for node in graph.node:
        name = f"{node.domain}.{node.op_type}".lstrip(".")
        domain = "" if node.domain == "ai.onnx" else node.domain
        if domain not in STANDARD_DOMAINS or not onnx.defs.has(node.op_type, domain):
            raise ValueError(f"{name!r} is not a standard ONNX operator.")
        if node.op_type.startswith(RANDOM_OPERATORS):
            raise ValueError(f"{name!r} gives random numbers.")
        for attribute in node.attribute:
            # One trial cannot bound the time of a loop or branch that depends on the spectrum.
            if attribute.HasField("g") or attribute.graphs:
                raise ValueError(f"{name!r} is a loop or a branch.")
            tensors += [attribute.t, *attribute.tensors]
            sparse += [attribute.sparse_tensor, *attribute.sparse_tensors]
    tensors += [part for each in sparse for part in (each.values, each.indices)]
    if any(
        each.data_location == onnx.TensorProto.EXTERNAL or each.external_data for each in tensors
    ):
        raise ValueError("it refers to external data.")


def try_version(folder: Path) -> None:
    manifest = read_manifest(folder)
    if not manifest.targets:
        raise ValueError("it predicts nothing.")
    for path in (folder / MODEL_FILE, folder / PIXEL_FILE):
        if path.exists():
            check_graph(onnx.load_from_string(path.read_bytes()))
    model, known = Model(folder), manifest.known_answers[0]
    for count in (1, MAX_BATCH):
        spectra, covariates = (
            np.tile(np.array(row, np.float32), (count, 1))
            for row in (known.values, known.covariates)
        )
        outputs = model.run(spectra, covariates)
        if (
            outputs[DEVIATION_OUTPUT].shape != spectra.shape
            or len(model.judge(outputs, covariates)) != count
        ):
            raise ValueError("its outputs do not have one row for each spectrum.")


def _limit_cpu(seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))


if __name__ == "__main__":
    confine(int(sys.argv[2]))
    _limit_cpu(int(sys.argv[3]))
    try:
        try_version(Path(sys.argv[1]))
    except Exception as error:  # Protobuf's and onnxruntime's errors share no narrower base.
        cause = error.cause if isinstance(error, BrokenModelError) else str(error) or repr(error)
        # The folder is a temporary one, whose name would mean nothing to the reader.
        cause = cause.removeprefix("package version 1 cannot serve: ")
        sys.stdout.buffer.write(cause.replace(" of package version 1", "").encode(errors="replace"))
