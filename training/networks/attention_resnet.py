"""The indigo paper's variable-temperature attention residual network."""

from math import ceil

from torch import Tensor, nn

from training.networks.dimensions import Shape, output_layer

CHANNELS = 12
NARROW = 6
POOLED_POINTS = 32


class Bottleneck(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *_convolution(CHANNELS, NARROW, 1),
            *_convolution(NARROW, NARROW, 3),
            *_convolution(NARROW, CHANNELS, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.residual(features)
        return features + residual


class SqueezeExcitation(nn.Module):
    """scSE: the features weighted by channel, plus the features weighted by position."""

    def __init__(self) -> None:
        super().__init__()
        self.by_channel = nn.Sequential(
            nn.AdaptiveAvgPool1d(1),
            nn.Conv1d(CHANNELS, NARROW, 1),
            nn.ReLU(),
            nn.Conv1d(NARROW, CHANNELS, 1),
            nn.Sigmoid(),
        )
        self.by_position = nn.Sequential(nn.Conv1d(CHANNELS, 1, 1), nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        weights: Tensor = self.by_channel(features) + self.by_position(features)
        return features * weights


def vtarnet(shape: Shape, *, attention: bool = True) -> nn.Module:
    """Without `attention` it is the paper's ablation, VTRNet."""
    layers: list[nn.Module] = [nn.Conv1d(shape.channels, CHANNELS, 3, padding=1)]
    for _ in range(2):
        layers += [
            Bottleneck(),
            SqueezeExcitation() if attention else nn.Identity(),
            nn.MaxPool1d(2, ceil_mode=True),
            nn.Dropout(0.2),
        ]
    # ONNX has no adaptive max pool; on a known length, a fixed window does its job.
    points = ceil(shape.points / 4)
    window = ceil(points / POOLED_POINTS)
    return nn.Sequential(
        *layers,
        nn.MaxPool1d(window, ceil_mode=True),
        nn.Flatten(),
        nn.Linear(CHANNELS * ceil(points / window), 64),
        output_layer(64, shape),
        nn.ReLU() if shape.outputs == 1 else nn.Identity(),
    )


def _convolution(inputs: int, outputs: int, width: int) -> list[nn.Module]:
    return [
        nn.Conv1d(inputs, outputs, width, padding=width // 2, bias=False),
        nn.BatchNorm1d(outputs),
        nn.ReLU(),
    ]
