"""Fits a network to a dataset: scales what goes in, and reads what comes out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import validation_split
from training.graph.operations import softmax
from training.networks.dimensions import Architecture, Shape
from training.networks.gls_weighting import GlsWeighting
from training.networks.loop import Examples, train_network
from training.networks.network_options import NetworkOptions
from training.networks.network_step import Network
from training.preprocessing import Standardise, Step
from training.recipe import Fit, Run, classifies

# A schedule that is shortened to this share of its steps does nearly as well.
ENOUGH_STEPS = 0.8


@dataclass(frozen=True)
class Inputs:
    """Raw spectra and covariates -> a network's input [n, channels, points]. Traceable."""

    features: Step
    points: int
    scale_covariates: Step | None

    def __call__(self, spectra: Floats, covariates: Floats) -> Floats:
        channel = self.features(spectra)[:, None]
        if self.scale_covariates is None:
            return channel
        constant = self.scale_covariates(covariates)[:, :, None] * np.ones(self.points)
        return np.concatenate([channel, constant], axis=1)


@dataclass(frozen=True)
class NetworkPredictor:
    """A single output is a scaled value, which reads `zero` at 0. Several are classes' logits."""

    inputs: Inputs
    network: Network
    zero: float
    span: float

    def __call__(self, spectra: Floats, covariates: Floats) -> Floats:
        outputs = self.network(self.inputs(spectra, covariates))
        if self.network.shape.outputs > 1:
            return softmax(outputs)
        return outputs.reshape(-1) * self.span + self.zero


def fit_network(
    data: Dataset, pretreat: Step, architecture: Architecture, options: NetworkOptions, run: Run
) -> Fit:
    """Train `architecture` on pretreated spectra. The fit has no `held_out` yet."""
    inputs = _fit_inputs(data, pretreat, options, run.seed)
    classes, values = classifies(data.target), data.target.values
    span = 1.0 if classes else float(np.ptp(values) or 1.0) / (1 - 2 * options.margin)
    zero = 0.0 if classes else values.min() - options.margin * span
    examples = Examples(
        torch.tensor(inputs(data.spectra, data.covariates), dtype=torch.float32),
        torch.tensor((data.target.responses - zero) / span, dtype=torch.float32),
    )
    shape = Shape(examples.inputs.shape[1], inputs.points, outputs=examples.goals.shape[1])

    validation = None
    if options.early_stopping:
        fitted, held = validation_split(data, options.early_stopping, run.seed)
        if len(held):
            examples, validation = _rows(examples, fitted), _rows(examples, held)
    attempts = (
        train_network(
            partial(architecture, shape),
            functional.cross_entropy if classes else functional.mse_loss,
            examples,
            options,
            replace(run.part(attempt, options.runs), seed=run.seed + attempt),
            validation,
        )
        for attempt in range(options.runs)
    )
    trained = min(attempts, key=lambda attempt: attempt.loss)
    predict = NetworkPredictor(inputs, Network(trained.network, shape), zero, span)
    weights = sum(parameter.numel() for parameter in trained.network.parameters())
    notes = []
    if trained.steps_taken < ENOUGH_STEPS:
        notes.append(
            f"The time budget was too short for the network, which took {trained.steps_taken:.1%} "
            "of its training steps and may be far less accurate than it can be."
        )
    return Fit(predict, f"{weights:,} weights", curves=trained.curves, notes=notes)


def without(data: Dataset, rows: Iterable[int]) -> Dataset:
    return data.take(np.setdiff1d(np.arange(len(data)), list(rows)))


def _fit_inputs(data: Dataset, pretreat: Step, options: NetworkOptions, seed: int) -> Inputs:
    pretreated = replace(data, spectra=pretreat(data.spectra))
    scale: Step = (
        GlsWeighting.fit(pretreated, seed)
        if options.declutter
        else Standardise.fit(pretreated.spectra)
    )
    return Inputs(
        features=lambda spectra: scale(pretreat(spectra)),
        points=pretreated.spectra.shape[1],
        scale_covariates=Standardise.fit(data.covariates) if data.covariate_names else None,
    )


def _rows(examples: Examples, rows: Indices) -> Examples:
    return examples.take(torch.from_numpy(rows))
