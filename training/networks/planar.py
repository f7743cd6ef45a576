"""Rewrites a one-dimensional network as a two-dimensional one of height 1.

onnxruntime keeps its fast, blocked memory layout for two-dimensional layers only.
"""

from copy import deepcopy

from torch import Tensor, nn

from training.networks.attention_unet import DecoderNode
from training.networks.unet_node import ServedNode


class Planar(nn.Module):
    """Gives what `network` gives. Its features are [n, channels, 1, points] inside."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = _lifted(deepcopy(network))
        self.eval()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.network(inputs.unsqueeze(2))
        return outputs


def _lifted(layer: nn.Module) -> nn.Module:
    match layer:
        case nn.Conv1d(kernel_size=(width,), stride=(stride,), padding=(int(padding),)):
            convolution = nn.Conv2d(
                layer.in_channels, layer.out_channels, (1, width), (1, stride), (0, padding)
            )
            convolution.weight = nn.Parameter(layer.weight.unsqueeze(2))
            convolution.bias = layer.bias
            return convolution
        case nn.BatchNorm1d():
            norm = nn.BatchNorm2d(layer.num_features, layer.eps)
            norm.load_state_dict(layer.state_dict())
            return norm
        case nn.MaxPool1d(kernel_size=int(window)):
            return nn.MaxPool2d((1, window), ceil_mode=layer.ceil_mode)
        case nn.AdaptiveAvgPool1d(output_size=int(points)):
            return nn.AdaptiveAvgPool2d((1, points))
        case DecoderNode():
            return ServedNode(layer, rest=_lifted(layer.convolve[1:]))
    for name, child in layer.named_children():
        setattr(layer, name, _lifted(child))
    return layer
