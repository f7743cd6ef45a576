"""What each NumPy function and each kind of index is in ONNX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from training.graph.tracing import Traced

Axes = int | tuple[int, ...] | None

# These turn whole numbers into floats, as NumPy's do.
FLOAT_UFUNCS: dict[np.ufunc, str] = {
    np.divide: "Div", np.power: "Pow", np.sqrt: "Sqrt", np.exp: "Exp", np.log: "Log",
    np.tanh: "Tanh", np.floor: "Floor", np.isnan: "IsNaN",
}  # fmt: skip
UFUNCS: dict[np.ufunc, str] = {
    **FLOAT_UFUNCS,
    np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.matmul: "MatMul",
    np.negative: "Neg", np.absolute: "Abs", np.sign: "Sign", np.maximum: "Max", np.minimum: "Min",
    np.less: "Less", np.less_equal: "LessOrEqual", np.equal: "Equal",
    np.greater: "Greater", np.greater_equal: "GreaterOrEqual",
    np.bitwise_and: "And", np.bitwise_or: "Or", np.invert: "Not",
    np.logical_and: "And", np.logical_or: "Or", np.logical_not: "Not",
}  # fmt: skip
COMPOSED_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.square: lambda x: x * x,
    np.not_equal: lambda a, b: ~(a == b),
    np.log10: lambda x: np.log(x) / np.log(10),
    np.log1p: lambda x: np.log(1 + x),
    np.expm1: lambda x: np.exp(x) - 1,
}


def call_ufunc(traced: Traced, ufunc: np.ufunc, inputs: Sequence[Any]) -> Any:
    if ufunc in COMPOSED_UFUNCS:
        return COMPOSED_UFUNCS[ufunc](*inputs)
    if ufunc not in UFUNCS:
        return NotImplemented
    if UFUNCS[ufunc] not in ("And", "Or", "Not"):
        inputs = _promote(traced, inputs, floats=ufunc in FLOAT_UFUNCS)
    return traced.record(UFUNCS[ufunc], inputs, {})


def index(x: Traced, key: tuple[Any, ...]) -> Traced:
    """Slices, None, an ellipsis, integers, and one list of positions or one mask."""
    if sum(np.ndim(part) > 0 for part in key) > 1:
        raise TypeError("A traced array takes one list of indices at a time.")
    axis = 0
    for place, part in enumerate(key):
        if part is Ellipsis:
            axis = x.ndim - sum(later is not None for later in key[place + 1 :])
        elif part is None:
            x = x.apply("Unsqueeze", [axis])
            axis += 1
        elif isinstance(part, slice):
            x = _slice(x, part, axis)
            axis += 1
        else:
            is_mask = isinstance(part, np.ndarray) and part.dtype.kind == "b"
            x = x.apply("Gather", np.flatnonzero(part) if is_mask else part, axis=axis)
            axis += np.ndim(part)
    return x


def _slice(x: Traced, part: slice, axis: int) -> Traced:
    if part == slice(None):
        return x
    step, far = part.step or 1, 2**62
    first, last = (0, far) if step > 0 else (far, -far)
    start = first if part.start is None else part.start
    return x.apply("Slice", [start], [last if part.stop is None else part.stop], [axis], [step])


def _traced_among(values: Sequence[Any]) -> list[Traced]:
    return [value for value in values if hasattr(value, "builder")]


def _promote(traced: Traced, values: Sequence[Any], *, floats: bool = False) -> list[Traced]:
    """One dtype for all: the widest traced float, else float32 if any is a float, else int64."""
    wide = [each.dtype for each in _traced_among(values) if each.dtype.kind == "f"]
    dtypes = (each.dtype if hasattr(each, "dtype") else np.asarray(each).dtype for each in values)
    floats = floats or any(dtype.kind == "f" for dtype in dtypes)
    dtype = np.result_type(*wide) if wide else np.float32 if floats else np.int64
    return [traced.lift(value, dtype) for value in values]


def _reduce(op: str, x: Traced, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    (x,) = _promote(x, [x], floats=op == "ReduceMean")
    axes = None if axis is None else np.ravel(axis) % x.ndim
    return x.apply(op, axes, keepdims=int(keepdims))


def _position(op: str, x: Traced, axis: int, *, keepdims: bool = False) -> Traced:
    return x.apply(op, axis=axis, keepdims=int(keepdims))


def _variance(x: Traced, axis: int, *, ddof: int = 0, keepdims: bool = False) -> Any:
    centred = x - x.mean(axis, keepdims=True)
    return (centred * centred).sum(axis, keepdims=keepdims) / (x.shape[axis] - ddof)


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Traced:
    traced = _traced_among(arrays)[0]
    parts = _promote(traced, [each for each in arrays if each.shape[axis]] or arrays[:1])
    return parts[0] if len(parts) == 1 else traced.record("Concat", parts, {"axis": axis})


def _stack(arrays: Sequence[Any], axis: int = 0) -> Traced:
    return _concatenate([np.expand_dims(each, axis) for each in arrays], axis)


def _diff(x: Traced, n: int = 1, axis: int = -1) -> Traced:
    for _ in range(n):
        x = _slice(x, slice(1, None), axis) - _slice(x, slice(-1), axis)
    return x


def _where(condition: Any, chosen: Any, other: Any) -> Traced:
    traced = _traced_among([condition, chosen, other])[0]
    inputs = [traced.lift(condition, np.bool_), *_promote(traced, [chosen, other])]
    return traced.record("Where", inputs, {})


def _clip(x: Any, low: Any = None, high: Any = None) -> Any:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.sum: partial(_reduce, "ReduceSum"),
    np.mean: partial(_reduce, "ReduceMean"),
    np.max: partial(_reduce, "ReduceMax"),
    np.min: partial(_reduce, "ReduceMin"),
    np.argmax: partial(_position, "ArgMax"),
    np.argmin: partial(_position, "ArgMin"),
    np.var: _variance,
    np.std: lambda x, *arguments, **options: np.sqrt(_variance(x, *arguments, **options)),
    np.cumsum: lambda x, axis: x.apply("CumSum", axis),
    np.concatenate: _concatenate,
    np.hstack: partial(_concatenate, axis=1),
    np.stack: _stack,
    np.diff: _diff,
    np.where: _where,
    np.clip: _clip,
    np.expand_dims: lambda x, axis: x.apply("Unsqueeze", [axis]),
    np.take_along_axis: lambda x, indices, axis: x.apply("GatherElements", indices, axis=axis),
    np.reshape: lambda x, shape: x.reshape(shape),
    np.ndim: lambda x: x.ndim,
    np.shape: lambda x: x.shape,
}
