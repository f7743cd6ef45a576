"""The input and output shape that every architecture is built for."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn


@dataclass(frozen=True)
class Shape:
    """A network maps [n, channels, points] to [n, outputs]: one value, or a logit a class.

    The first channel is the spectrum. Each covariate is one more, constant along the axis.
    """

    channels: int
    points: int
    outputs: int


Architecture = Callable[[Shape], nn.Module]


def output_layer(features: int, shape: Shape) -> nn.Linear:
    """Starts at the middle of the scaled range for any input, so a ReLU after it is alive."""
    layer = nn.Linear(features, shape.outputs)
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, 0.5)
    return layer
