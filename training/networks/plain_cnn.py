"""A plain CNN of four convolutions, as a baseline for the others."""

from itertools import pairwise
from math import ceil

from torch import nn

from training.networks.dimensions import Shape, output_layer

FILTERS = (16, 16, 32, 32)


def plain_cnn(shape: Shape) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((shape.channels, *FILTERS)):
        layers += [
            nn.Conv1d(inputs, outputs, 5, padding=2),
            nn.ReLU(),
            nn.MaxPool1d(2, ceil_mode=True),
        ]
    features = FILTERS[-1] * ceil(shape.points / 2 ** len(FILTERS))
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(features, 64), nn.ReLU(), output_layer(64, shape)
    )
