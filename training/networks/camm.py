"""The channel attention mechanism module (CAMM), which learns how much each band matters.

It weights the bands so that a decoder can rebuild the spectrum from as few as possible.
"""

from functools import partial

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.networks.loop import Examples, outputs_of, train_network
from training.networks.network_options import TrainingOptions
from training.preprocessing import snv
from training.recipe import Run

# Without noise the decoder could scale any small weight back up, and sparsity would cost nothing.
DECODER_NOISE = 0.1


class CammOptions(TrainingOptions):
    max_steps: int | None = Field(default=800, ge=1)
    settling: float = Field(default=0.0, ge=0, lt=1)
    mixing: float = Field(default=0.0, ge=0, le=0.5)
    noise: float = Field(default=0.0, ge=0)
    # The paper's λ, the price of the weights' L1 norm.
    sparsity: float = Field(default=0.1, ge=0)


class Camm(nn.Module):
    """[n, 1, bands] -> [n, 2, bands]: the weights, and the spectrum rebuilt from weighted bands."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.Linear(bands, 64),
            nn.ReLU(),
            nn.Linear(64, 128),
            nn.ReLU(),
            nn.Linear(128, bands),
            nn.Sigmoid(),
        )
        self.decoder = nn.Sequential(nn.Linear(bands, 64), nn.ReLU(), nn.Linear(64, bands))

    def forward(self, spectra: Tensor) -> Tensor:
        weights = self.attention(spectra)
        weighted = weights * spectra
        if self.training:
            weighted = weighted + DECODER_NOISE * torch.randn_like(weighted)
        return torch.cat([weights, self.decoder(weighted)], dim=1)


def camm_weights(data: Dataset, options: CammOptions, run: Run) -> Floats:
    """Each band's mean weight over the scans, in 0-1."""
    corrected = snv(data.spectra)
    centred = corrected - corrected.mean(axis=0)
    # One scale for all bands: scaled one by one, a band of pure noise would look important.
    spectra = torch.tensor(centred / (centred.std() or 1.0), dtype=torch.float32)
    examples = Examples(spectra[:, None], spectra)

    def loss(outputs: Tensor, goals: Tensor) -> Tensor:
        weights, rebuilt = outputs.unbind(dim=1)
        return ((rebuilt - goals).square() / 2 + options.sparsity * weights).sum(dim=1).mean()

    camm = train_network(partial(Camm, spectra.shape[1]), loss, examples, options, run).network
    return outputs_of(camm, examples.inputs)[:, 0].mean(dim=0).numpy()


def camm_ranking(data: Dataset, run: Run, options: CammOptions | None = None) -> Indices:
    """Every point of the axis, the highest mean weight first."""
    return np.argsort(-camm_weights(data, options or CammOptions(), run), kind="stable")
