"""Another program's ONNX model as a step of a predictor, cut down to one input and one output."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import onnx.inliner
import onnxruntime
from onnx import TensorProto, helper

from app.errors import InvalidInputError, OvertoneError
from app.models.package_trial import check_graph
from app.spectra.spectrum import Floats
from app.text.lab_values import class_label
from app.text.names import listing
from training.graph.tracing import Traced

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
LABEL_ATTRIBUTES = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
EXPORT_AGAIN = "Export it again with opset 18, and a batch dimension of any length."


@dataclass(frozen=True)
class ForeignGraph:
    """[n, points] -> [n, width], on NumPy arrays or traced ones.

    `shape` is that of one spectrum as the model takes it. `labels` name a classifier's columns.
    """

    model: onnx.ModelProto
    session: onnxruntime.InferenceSession
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    width: int
    labels: tuple[str, ...]

    def __call__(self, spectra: Floats) -> Floats:
        given = spectra.astype(self.dtype).reshape(-1, *self.shape)
        if isinstance(given, Traced):
            (answer,) = given.inline(self.model)
            return cast(Floats, answer.astype(np.float32))
        (values,) = self.session.run(None, {self.model.graph.input[0].name: given})
        return np.asarray(values, np.float64)

    @property
    def producer(self) -> str:
        return f"{self.model.producer_name} {self.model.producer_version}".strip()


def read_onnx(path: Path, points: int, output: str | None = None) -> ForeignGraph:
    """The model, which must take spectra of `points` values in batches of any size."""
    try:
        # Loading takes in weights that lie beside the file, as torch writes them.
        model = onnx.inliner.inline_local_functions(onnx.load(path, format="protobuf"))
        labels = _class_labels(model.graph)
        _keep_only(model.graph, _choose_output(model.graph, output))
        check_graph(model)
        shape, dtype = _free_input(model.graph, points)
        width = _as_table(model, np.zeros((3, *shape), dtype))
        return ForeignGraph(model, _session(model), shape, dtype, width, labels)
    except (OvertoneError, OSError):
        raise
    except Exception as error:  # Protobuf's, ONNX's and onnxruntime's share no narrower base.
        raise cannot_import(path, error) from error


def cannot_import(path: Path, error: Exception) -> InvalidInputError:
    detail = " ".join(str(error).split())[:300]
    return InvalidInputError(
        "{name!r} cannot be imported: {detail}", EXPORT_AGAIN, name=path.name, detail=detail
    )


def _class_labels(graph: onnx.GraphProto) -> tuple[str, ...]:
    """As skl2onnx states them, in the order of the probabilities."""
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name in LABEL_ATTRIBUTES:
                labels = helper.get_attribute_value(attribute)
                return tuple(class_label(e.decode() if isinstance(e, bytes) else e) for e in labels)
    return ()


def _choose_output(graph: onnx.GraphProto, wanted: str | None) -> str:
    """The one output of numbers. A ZipMap only turns probabilities into dictionaries."""
    zipped = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "ZipMap"}
    offered: dict[str, str] = {
        each.name: zipped.get(each.name, each.name)
        for each in graph.output
        if each.name in zipped or each.type.tensor_type.elem_type in FLOATS
    }
    if wanted in offered or (wanted is None and len(offered) == 1):
        return offered[wanted or next(iter(offered))]
    if not offered:
        raise ValueError("it gives no numbers; a classifier has to give its probabilities.")
    raise InvalidInputError(
        f"The model's outputs of numbers are {listing(offered)}.", "Choose one with --output-name."
    )


def _keep_only(graph: onnx.GraphProto, output: str) -> None:
    needed, nodes = {output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    constants = {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name in needed - constants]
    weights = [each for each in graph.initializer if each.name in needed]
    # The shapes that an exporter noted hold its example's batch size, so they go too.
    outputs = [helper.make_empty_tensor_value_info(output)]
    graph.CopyFrom(helper.make_graph(nodes[::-1], "imported", inputs, outputs, weights))


def _free_input(graph: onnx.GraphProto, points: int) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Open the input's batch dimension, and return one spectrum's shape and type."""
    if len(graph.input) != 1 or graph.input[0].type.tensor_type.elem_type not in FLOATS:
        raise ValueError("it has to take one input, of floating-point spectra.")
    tensor = graph.input[0].type.tensor_type
    shape = tuple(each.dim_value or points for each in tensor.shape.dim[1:]) or (points,)
    if np.prod(shape) != points:
        raise InvalidInputError(
            f"The model takes {np.prod(shape)} values, but the validation spectra have {points}.",
            "Give them with the very columns that the model was fitted on, in the same order.",
        )
    graph.input[0].type.CopyFrom(helper.make_tensor_type_proto(tensor.elem_type, ["batch", *shape]))
    return shape, helper.tensor_dtype_to_np_dtype(graph.input[0].type.tensor_type.elem_type)


def _as_table(model: onnx.ModelProto, spectra: Floats) -> int:
    """Make the output [batch, width], and return the width."""
    graph = model.graph
    (answer,) = _session(model).run(None, {graph.input[0].name: spectra})
    width, rest = divmod(answer.size, len(spectra))
    if rest or not width or answer.shape[0] not in (len(spectra), answer.size):
        raise ValueError("it does not give one row for each spectrum.")
    shape = onnx.numpy_helper.from_array(np.array([-1, width]), "overtone.shape")
    graph.initializer.append(shape)
    graph.node.append(
        helper.make_node("Reshape", [graph.output[0].name, shape.name], ["overtone.table"])
    )
    kind = helper.np_dtype_to_tensor_dtype(answer.dtype)
    graph.output[0].CopyFrom(
        helper.make_tensor_value_info("overtone.table", kind, ["batch", width])
    )
    if not any(each.domain in ("", "ai.onnx") for each in model.opset_import):
        model.opset_import.append(helper.make_opsetid("", 18))
    return int(width)


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Its errors are raised as well.
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
