"""The channel attention mechanism module (CAMM), which learns how much each band matters."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.networks.examples import Examples
from training.networks.loop import outputs_of, train_network
from training.networks.options import TrainingOptions
from training.preprocessing import snv
from training.recipe import Run
from training.selection.scoring import responses


class CammOptions(TrainingOptions):
    max_steps: int | None = Field(default=400, ge=1)
    learning_rate: float = Field(default=3e-3, gt=0)
    settling: float = Field(default=0.0, ge=0, lt=1)
    mixing: float = Field(default=0.0, ge=0, le=0.5)
    noise: float = Field(default=0.0, ge=0)
    # The paper's λ, which prices the sum of the weights.
    sparsity: float = Field(default=0.01, ge=0)
    # How much the decoder is also asked for the target. The paper asks for the spectrum alone.
    guidance: float = Field(default=1.0, ge=0)


class Camm(nn.Module):
    """[n, 1, bands] -> the bands' weights, then what is decoded from the weighted bands."""

    def __init__(self, bands: int, decoded: int) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.Flatten(),
            nn.Linear(bands, 64),
            nn.ReLU(),
            nn.Linear(64, 128),
            nn.ReLU(),
            nn.Linear(128, bands),
            nn.Sigmoid(),
        )
        self.decoder = nn.Sequential(nn.Linear(bands, 64), nn.ReLU(), nn.Linear(64, decoded))

    def forward(self, spectra: Tensor) -> Tensor:
        weights = self.attention(spectra)
        weighted = weights * spectra[:, 0]
        if self.training:
            # Without noise the decoder could scale any small weight back up, at no cost.
            weighted = weighted + 0.1 * torch.randn_like(weighted)
        return torch.cat([weights, self.decoder(weighted)], dim=1)


def camm_weights(data: Dataset, options: CammOptions, run: Run) -> Floats:
    """Each band's mean weight over the scans, in 0-1."""
    spectra = _unit_variance(snv(data.spectra))
    bands = spectra.shape[1]
    wanted = _unit_variance(responses(data.target))
    wanted = wanted * np.sqrt(options.guidance * bands / wanted.shape[1])
    examples = Examples(
        torch.tensor(spectra[:, None], dtype=torch.float32),
        torch.tensor(np.hstack([spectra, wanted]), dtype=torch.float32),
    )

    def loss(outputs: Tensor, goals: Tensor) -> Tensor:
        weights, decoded = outputs[:, :bands], outputs[:, bands:]
        return ((decoded - goals).square().sum() / 2 + options.sparsity * weights.sum()) / len(
            goals
        )

    decoded = examples.goals.shape[1]
    trained = train_network(lambda: Camm(bands, decoded), loss, examples, options, run)
    weights: Floats = outputs_of(trained.network, examples.inputs)[:, :bands].mean(dim=0).numpy()
    return weights


def camm_ranking(data: Dataset, run: Run, options: CammOptions | None = None) -> Indices:
    """Every point of the axis, the highest mean weight first."""
    return np.argsort(-camm_weights(data, options or CammOptions(), run), kind="stable")


def _unit_variance(values: Floats) -> Floats:
    """One scale for all columns: scaled one by one, a band of pure noise would look important."""
    centred: Floats = values - values.mean(axis=0)
    return centred / (centred.std() or 1.0)
