"""A trained U-Net decoder node, rearranged to give the same answer sooner in onnxruntime.

Two things are changed. Whatever is computed from the level below is computed before upsampling,
on half the points. And every tensor has a multiple of 16 channels, so that none has to leave the
runtime's blocked layout and come back.
"""

import torch
from torch import Tensor, nn

from training.networks.attention_unet import AttentionGate, DecoderNode

BLOCK = 16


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
