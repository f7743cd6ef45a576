"""Calibration transfer: maps one instrument's spectra onto another's, from samples on both.

The map has two stages. The first is piecewise direct standardisation (PDS), limited to gain,
wavelength shift and bandwidth, which vary smoothly along the axis. The second is ridge regression
of what is left on the whole spectrum. Both only add to the spectrum, where direct standardisation
would rebuild it from the transfer samples: a band that they lack passes through, so a foreign
spectrum still looks foreign.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Self, assert_never

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.errors import InvalidInputError, TooLargeError
from app.models import checks
from app.models.graph import Outputs
from app.models.manifest import DEVIATION_OUTPUT, DIAGNOSTICS_OUTPUT
from app.models.model import Model
from app.models.targets import ClassTarget, IdentityTarget, ValueTarget
from app.prediction.correction import (
    LinearMap,
    PackedArray,
    SpectralTransfer,
    TransferError,
    banded,
    windows,
)
from app.quality.distributions import t_critical
from app.spectra.spectrum import Floats, Indices, Spectrum
from app.text.names import listing, name_key

MIN_PAIRS = 8
MAX_SCANS = 200
MAX_FOLDS = 20
# A pair this many times further apart than the median one is not the same material.
MISMATCH = 6.0
MIN_CLASS_AGREEMENT = 0.9
CHECK_PAIRS = "Check that each name is the same sample on both instruments, and rescan."
NEVER_RELAXED = (checks.RANGE, checks.COVARIATE, checks.SATURATION)
# So that one outlying transfer scan cannot relax a check without bound.
MAX_LIMIT_IN_MEDIANS = 3.0

REACH = 3
_STEPS = np.arange(-REACH, REACH + 1.0)
# [3, window]: the point itself, and a parabola's slope and curvature through its neighbours.
FILTERS = np.vstack([_STEPS == 0, np.linalg.pinv(np.vander(_STEPS, 3, increasing=True))[1:]])
# Slower changes are the sample's packing, which differs between the two scans of a pair.
BASELINE_POINTS = 25
LOCAL_RIDGE = 0.01

# The share of the axis that each point's local fit pools; None leaves the stage out.
POOLINGS = (None, 2.0, 0.25, 0.06, 0.02)
# As a share of the spectra's variance, firmest first; infinity leaves only an offset.
RIDGES = (np.inf, 3.0, 0.3, 0.03, 0.003)


@dataclass(frozen=True)
class Pairs:
    """One row for each scan on the instrument to correct; `samples` indexes `names`.

    `wanted` and `wanted_outputs` are the means of that sample's scans on the reference
    instrument, and of the graph's outputs for them. `rejected` names the samples of which the
    model rejects a reference scan, which is left out.
    """

    names: Sequence[str]
    samples: Indices
    given: Floats
    covariates: Floats
    wanted: Floats
    wanted_outputs: Outputs
    rejected: list[str]

    @property
    def count(self) -> int:
        return len(np.unique(self.samples))

    def without(self, samples: Indices) -> Self:
        keep = ~np.isin(self.samples, samples)
        return type(self)(
            self.names,
            self.samples[keep],
            self.given[keep],
            self.covariates[keep],
            self.wanted[keep],
            {name: output[keep] for name, output in self.wanted_outputs.items()},
            self.rejected,
        )


def in_common(
    reference: Sequence[Spectrum], instrument: Sequence[Spectrum]
) -> tuple[list[Spectrum], list[Spectrum]]:
    """The scans of those samples that both instruments measured."""
    if not all(scan.sample_id for scan in (*reference, *instrument)):
        raise InvalidInputError(
            "A transfer scan has no sample_id, so it cannot be paired.",
            "Give each sample the same name on both instruments.",
            code="transfer_scan_unnamed",
            field="sample_id",
        )
    names = {_name(scan) for scan in reference} & {_name(scan) for scan in instrument}
    if len(names) < MIN_PAIRS:
        raise InvalidInputError(
            "Only {count} samples were scanned on both instruments; a transfer needs {least}, and "
            "15 to 20 is better.",
            "Check that each sample has the same sample_id on both.",
            code="too_few_pairs",
            count=len(names),
            least=MIN_PAIRS,
            field="sample_id",
        )
    first, second = ([s for s in side if _name(s) in names] for side in (reference, instrument))
    if (most := max(len(first), len(second))) > MAX_SCANS:
        raise TooLargeError(
            "One instrument has {count} transfer scans; the limit is {limit}.",
            "Choose 15 to 20 samples that span the product's range.",
            code="too_many_transfer_scans",
            count=most,
            limit=MAX_SCANS,
        )
    return first, second


def pair_up(model: Model, reference: Sequence[Spectrum], instrument: Sequence[Spectrum]) -> Pairs:
    reference, instrument = in_common(reference, instrument)
    wanted, wanted_covariates = model.aligner(reference)
    outputs = model.run(wanted, wanted_covariates)
    usable = ~model.judge.rejected(outputs)
    rejected = list(dict.fromkeys(str(scan.sample_id) for scan in compress(reference, ~usable)))
    reference, wanted = list(compress(reference, usable)), wanted[usable]
    outputs = {name: output[usable] for name, output in outputs.items()}
    paired = set(map(_name, reference))
    if len(paired) < max(MIN_PAIRS, len(rejected)):
        raise InvalidInputError(
            "{model} rejects the reference scans of {samples}, which leaves too few pairs.",
            "The reference must be an instrument that the model knows. "
            "Check that the two are not swapped, or scan those samples again.",
            code="reference_rejected",
            field="reference",
            model=model.name,
            samples=listing(rejected, 5),
        )
    instrument = [scan for scan in instrument if _name(scan) in paired]
    given, covariates = model.aligner(instrument)
    names = {_name(scan): str(scan.sample_id) for scan in instrument}
    number = {name: index for index, name in enumerate(names)}
    samples = np.array([number[_name(scan)] for scan in instrument])
    same = samples[:, None] == [number[_name(scan)] for scan in reference]
    averaging = same / same.sum(axis=1, keepdims=True)
    return Pairs(
        names=list(names.values()),
        samples=samples,
        given=given.astype(np.float64),
        covariates=covariates,
        wanted=averaging @ wanted,
        wanted_outputs={name: np.tensordot(averaging, out, 1) for name, out in outputs.items()},
        rejected=rejected,
    )


def _name(scan: Spectrum) -> str:
    return name_key(scan.sample_id or "")


def standardise(model: Model, pairs: Pairs) -> SpectralTransfer:
    """The transfer, with its leave-one-sample-out errors.

    The candidate maps are averaged by their cross-validated likelihood, because on 15 samples the
    best single one is mostly chance.
    """
    weights, held_out = _cross_validate(model, pairs)
    mismatched = _mismatched(pairs, held_out)
    left_out = [pairs.names[sample] for sample in mismatched]
    if left_out:
        pairs = pairs.without(mismatched)
        if pairs.count < max(MIN_PAIRS, 3 * len(left_out)):
            raise InvalidInputError(
                "The two instruments' scans of {samples} differ.",
                CHECK_PAIRS,
                code="pairs_differ",
                samples=listing(left_out, 10),
            )
        weights, held_out = _cross_validate(model, pairs)

    outputs = _run(model, held_out, pairs)
    untreated = _run(model, pairs.given, pairs)
    errors = {}
    for target in model.manifest.targets:
        match target:
            case ValueTarget():
                errors[target.name] = _transfer_error(target, untreated, outputs, pairs)
            case ClassTarget():
                _check_agreement(target.name, _same_class(target, outputs, pairs))
            case IdentityTarget():
                matches = (each[target.name] <= 1 for each in (outputs, pairs.wanted_outputs))
                _check_agreement(target.name, np.asarray(np.equal(*matches).all(axis=1)))
            case _:
                assert_never(target)
    transfer = _blend(list(_candidate_maps(pairs.given, pairs.wanted)), weights)
    packed = pack_transfer(model, transfer, errors, pairs.count, outputs, pairs.wanted_outputs)
    return packed.model_copy(
        update={"left_out": pairs.rejected + left_out, "rejected": pairs.rejected}
    )


def _run(model: Model, spectra: Floats, pairs: Pairs) -> Outputs:
    return model.run(spectra.astype(np.float32), pairs.covariates)


def _cross_validate(model: Model, pairs: Pairs) -> tuple[Floats, Floats]:
    """The candidates' weights, and each scan as mapped by a fit without its own sample."""
    folds = np.unique(pairs.samples, return_inverse=True)[1] % MAX_FOLDS
    held = [folds == fold for fold in np.unique(folds)]
    moved = np.empty((len(POOLINGS) * len(RIDGES), *pairs.given.shape))
    for rows in held:
        fitted = _candidate_maps(pairs.given[~rows], pairs.wanted[~rows])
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
    # The median is next to zero where both sides are copies of one file.
    least = 1e-4 * np.linalg.norm(np.diff(pairs.wanted), axis=1).mean()
    return np.unique(pairs.samples[distances > MISMATCH * max(np.median(distances), least)])


def _transfer_error(
    target: ValueTarget, untreated: Outputs, outputs: Outputs, pairs: Pairs
) -> TransferError:
    wanted = pairs.wanted_outputs[target.name]
    after = rms(outputs[target.name] - wanted)
    if not after < guessing_error(target):
        raise InvalidInputError(
            "After a transfer the instruments would still differ by {error:.3g} in {target}, which "
            "is no better than guessing.",
            CHECK_PAIRS,
            code="transfer_no_better_than_guessing",
            error=after,
            target=target.name,
        )
    return TransferError(
        before=rms(untreated[target.name] - wanted),
        after=after,
        margin=t_critical(pairs.count - 1) * after,
    )


def _same_class(target: ClassTarget, outputs: Outputs, pairs: Pairs) -> NDArray[np.bool_]:
    """Whether each scan's class is one that the reference instrument finds plausible."""
    labels = outputs[target.name].argmax(axis=1)
    wanted = pairs.wanted_outputs[target.name]
    share = wanted[np.arange(len(labels)), labels]
    same: NDArray[np.bool_] = share >= np.minimum(target.plausible_above, wanted.max(axis=1))
    return same


def _check_agreement(target: str, agree: NDArray[np.bool_]) -> None:
    if (agreement := agree.mean()) < MIN_CLASS_AGREEMENT:
        raise InvalidInputError(
            "After a transfer the instruments would agree on {target} for only {share:.0%} of the "
            "scans.",
            "Check that each name is the same sample on both instruments, or train on scans from "
            "both.",
            code="transfer_disagrees",
            target=target,
            share=float(agreement),
        )


def rms(errors: Floats) -> float:
    """The root mean square. What is not finite counts as the largest error that there can be."""
    return float(np.sqrt(np.mean(np.square(np.fmin(np.abs(errors), 1e30), dtype=np.float64))))


def guessing_error(target: ValueTarget) -> float:
    """The RMSE of always answering the middle of the range, for evenly spread values."""
    return float(target.span / 12**0.5)


def pack_transfer(
    model: Model,
    transfer: LinearMap,
    errors: Mapping[str, TransferError],
    samples: int,
    held_out: Outputs,
    reference: Outputs | None = None,
) -> SpectralTransfer:
    """The transfer as it is stored, with the factors by which the model's checks are relaxed.

    `held_out` are the graph's outputs for cross-validated scans. A score that is as high on the
    `reference` instrument relaxes nothing.
    """
    reach = t_critical(samples - 1) * (1 + 1 / samples) ** 0.5

    def upper_limits(outputs: Outputs) -> Floats:
        """The upper prediction limit of each score."""
        scores = _scores(outputs)
        found: Floats = scores.mean(axis=0) + reach * scores.std(axis=0, ddof=1)
        return found

    manifest = model.manifest
    limits = np.array([*(check.suspect_above for check in manifest.checks), 1.0])
    if reference is not None:
        limits = np.maximum(limits, upper_limits(reference))
    needed = np.minimum(
        upper_limits(held_out), MAX_LIMIT_IN_MEDIANS * np.median(_scores(held_out), axis=0)
    )
    *stretches, for_deviation = np.maximum(needed / limits, 1).tolist()
    return SpectralTransfer(
        arrays={name: PackedArray.of(array) for name, array in asdict(transfer).items()},
        samples=samples,
        errors={
            target.name: errors.get(target.name, TransferError()).model_copy(
                update={
                    "growth": target.metrics.get("half_width_growth", 0.0),
                    "widening": [target.widening[check.name] for check in manifest.checks]
                    if target.widening
                    else [],
                }
            )
            for target in manifest.value_targets
        },
        class_targets=[target.name for target in manifest.class_targets],
        allowances=[
            (check.name, 1.0 if check.name in NEVER_RELAXED else stretch)
            for check, stretch in zip(manifest.checks, stretches, strict=True)
        ],
        deviation_allowance=for_deviation,
    )


def _scores(outputs: Outputs) -> Floats:
    """[scans, checks + 1]: each check, and then the worst band's deviation."""
    worst_band = np.abs(outputs[DEVIATION_OUTPUT]).max(axis=1)
    return np.column_stack([outputs[DIAGNOSTICS_OUTPUT], worst_band])


def _candidate_maps(given: Floats, wanted: Floats) -> Iterator[LinearMap]:
    """A transfer from `given` to `wanted`, both [scans, points], for each pooling and ridge."""
    centre = given.mean(axis=0)
    centred = given - centre
    trust = _noise_weights(wanted - given)
    basis = trust[:, None] * _similarity_basis(centred * trust)
    strengths, directions = np.linalg.eigh(centred @ basis)
    for band in _local_bands(centred, wanted - wanted.mean(axis=0)):
        left = wanted - banded(given, band)
        offset = left.mean(axis=0)
        projected = directions.T @ (left - offset)
        for ridge in RIDGES:
            loadings = directions / (strengths + ridge) @ projected
            yield LinearMap(band, offset, centre, basis, loadings)


def _blend(transfers: Sequence[LinearMap], weights: Floats) -> LinearMap:
    """The weighted mean of one call's candidates, which share their centre and basis."""
    return LinearMap(
        band=np.tensordot(weights, [each.band for each in transfers], 1),
        offset=np.tensordot(weights, [each.offset for each in transfers], 1),
        centre=transfers[0].centre,
        basis=transfers[0].basis,
        loadings=np.tensordot(weights, [each.loadings for each in transfers], 1),
    )


def _noise_weights(differences: Floats) -> Floats:
    """A weight for each point, so that noise at a detector's ends does not decide similarity."""
    roughness = np.diff(differences, append=differences[:, -2:-1]).var(axis=0)
    noise = _moving_mean(roughness[:, None, None], BASELINE_POINTS)[:, 0, 0]
    weights: Floats = 1 / np.sqrt(1 + noise / (np.median(noise) + 1e-30))
    return weights


def _similarity_basis(centred: Floats) -> Floats:
    """[points, scans]: x @ basis is x's similarity to each scan, in level and in slope equally."""
    slopes = windows(centred, REACH) @ FILTERS[1]
    slopes[:, :REACH] = slopes[:, -REACH:] = 0
    # The slope filter is antisymmetric, so applying its transpose is applying its negative.
    back = -sliding_window_view(np.pad(slopes, ((0, 0), (REACH, REACH))), len(_STEPS), axis=1)
    parts = ((centred, np.sum(centred**2)), (back @ FILTERS[1], np.sum(slopes**2)))
    basis: Floats = np.sum([part.T / (total or 1) for part, total in parts], axis=0)
    return basis * len(centred) / 2


def _local_bands(given: Floats, wanted: Floats) -> Iterator[Floats]:
    """The first stage's weights [window, points] for each pooling, from centred spectra."""
    points = given.shape[1]
    features = (windows(given, REACH) @ FILTERS.T).transpose(1, 0, 2)  # [points, scans, 3]
    difference = (wanted - given).T[..., None]
    features = features - _moving_mean(features, BASELINE_POINTS)
    difference = difference - _moving_mean(difference, BASELINE_POINTS)
    grams = features.transpose(0, 2, 1) @ features
    moments = features.transpose(0, 2, 1) @ difference
    for pooling in POOLINGS:
        terms = np.zeros((points, len(FILTERS)))
        if pooling is not None:
            width = max(int(pooling * points), 3)
            gram, moment = (_moving_mean(_moving_mean(m, width), width) for m in (grams, moments))
            ridge = LOCAL_RIDGE * np.median(gram, axis=0).diagonal() + 1e-30
            terms = np.linalg.solve(gram + np.diag(ridge), moment)[..., 0]
        yield FILTERS[0][:, None] + (terms @ FILTERS).T


def _moving_mean(values: Floats, width: int) -> Floats:
    """Along the first axis, over as much of the window as lies within it."""
    positions = np.arange(len(values))
    start = np.maximum(positions - width // 2, 0)
    stop = np.minimum(positions + width // 2 + 1, len(values))
    totals = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
    means: Floats = (totals[stop] - totals[start]) / (stop - start)[:, None, None]
    return means
