"""The guzheng paper's CNN, whose second layer has kernels of two widths side by side."""

from math import ceil

import torch
from torch import Tensor, nn

from training.networks.dimensions import Shape, output_layer

FILTERS = 16


class SideBySide(nn.Module):
    def __init__(self, channels: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv1d(channels, channels, width, padding=width // 2) for width in widths
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self.branches], dim=1)


def multi_kernel_cnn(shape: Shape) -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(shape.channels, FILTERS, 9, padding=4),
        nn.BatchNorm1d(FILTERS),
        nn.ReLU(),
        SideBySide(FILTERS, widths=(7, 5)),
        nn.ReLU(),
        nn.MaxPool1d(2, ceil_mode=True),
        nn.Dropout(0.1),
        nn.Flatten(),
        nn.Linear(2 * FILTERS * ceil(shape.points / 2), 256),
        nn.ReLU(),
        output_layer(256, shape),
    )
