"""An array that records what NumPy code does to it, as ONNX nodes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from app.models.manifest import COVARIATES_INPUT, SPECTRA_INPUT
from app.spectra.spectrum import Floats
from training.graph import translations
from training.graph.builder import BATCH, GraphBuilder

Pipeline = Callable[[Floats, Floats], Mapping[str, Floats]]  # spectra, covariates -> outputs


class Traced(NDArrayOperatorsMixin):
    """Stands in for an array. It has a shape, whose batch length reads -1, but no values.

    Constants that it meets take its dtype, which is float32 until `astype` says otherwise.
    """

    def __init__(self, builder: GraphBuilder, name: str) -> None:
        self.builder = builder
        self.name = name
        self.shape = builder.shape(name)
        self.dtype = builder.dtype(name)
        self.ndim = len(self.shape)

    def apply(self, op: str, *others: Any, **attributes: Any) -> "Traced":
        """Any ONNX operator, with this array as its first input. None skips an optional input."""
        return self.record(op, [self, *others], attributes)

    def record(self, op: str, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> "Traced":
        """As `apply`, for any order of inputs."""
        names = ["" if each is None else self.lift(each).name for each in inputs]
        return Traced(self.builder, self.builder.node(op, names, attributes)[0])

    def inline(self, model: onnx.ModelProto, *others: Any) -> list["Traced"]:
        """The outputs of a whole ONNX model, given this array and `others` as its inputs."""
        inputs = [self.lift(each).name for each in (self, *others)]
        return [Traced(self.builder, name) for name in self.builder.inline(model, inputs)]

    def lift(self, value: Any, dtype: DTypeLike | None = None) -> "Traced":
        """`value` as part of this graph. By default floats take this dtype, and integers int64."""
        if isinstance(value, Traced):
            return value if dtype is None else value.astype(dtype)
        array = np.asarray(value)
        if dtype is None:
            floats = self.dtype if self.dtype.kind == "f" else np.dtype(np.float32)
            dtype = {"f": floats, "b": array.dtype}.get(array.dtype.kind, np.dtype(np.int64))
        return Traced(self.builder, self.builder.constant(array.astype(dtype)))

    def astype(self, dtype: DTypeLike, copy: bool = True) -> "Traced":
        if np.dtype(dtype) == self.dtype:
            return self
        return self.apply("Cast", to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, *shape: Any) -> "Traced":
        lengths = [int(length) for length in np.ravel(shape)]
        if lengths.count(BATCH) > 1:
            lengths[0] = 0  # ONNX's way to keep a length as it is.
        return self.apply("Reshape", lengths)

    def transpose(self, *axes: Any) -> "Traced":
        return self.apply("Transpose", perm=np.ravel(axes).tolist() or None)

    def __getattr__(self, name: str) -> Callable[..., "Traced"]:
        """Methods such as `sum` and `clip` are their NumPy functions."""
        function = getattr(np, name, None)
        if function not in translations.FUNCTIONS:
            raise AttributeError(f"A traced array has no {name}.")
        return lambda *arguments, **options: translations.FUNCTIONS[function](
            self, *arguments, **options
        )

    def __getitem__(self, key: Any) -> "Traced":
        return translations.index(self, key if isinstance(key, tuple) else (key,))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or set(options) - {"out"}:
            return NotImplemented
        return translations.call_ufunc(self, ufunc, inputs)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in translations.FUNCTIONS:
            return NotImplemented
        return translations.FUNCTIONS[function](*arguments, **options)

    def _has_no_values(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("A traced array has no values or length: code cannot branch or loop on it.")

    __array__ = __bool__ = __len__ = __iter__ = _has_no_values


def trace(
    function: Pipeline, points: int, covariates: int = 0, precision: DTypeLike = np.float32
) -> onnx.ModelProto:
    """The graph of `function(spectra, covariates)`. It computes in `precision`; its inputs and
    floating-point outputs are float32.
    """
    builder = GraphBuilder()
    spectra = Traced(builder, builder.input(SPECTRA_INPUT, points))
    extra = (
        Traced(builder, builder.input(COVARIATES_INPUT, covariates))
        if covariates
        else spectra[:, :0]
    )
    outputs = {}
    for name, output in function(
        *(cast(Floats, x.astype(precision)) for x in (spectra, extra))
    ).items():
        if not isinstance(cast(object, output), Traced):
            raise TypeError(f"The output {name} does not depend on the inputs.")
        outputs[name] = spectra.lift(output, np.float32 if output.dtype.kind == "f" else None).name
    return builder.model(outputs)
