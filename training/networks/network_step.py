"""A torch network as a step of a predictor: it runs on NumPy arrays, and exports when traced."""

import logging
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import onnx
import torch
from torch import nn

from app.spectra.spectrum import Floats
from training.graph.builder import OPSET
from training.graph.tracing import Traced
from training.networks.dimensions import Shape
from training.networks.loop import outputs_of
from training.networks.planar import Planar


@dataclass(frozen=True)
class Network:
    """[n, channels, points] -> [n, outputs], computed in float32."""

    module: nn.Module
    shape: Shape

    def __call__(self, inputs: Floats) -> Floats:
        if isinstance(inputs, Traced):
            (traced,) = inputs.astype("float32").inline(self._exported)
            return cast(Floats, traced)
        outputs = outputs_of(self.module, torch.tensor(inputs, dtype=torch.float32))
        return outputs.double().numpy()

    @cached_property
    def _exported(self) -> onnx.ModelProto:
        return torch_export(Planar(self.module), self.shape)


def torch_export(module: nn.Module, shape: Shape) -> onnx.ModelProto:
    """The module's own export, for any batch size. It holds source paths until it is inlined."""
    # With one row, the exporter would take the batch size for a constant.
    example = torch.zeros(2, shape.channels, shape.points)
    # It logs each torchvision operator that is not installed, and warns of its own internals.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            module.eval(),
            (example,),
            dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return program.model_proto
