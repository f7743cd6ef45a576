from functools import partial

import numpy as np
import onnx
import pytest

from app.models.graph import Graph
from training.graph.operations import correlate, softmax, take_rows
from training.graph.tracing import trace

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(12, 4))


def in_place(x, c):
    total = x * 2
    total += c[:, :1]
    return total


EXPRESSIONS = {
    "arithmetic": lambda x, c: (2 - x) * x / (3 + x**2) + -x + 2**x,
    "constant on the left": lambda x, c: TABLE[:, 0] - x,
    "in place": in_place,
    "matrix": lambda x, c: x @ TABLE,
    "vector": lambda x, c: x @ TABLE[:, 0],
    "functions": lambda x, c: np.sqrt(np.abs(x)) + np.exp(x) + np.log10(x * x) + np.tanh(x),
    "bounds": lambda x, c: np.clip(x, -0.5, 0.5) + np.maximum(x, 0) + np.minimum(0.1, x),
    "choice": lambda x, c: np.where((x > 0) & ~(x >= 1) | (x < -1), x, 7),
    "counting": lambda x, c: (x > 0).sum(axis=1) / 2 + (x != 0).mean(axis=1),
    "masking": lambda x, c: (x <= 0) * x + (x > 0).astype(np.float32),
    "reductions": lambda x, c: x.sum(1) + np.mean(x, axis=-1) + x.max(axis=1) - np.min(x, 1),
    "spread": lambda x, c: x / x.std(axis=1, ddof=1, keepdims=True),
    "positions": lambda x, c: x.argmax(axis=1) + np.argmin(x, axis=1),
    "joining": lambda x, c: np.concatenate([x, c, x[:, :0]], axis=1),
    "stacking": lambda x, c: np.stack([x[:, 0], c[:, -1]], axis=1),
    "differences": lambda x, c: np.cumsum(np.diff(x, 2, axis=1), axis=1),
    "slices": lambda x, c: x[:, 1:-1:2] + x[..., ::-1][:, :5] + x[:, 9:4:-1],
    "picking": lambda x, c: x[:, [3, 1]] + x[:, np.arange(12) > 9],
    "new axes": lambda x, c: (x[:, None] * c[..., None]).transpose(0, 2, 1),
    "reshaping": lambda x, c: x.reshape(-1, 3, 4).max(axis=2).reshape(x.shape[0], -1),
    "double precision": lambda x, c: (x.astype(np.float64) + 1e9) - 1e9 + c[:, :1],
    "softmax": lambda x, c: softmax(x),
    "odd kernel": lambda x, c: correlate(x, TABLE[:3, 0]),
    "even kernel": lambda x, c: correlate(x, TABLE[0]),
    "double kernel": lambda x, c: correlate(x.astype(np.float64), TABLE[0]),
    "lookup": lambda x, c: take_rows(TABLE, x.argmin(axis=1)),
}


def run(model, *inputs):
    onnx.checker.check_model(model, full_check=True)
    return Graph(model.SerializeToString())(*inputs)["y"]


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_the_graph_gives_what_numpy_gives(name, batch):
    rng = np.random.default_rng(batch)
    x, c = rng.normal(size=(batch, 12)).astype("f4"), rng.normal(size=(batch, 2)).astype("f4")
    answer = run(trace(lambda x, c: {"y": EXPRESSIONS[name](x, c)}, 12, 2), x, c)
    expected = EXPRESSIONS[name](x, c)
    assert answer.shape == expected.shape
    np.testing.assert_allclose(answer, expected, atol=1e-5, rtol=1e-5)


def test_repeated_work_is_merged_and_unused_work_is_dropped():
    def function(x, c):
        np.exp(x @ TABLE[:, :2])
        return {"y": x @ TABLE + x @ TABLE.copy()}

    graph = trace(function, 12).graph
    assert [node.op_type for node in graph.node] == ["MatMul", "Add", "Identity"]
    assert len(graph.initializer) == 1
    assert [each.name for each in graph.input] == ["spectra"]


def test_an_inlined_model_runs_and_leaves_its_notes_behind():
    inner = trace(lambda x, c: {"y": np.tanh(x @ TABLE)}, 12)
    inner.graph.node[0].doc_string = "/home/someone/network.py"
    outer = trace(lambda x, c: {"y": (x * 2).inline(inner)[0] + 1}, 12)
    x = RNG.normal(size=(3, 12)).astype("f4")
    np.testing.assert_allclose(run(outer, x), np.tanh(2 * x @ TABLE) + 1, atol=1e-5)
    assert b"someone" not in outer.SerializeToString()


def test_a_model_of_scikit_learns_operators_can_be_inlined():
    make = partial(onnx.helper.make_node, domain="ai.onnx.ml")
    nodes = [
        make("Scaler", ["x"], ["scaled"], offset=[1.0], scale=[2.0]),
        make("LinearRegressor", ["scaled"], ["y"], coefficients=TABLE[:, 0], intercepts=[3.0]),
    ]
    x, y = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, width])
        for name, width in (("x", 12), ("y", 1))
    )
    opsets = [onnx.helper.make_opsetid("", 18), onnx.helper.make_opsetid("ai.onnx.ml", 1)]
    inner = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "", [x], [y]), opset_imports=opsets
    )
    outer = trace(lambda x, c: {"y": x.inline(inner)[0][:, 0]}, 12)
    x = RNG.normal(size=(3, 12)).astype("f4")
    np.testing.assert_allclose(run(outer, x), 2 * (x - 1) @ TABLE[:, 0] + 3, atol=1e-4)


@pytest.mark.parametrize(
    "misuse", [len, np.asarray, np.sort, np.sin, lambda x: x if x.max() > 0 else -x]
)
def test_code_that_cannot_be_traced_fails_instead_of_freezing_a_value(misuse):
    with pytest.raises(TypeError):
        trace(lambda x, c: {"y": misuse(x)}, 12)
