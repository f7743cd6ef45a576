"""The wool paper's one-dimensional Attention U-Net++, and its three ablations."""

import torch
from torch import Tensor, nn

from training.networks.dimensions import Shape, output_layer

TOP_FILTERS = 16


class AttentionGate(nn.Module):
    """Weights a level's features, position by position, by what the level below has found."""

    def __init__(self, skipped: int, below: int, inner: int) -> None:
        super().__init__()
        self.from_skipped = nn.Conv1d(skipped, inner, 1)
        self.from_below = nn.Conv1d(below, inner, 1, bias=False)
        self.weigh = nn.Sequential(nn.ReLU(), nn.Conv1d(inner, 1, 1), nn.Sigmoid())

    def forward(self, skipped: Tensor, below: Tensor) -> Tensor:
        weights: Tensor = self.weigh(self.from_skipped(skipped) + self.from_below(below))
        return skipped * weights


class DecoderNode(nn.Module):
    """Joins the earlier nodes of its level with the upsampled node below."""

    def __init__(self, filters: int, earlier: int, *, attention: bool) -> None:
        super().__init__()
        skipped, below = earlier * filters, 2 * filters
        self.upsample = nn.Upsample(scale_factor=2)
        self.gate = AttentionGate(skipped, below, filters // 2) if attention else None
        self.convolve = double_convolution(skipped + below, filters)

    def forward(self, earlier: list[Tensor], below: Tensor) -> Tensor:
        skipped, below = torch.cat(earlier, dim=1), self.upsample(below)
        if self.gate is not None:
            skipped = self.gate(skipped, below)
        joined: Tensor = self.convolve(torch.cat([skipped, below], dim=1))
        return joined


class AttentionUnet(nn.Module):
    """Without `nested` it is Attention U-Net, without `attention` U-Net++, without both U-Net."""

    def __init__(
        self, shape: Shape, *, levels: int = 5, nested: bool = True, attention: bool = True
    ) -> None:
        super().__init__()
        self.nested = nested
        filters = [TOP_FILTERS * 2**level for level in range(levels)]
        # Every pooling must halve the length exactly, for upsampling to restore it.
        self.pad = nn.ConstantPad1d((0, -shape.points % 2 ** (levels - 1)), 0.0)
        self.pool = nn.MaxPool1d(2)
        self.encoder = nn.ModuleList(map(double_convolution, [shape.channels, *filters], filters))
        self.decoder = nn.ModuleDict(
            {
                f"{level}_{depth}": DecoderNode(
                    filters[level], depth - level if nested else 1, attention=attention
                )
                for depth in range(1, levels)
                for level in range(depth)
                if nested or depth == levels - 1
            }
        )
        self.head = nn.Sequential(
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),
            nn.Linear(TOP_FILTERS, 64),
            nn.ReLU(),
            output_layer(64, shape),
        )

    def forward(self, spectra: Tensor) -> Tensor:
        nodes: list[list[Tensor]] = []
        for depth, encode in enumerate(self.encoder):
            nodes.append([encode(self.pool(nodes[-1][0]) if nodes else self.pad(spectra))])
            if self.nested or depth == len(self.encoder) - 1:
                for level in reversed(range(depth)):
                    decode = self.decoder[f"{level}_{depth}"]
                    nodes[level].append(decode(nodes[level], nodes[level + 1][-1]))
        outputs: Tensor = self.head(nodes[0][-1])
        return outputs


def double_convolution(inputs: int, filters: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(inputs, filters, 3, padding=1),
        nn.ReLU(),
        nn.BatchNorm1d(filters),
        nn.Conv1d(filters, filters, 3, padding=1),
        nn.ReLU(),
        nn.BatchNorm1d(filters),
    )
