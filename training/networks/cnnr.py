"""The tobacco paper's CNNR: two convolutions, no pooling, one dense layer, a sigmoid output."""

from torch import nn

from training.networks.shape import Shape, output_layer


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
        output_layer(40 * (shape.points + 2 * padding - lost), shape),
        nn.Sigmoid() if shape.outputs == 1 else nn.Identity(),
    )
