"""The tobacco paper's CNNR: two convolutions, no pooling, one dense layer, a sigmoid output."""

import math

from torch import Tensor, nn

from training.networks.dimensions import Shape, output_layer


class Damping(nn.Module):
    """Scales [n, features] down with the root of their number.

    Otherwise, at the paper's learning rate of 1, thousands of sigmoids that are all near 0.6
    drive the output into saturation within a few steps, and it never returns.
    """

    def forward(self, features: Tensor) -> Tensor:
        return features * (4 / math.sqrt(features.shape[1]))


def cnnr(shape: Shape, *, centred: bool = True) -> nn.Module:
    """`centred` shifts the hidden sigmoids to zero (tanh), and starts from torch's weights.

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
