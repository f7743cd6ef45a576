"""The starch paper's light CNN, which reads a few selected bands."""

from math import ceil

from torch import nn

from training.networks.dimensions import Shape, output_layer


def band_cnn(shape: Shape) -> nn.Module:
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
