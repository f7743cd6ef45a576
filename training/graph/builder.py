"""Collects ONNX nodes, merges the identical ones, and writes out those that the outputs need."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 18
IR_VERSION = 8
# The second domain holds the operators that converters of scikit-learn models write.
OPSETS = {"": OPSET, "ai.onnx.ml": 3}
BATCH = -1  # Stands for the one length that is unknown until the graph runs.


class GraphBuilder:
    """Values are known by name. Names follow the order of creation, so output is repeatable."""

    def __init__(self) -> None:
        self._inputs: list[str] = []
        self._types: dict[str, onnx.TypeProto] = {}
        self._constants: dict[str, onnx.TensorProto] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._known: dict[bytes, list[str]] = {}

    def shape(self, name: str) -> tuple[int, ...]:
        dimensions = self._types[name].tensor_type.shape.dim
        return tuple(each.dim_value if each.HasField("dim_value") else BATCH for each in dimensions)

    def dtype(self, name: str) -> np.dtype[Any]:
        return helper.tensor_dtype_to_np_dtype(self._types[name].tensor_type.elem_type)

    def input(self, name: str, width: int) -> str:
        self._inputs.append(name)
        self._types[name] = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, ["batch", width])
        return name

    def constant(self, array: NDArray[Any]) -> str:
        tensor = numpy_helper.from_array(array)
        key = hashlib.sha256(tensor.SerializeToString()).digest()
        if key not in self._known:
            tensor.name = self._fresh_name()
            self._types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, array.shape)
            self._constants[tensor.name] = tensor
            self._known[key] = [tensor.name]
        return self._known[key][0]

    def node(
        self,
        op: str,
        inputs: Sequence[str],
        attributes: Mapping[str, Any],
        outputs: int = 1,
        domain: str = "",
    ) -> list[str]:
        """Add an operator, unless it is already there, and name its results."""
        node = helper.make_node(op, inputs, [""] * outputs, domain=domain or None, **attributes)
        key = node.SerializeToString()
        if key not in self._known:
            node.output[:] = [self._fresh_name(offset) for offset in range(outputs)]
            inferred = self._infer(node)
            self._types |= {name: inferred.get(name, onnx.TypeProto()) for name in node.output}
            self._nodes.append(node)
            self._known[key] = list(node.output)
        return self._known[key]

    def inline(self, model: onnx.ModelProto, inputs: Sequence[str]) -> list[str]:
        """Add a whole model. Its names and notes, which can hold file paths, are left behind."""
        if any(each.domain == "" and each.version != OPSET for each in model.opset_import):
            model = onnx.version_converter.convert_version(model, OPSET)
        graph = model.graph
        declared = {each.name: each.type for each in (*graph.value_info, *graph.output)}
        names = {
            each.name: self.constant(numpy_helper.to_array(each)) for each in graph.initializer
        }
        free = [each.name for each in graph.input if each.name not in names]
        names |= {"": "", **dict(zip(free, inputs, strict=True))}
        for node in graph.node:
            domain = "" if node.domain == "ai.onnx" else node.domain
            if domain not in OPSETS or any(a.HasField("g") for a in node.attribute):
                raise TypeError(f"{node.op_type} is not a plain, standard ONNX operator.")
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            if node.op_type == "Constant":
                (value,) = attributes.values()
                results = [self.constant(_constant_array(value))]
            else:
                operands = [names[name] for name in node.input]
                results = self.node(node.op_type, operands, attributes, len(node.output), domain)
            for old, new in zip(node.output, results, strict=True):
                names[old] = old and new
                if not self._types[new].tensor_type.elem_type:
                    # Some ai.onnx.ml operators have no inference. Their results are floats.
                    floats = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
                    self._types[new] = declared.get(old, floats)
        for output in graph.output:
            # Shapes computed inside the model are hidden from node-by-node inference.
            if output.type.tensor_type.HasField("shape"):
                self._types[names[output.name]] = output.type
        return [names[output.name] for output in graph.output]

    def model(self, outputs: Mapping[str, str]) -> onnx.ModelProto:
        """The graph that gives each value of `outputs` under its key."""
        needed = set(outputs.values())
        nodes = []
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        nodes.reverse()
        nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        for node in nodes:  # onnxruntime before 1.22 cannot fuse nodes that have no name.
            node.name = f"{node.op_type}:{node.output[0]}"
        resized = [node.output[0] for node in nodes if node.op_type == "Resize"]
        graph = helper.make_graph(
            nodes,
            "overtone",
            [self._describe(name, name) for name in self._inputs],
            [self._describe(name, value) for name, value in outputs.items()],
            [tensor for name, tensor in self._constants.items() if name in needed],
            # Inference forgets the batch's name at a Resize, and onnxruntime needs it to fuse.
            value_info=[self._describe(name, name) for name in resized],
        )
        return helper.make_model(
            graph,
            opset_imports=_imports({"", *(node.domain for node in nodes)}),
            ir_version=IR_VERSION,
            producer_name="overtone",
        )

    def _fresh_name(self, offset: int = 0) -> str:
        return f"overtone.{len(self._types) + offset}"

    def _infer(self, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
        types = {name: self._types[name] for name in node.input if name}
        # Only shapes, axes and scales matter to inference, and copying weights would be slow.
        small = {
            name: self._constants[name]
            for name in types
            if name in self._constants and np.prod(self.shape(name)) <= 16
        }
        schema = onnx.defs.get_schema(node.op_type, OPSETS[node.domain], node.domain)
        return onnx.shape_inference.infer_node_outputs(
            schema, node, types, small, None, _imports(OPSETS)
        )

    def _describe(self, name: str, value: str) -> onnx.ValueInfoProto:
        shape = ["batch" if length == BATCH else length for length in self.shape(value)]
        return helper.make_tensor_value_info(name, self._types[value].tensor_type.elem_type, shape)


def _imports(domains: Collection[str]) -> list[onnx.OperatorSetIdProto]:
    return [helper.make_opsetid(*each) for each in OPSETS.items() if each[0] in domains]


def _constant_array(value: Any) -> NDArray[Any]:
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    array = np.asarray(value)
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
