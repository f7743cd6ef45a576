"""The tensors that a network learns from, and how a batch of them is varied."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Examples:
    """`inputs` is [n, channels, points]. `goals` is [n, outputs]: values or class shares."""

    inputs: Tensor
    goals: Tensor

    def __len__(self) -> int:
        return len(self.inputs)

    def to(self, device: torch.device) -> "Examples":
        return Examples(self.inputs.to(device), self.goals.to(device))

    def take(self, rows: Tensor) -> "Examples":
        return Examples(self.inputs[rows], self.goals[rows])

    def augmented(self, rows: Tensor, *, mixing: float, noise: float) -> "Examples":
        """These rows, each blended with a random other, plus white noise on the spectrum.

        By Beer's law a blend of spectra is the spectrum of the blend, so goals blend alike.
        """
        batch, device = self.take(rows), self.inputs.device
        inputs, goals = batch.inputs, batch.goals
        if mixing:
            others = self.take(torch.randint(len(self), rows.shape, device=device))
            shares = mixing * torch.rand(len(rows), 1, device=device).square()
            inputs = inputs.lerp(others.inputs, shares[:, None])
            goals = goals.lerp(others.goals, shares)
        if noise:
            inputs[:, 0] += noise * torch.randn_like(inputs[:, 0])
        return Examples(inputs, goals)
