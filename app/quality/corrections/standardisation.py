"""Derives an instrument's transfer, and what it costs, by leaving each sample out in turn."""

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.models.graph import Outputs
from app.models.manifest import (
    ClassTarget,
    ValueTarget,
)
from app.models.model import Model
from app.prediction.correction import SpectralTransfer, TransferError
from app.quality.corrections.allowances import guessing_error, pack_transfer
from app.quality.corrections.pairs import MIN_SAMPLES, Pairs
from app.quality.corrections.transfer import POOLINGS, RIDGES, blend, candidates
from app.quality.distributions import t_critical
from app.spectra.spectrum import Floats, Indices

MAX_FOLDS = 20
# A pair this many times further apart than the median one is not the same material.
MISMATCH = 6.0
MIN_CLASS_AGREEMENT = 0.9
CHECK_PAIRS = "Check that each name is the same sample on both instruments, and rescan."


def standardise(model: Model, pairs: Pairs) -> SpectralTransfer:
    """No candidate is picked outright: on 15 samples the best one is mostly luck, so each counts
    by how well it predicted the samples that it had not seen.
    """
    weights, held_out = _cross_validate(model, pairs)
    mismatched = _mismatched(pairs, held_out)
    left_out = [pairs.names[sample] for sample in mismatched]
    if left_out:
        pairs = pairs.without(mismatched)
        if pairs.count < max(MIN_SAMPLES, 3 * len(left_out)):
            names = ", ".join(map(excerpt, left_out[:10]))
            raise InvalidInputError(f"The two instruments' scans of {names} differ.", CHECK_PAIRS)
        weights, held_out = _cross_validate(model, pairs)

    outputs = _run(model, held_out, pairs)
    untreated = _run(model, pairs.given, pairs)
    errors = {}
    for target in model.manifest.targets:
        if isinstance(target, ClassTarget):
            _check_classes(target, outputs, pairs)
        else:
            errors[target.name] = _transfer_error(target, untreated, outputs, pairs)
    transfer = blend(list(candidates(pairs.given, pairs.wanted)), weights)
    packed = pack_transfer(model, transfer, errors, pairs.count, outputs, pairs.wanted_outputs)
    return packed.model_copy(update={"left_out": left_out})


def _run(model: Model, spectra: Floats, pairs: Pairs) -> Outputs:
    return model.run(spectra.astype(np.float32), pairs.covariates)


def _cross_validate(model: Model, pairs: Pairs) -> tuple[Floats, Floats]:
    """The candidates' weights, and each scan as transferred without its own sample's help."""
    folds = np.unique(pairs.samples, return_inverse=True)[1] % MAX_FOLDS
    held = [folds == fold for fold in np.unique(folds)]
    moved = np.empty((len(POOLINGS) * len(RIDGES), *pairs.given.shape))
    for rows in held:
        fitted = candidates(pairs.given[~rows], pairs.wanted[~rows])
        moved[:, rows] = [transfer(pairs.given[rows]) for transfer in fitted]
    losses = np.array([_losses(model, spectra, pairs) for spectra in moved])
    held_out = np.empty_like(pairs.given)
    for rows in held:
        weights = _weights(losses[..., ~rows], pairs.count - 1)
        held_out[rows] = np.tensordot(weights, moved[:, rows], 1)
    return _weights(losses, pairs.count), held_out


def _losses(model: Model, moved: Floats, pairs: Pairs) -> Floats:
    """Squared errors [1 + targets, scans]: of the spectrum's shape, then of each prediction."""
    outputs = _run(model, moved, pairs)
    errors = [np.diff(moved - pairs.wanted)] + [
        (outputs[target.name] - pairs.wanted_outputs[target.name]).reshape(len(moved), -1)
        for target in model.manifest.targets
    ]
    losses: Floats = np.array([np.mean(error**2, axis=1) for error in errors], np.float64)
    losses[~np.isfinite(losses)] = 1e30
    return losses


def _weights(losses: Floats, samples: int) -> Floats:
    """Each candidate's Gaussian likelihood, less one for each step that its ridge is loosened."""
    logs = np.log(losses.mean(axis=-1) + 1e-30)
    looseness = np.tile(np.arange(len(RIDGES)), len(POOLINGS))
    cost = samples / 2 * (logs[:, 0] + logs[:, 1:].mean(axis=1)) + looseness
    weights: Floats = np.exp(cost.min() - cost)
    weights /= weights.sum()
    return weights


def _mismatched(pairs: Pairs, held_out: Floats) -> Indices:
    distances = np.linalg.norm(np.diff(held_out - pairs.wanted), axis=1)
    # Next to nothing, as between two copies of one file, is no yardstick.
    least = 1e-4 * np.linalg.norm(np.diff(pairs.wanted), axis=1).mean()
    return np.unique(pairs.samples[distances > MISMATCH * max(np.median(distances), least)])


def _transfer_error(
    target: ValueTarget, untreated: Outputs, outputs: Outputs, pairs: Pairs
) -> TransferError:
    wanted = pairs.wanted_outputs[target.name]
    after = _rms(outputs[target.name] - wanted)
    if not after < guessing_error(target):
        raise InvalidInputError(
            f"After a transfer the instruments would still differ by {after:.3g} in "
            f"{target.name}, which is no better than guessing.",
            CHECK_PAIRS,
        )
    return TransferError(
        before=_rms(np.nan_to_num(untreated[target.name] - wanted)),
        after=after,
        margin=t_critical(pairs.count - 1) * after,
    )


def _check_classes(target: ClassTarget, outputs: Outputs, pairs: Pairs) -> None:
    labels = outputs[target.name].argmax(axis=1)
    wanted = pairs.wanted_outputs[target.name]
    share = wanted[np.arange(len(labels)), labels]
    agreement = np.mean(share >= np.minimum(target.plausible_above, wanted.max(axis=1)))
    if agreement < MIN_CLASS_AGREEMENT:
        raise InvalidInputError(
            f"After a transfer the instruments would agree on {target.name} for only "
            f"{agreement:.0%} of the scans.",
            f"{CHECK_PAIRS} Or train on scans from both instruments.",
        )


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
