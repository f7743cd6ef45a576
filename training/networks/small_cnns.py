"""The four small CNNs: the tobacco, starch and guzheng papers', and a plain one as a baseline."""

from itertools import pairwise
from math import ceil, sqrt

import torch
from torch import Tensor, nn

from training.networks.dimensions import Shape, output_layer

PLAIN_FILTERS = (16, 16, 32, 32)
MULTI_KERNEL_FILTERS = 16


class Damping(nn.Module):
    """Scales [n, features] down with the root of their number.

    Otherwise, at the paper's learning rate of 1, thousands of sigmoids that are all near 0.6
    drive the output into saturation within a few steps, and it never returns.
    """

    def forward(self, features: Tensor) -> Tensor:
        return features * (4 / sqrt(features.shape[1]))


def cnnr(shape: Shape, *, centred: bool = True) -> nn.Module:
    """The tobacco paper's CNNR: two convolutions, no pooling, a dense layer, a sigmoid output.

    `centred` shifts the hidden sigmoids to zero (tanh), and starts from torch's weights.
    The next layer can undo that shift, so the model is the same, but it learns far sooner.
    """
    lost = (10 - 1) + (6 - 1)
    # The convolutions are unpadded, but a very short spectrum is padded up to their reach.
    padding = max(0, (lost + 2 - shape.points) // 2)
    first, second = nn.Conv1d(shape.channels, 20, 10, padding=padding), nn.Conv1d(20, 40, 6)
    if not centred:
        for convolution in (first, second):
            weights, biases = convolution.parameters()
            nn.init.uniform_(weights, -0.1, 0.1)
            nn.init.uniform_(biases, 0, 1)
    activation = nn.Tanh if centred else nn.Sigmoid
    return nn.Sequential(
        first,
        activation(),
        second,
        activation(),
        nn.Flatten(),
        nn.Identity() if centred else Damping(),
        output_layer(40 * (shape.points + 2 * padding - lost), shape),
        nn.Sigmoid() if shape.outputs == 1 else nn.Identity(),
    )


def band_cnn(shape: Shape) -> nn.Module:
    """The starch paper's light CNN, which reads a few selected bands."""
    return nn.Sequential(
        nn.Conv1d(shape.channels, 16, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv1d(16, 32, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * ceil(shape.points / 4), 128),
        nn.ReLU(),
        nn.Linear(128, 64),
        nn.ReLU(),
        output_layer(64, shape),
    )


class SideBySide(nn.Module):
    def __init__(self, channels: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv1d(channels, channels, width, padding=width // 2) for width in widths
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self.branches], dim=1)


def multi_kernel_cnn(shape: Shape) -> nn.Module:
    """The guzheng paper's CNN, whose second layer has kernels of two widths side by side."""
    return nn.Sequential(
        nn.Conv1d(shape.channels, MULTI_KERNEL_FILTERS, 9, padding=4),
        nn.BatchNorm1d(MULTI_KERNEL_FILTERS),
        nn.ReLU(),
        SideBySide(MULTI_KERNEL_FILTERS, widths=(7, 5)),
        nn.ReLU(),
        nn.MaxPool1d(2, ceil_mode=True),
        nn.Dropout(0.1),
        nn.Flatten(),
        nn.Linear(2 * MULTI_KERNEL_FILTERS * ceil(shape.points / 2), 256),
        nn.ReLU(),
        output_layer(256, shape),
    )


def plain_cnn(shape: Shape) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((shape.channels, *PLAIN_FILTERS)):
        layers += [
            nn.Conv1d(inputs, outputs, 5, padding=2),
            nn.ReLU(),
            nn.MaxPool1d(2, ceil_mode=True),
        ]
    features = PLAIN_FILTERS[-1] * ceil(shape.points / 2 ** len(PLAIN_FILTERS))
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(features, 64), nn.ReLU(), output_layer(64, shape)
    )
