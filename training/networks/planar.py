"""Rewrites a trained network to give the same answer sooner in onnxruntime.

The runtime keeps its fast, blocked memory layout for two-dimensional layers only, so each layer
becomes one of height 1. A U-Net's decoder also convolves the level below before upsampling it, on
half the points, and pads every tensor to a multiple of 16 channels to stay in that layout.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn

from training.networks.nested_unet import AttentionGate, DecoderNode

BLOCK = 16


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


class ServedGate(nn.Module):
    def __init__(self, gate: AttentionGate) -> None:
        super().__init__()
        to_inner, inner_bias = gate.from_skipped.parameters()
        to_weight, weight_bias = gate.weigh.parameters()
        channels = to_inner.shape[1]
        self.from_skipped = _convolution(_whole_blocks(to_inner), _whole_blocks(inner_bias))
        self.from_below = _convolution(_whole_blocks(gate.from_below.weight))
        # The one weight of a position is computed for each channel, instead of being broadcast.
        copies = _whole_blocks(to_weight[0]).expand(channels, -1, -1)
        self.weigh = _convolution(copies, weight_bias.expand(channels))

    def forward(self, skipped: Tensor, below: Tensor) -> Tensor:
        inner = self.from_skipped(skipped) + _upsampled(self.from_below(below))
        return skipped * torch.sigmoid(self.weigh(torch.relu(inner)))


class ServedNode(nn.Module):
    """Convolving the upsampled b with (w0, w1, w2) needs only two products at b's own length.

    With centre[i] = w1 b[i] and sides[i] = w0 b[i-1] + w2 b[i], point j of the result is
    centre[j // 2] + sides[(j + 1) // 2].
    """

    def __init__(self, node: DecoderNode, rest: nn.Module) -> None:
        """`rest` is what follows the node's first convolution."""
        super().__init__()
        weight, bias = node.convolve[0].parameters()
        filters = len(weight)
        of_skipped, of_below = weight[:, : -2 * filters], weight[:, -2 * filters :]
        self.gate = None if node.gate is None else ServedGate(node.gate)
        self.from_skipped = _convolution(of_skipped, bias, padding=1)
        self.centre = _convolution(of_below[:, :, 1:2])
        self.sides = _convolution(of_below[:, :, ::2], padding=1)
        # It drops the first and last point, as a slice would, but within the blocked layout.
        self.trim = _convolution(torch.tensor([0.0, 1, 0]).expand(filters, 1, 3), groups=filters)
        self.rest = rest

    def forward(self, earlier: list[Tensor], below: Tensor) -> Tensor:
        skipped = torch.cat(earlier, dim=1)
        if self.gate is not None:
            skipped = self.gate(skipped, below)
        from_below = self.trim(_upsampled(self.sides(below))) + _upsampled(self.centre(below))
        joined: Tensor = self.rest(self.from_skipped(skipped) + from_below)
        return joined


def _upsampled(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=(1, 2))


def _whole_blocks(weight: Tensor) -> Tensor:
    return torch.cat([weight, weight.new_zeros(-len(weight) % BLOCK, *weight.shape[1:])])


def _convolution(
    weight: Tensor, bias: Tensor | None = None, *, padding: int = 0, groups: int = 1
) -> nn.Conv2d:
    """A convolution of height 1 from `weight` [outputs, inputs a group, width]."""
    outputs, inputs, width = weight.shape
    layer = nn.Conv2d(inputs * groups, outputs, (1, width), padding=(0, padding), groups=groups)
    layer.weight = nn.Parameter(weight.unsqueeze(2).contiguous())
    layer.bias = None if bias is None else nn.Parameter(bias.contiguous())
    return layer
