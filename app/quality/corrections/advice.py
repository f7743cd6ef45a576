"""Recommends how to recover from a drift, by cross-validating each way on the same lab values."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from app.prediction.correction import LeftOutSample
from app.prediction.site import Site
from app.quality.corrections.decisions import correction_in_force
from app.quality.corrections.deriving import LabChoice, lab_window, latest_evidence
from app.quality.corrections.slope_bias import (
    GAIN,
    MIN_SAMPLES_FOR_SLOPE,
    LabPairs,
    cross_validate,
    fit_adjustment,
    is_gain,
)
from app.quality.corrections.transfer import guessing_error, rms
from app.spectra.spectrum import Floats

# From the least work to the most.
Remedy = Literal["nothing", "bias", "slope_and_bias", "extend"]

# A line that leaves this many times the model's validated error has not mended the drift.
NOT_MENDED = 1.5
# Extending is a new version to validate, so it has to gain more than a correction does.
EXTENDING_GAIN = 0.85
MAX_FOLDS = 20
MAX_SAMPLES = 200
RIDGES = np.logspace(-4, 1, 11)

EXTEND_IS_ESTIMATED = (
    "The figure for extending is an estimate: a regression of the errors on these samples' "
    "spectra, cross-validated. The calibration itself was not refitted; training with --extend "
    "does that, and reports the true figure."
)
WHY: dict[Remedy, str] = {
    "nothing": "No correction cross-validates clearly better than the instrument reads now.",
    "bias": "A bias cross-validates clearly better than the instrument reads now.",
    "slope_and_bias": "A slope and bias cross-validates better than a bias alone, or nothing.",
    "extend": "A slope and bias would leave an error that only a wider calibration can remove.",
}


@dataclass(frozen=True)
class TargetAdvice:
    """`rmsep` is by remedy, and null where there are too few samples to tell.

    `meanwhile` is the best that can be done without a new version.
    """

    samples: int
    validated_error: float | None
    rmsep: dict[Remedy, float | None]
    recommended: Remedy
    meanwhile: Remedy


@dataclass(frozen=True)
class Advice:
    """`recommended` is the most that any target calls for. Nothing is changed."""

    task: str
    version: str
    instrument_id: str
    recommended: Remedy
    why: str
    targets: dict[str, TargetAdvice]
    left_out: list[LeftOutSample]
    notes: list[str]


def advise(site: Site, task: str, choice: LabChoice) -> Advice:
    model = site.model(task)
    with site.database.read() as connection:
        instrument_id, window = lab_window(connection, task, choice)
        in_force = correction_in_force(connection, model, instrument_id).rule
    evidence = latest_evidence(site, model, choice, window, in_force)
    targets = {
        pairs.target.name: advise_on(pairs, rejected_now=evidence.rejected_now)
        for pairs in evidence.pairs
    }
    recommended = max((each.recommended for each in targets.values()), key=get_args(Remedy).index)
    notes = [EXTEND_IS_ESTIMATED]
    if any(set(pairs.value_ids) & set(in_force.lab_values) for pairs in evidence.pairs):
        notes.append("The correction in force was fitted to some of these lab values.")
    notes += [
        f"A slope for {name} cross-validates better than a bias, but these lab values are too few "
        "or too close together to trust it beyond their range."
        for name, each in targets.items()
        if each.meanwhile == "bias"
        and (each.rmsep["slope_and_bias"] or np.inf) < GAIN * (each.rmsep["bias"] or 0)
    ]
    return Advice(
        *(task, model.identity.version, instrument_id, recommended, WHY[recommended]),
        *(targets, evidence.left_out, notes),
    )


def advise_on(pairs: LabPairs, *, rejected_now: bool = False) -> TargetAdvice:
    """The simplest remedy that no other clearly beats. Rejected scans rule out doing nothing."""
    nothing, validated = rms(pairs.now - pairs.lab), pairs.target.validated_error
    with_bias, with_slope = cross_validate(pairs.predicted, pairs.lab)
    line = fit_adjustment(pairs.predicted, pairs.lab, guessing_error(pairs.target))
    meanwhile: Remedy = "nothing"
    left = nothing
    after = line.after or 0.0
    if is_gain(pairs.target, nothing, after) or (
        rejected_now and not is_gain(pairs.target, after, nothing)
    ):
        meanwhile, left = "bias" if line.slope == 1 else "slope_and_bias", after
    extended = _extension_error(pairs) if len(pairs.lab) >= MIN_SAMPLES_FOR_SLOPE else None
    # An error within the validated one is the lab's and the model's own, not the drift's.
    unusable = rejected_now and meanwhile == "nothing"
    extend = (
        unusable
        or left > (validated or 0) * NOT_MENDED
        or (extended is not None and left > (validated or 0) and extended < EXTENDING_GAIN * left)
    )
    return TargetAdvice(
        len(pairs.lab),
        validated,
        {"nothing": nothing, "bias": with_bias, "slope_and_bias": with_slope, "extend": extended},
        "extend" if extend else meanwhile,
        meanwhile,
    )


def _extension_error(pairs: LabPairs) -> float:
    """The cross-validated RMSEP after a ridge regression of the errors on the samples' spectra."""
    rows = np.unique(np.linspace(0, len(pairs.lab) - 1, MAX_SAMPLES).round().astype(int))
    spectra, errors = pairs.spectra[rows], (pairs.lab - pairs.predicted)[rows]
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    snv = centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-30)
    kernel = np.zeros((len(rows), len(rows)))
    for features in (pairs.predicted[rows, None], snv, np.diff(snv)):
        features = features - features.mean(axis=0)
        kernel += features @ features.T * len(rows) / (np.sum(features**2) or 1)
    folds, missed = np.arange(len(rows)) % MAX_FOLDS, np.empty(len(rows))
    for fold in np.unique(folds):
        held = folds == fold
        bias = errors[~held].mean()
        weights = _ridge_weights(kernel[np.ix_(~held, ~held)], errors[~held] - bias)
        missed[held] = errors[held] - bias - kernel[np.ix_(held, ~held)] @ weights
    return rms(missed)


def _ridge_weights(kernel: Floats, responses: Floats) -> Floats:
    """Dual coefficients, averaged over the ridges by their marginal likelihood."""
    strengths, directions = np.linalg.eigh(kernel)
    variances = np.maximum(strengths, 0) + RIDGES[:, None]
    projected = directions.T @ responses
    fit = np.log(np.sum(projected**2 / variances, axis=1) + 1e-300)
    cost = (len(responses) * fit + np.log(variances).sum(axis=1)) / 2
    likelihood = np.exp(cost.min() - cost)
    weights: Floats = directions @ (likelihood @ (projected / variances)) / likelihood.sum()
    return weights
