"""A slope and bias from lab values, for an instrument that has drifted or has no paired scans."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.models.graph import Outputs
from app.models.model import Model
from app.models.targets import ValueTarget
from app.prediction.correction import (
    Adjustment,
    Correction,
    LeftOutSample,
    LinearMap,
    SpectralTransfer,
)
from app.quality.corrections.transfer import MIN_PAIRS, guessing_error, pack_transfer, rms
from app.quality.distributions import f_critical, t_critical
from app.quality.monitoring.agreement import error_statistics, t_test
from app.spectra.spectrum import Floats, Spectrum

MIN_SAMPLES = 5
MIN_SAMPLES_FOR_SLOPE = 10
# Lab values from a narrow range give a slope that is mostly the predictions' own noise. They must
# follow the predictions this closely, or spread this far as a share of the calibration's spread.
MIN_R2_FOR_SLOPE = 0.8
MIN_SPREAD_FOR_SLOPE = 0.5
# A gain is an RMSEP below this share of the other. Where that is within the model's validated error
# there is no drift to speak of, and a gain on 20 samples is more likely chance.
GAIN, GAIN_WITHOUT_DRIFT = 0.95, 0.8
STEP_ALPHA = 0.01
# In median distances: about seven standard deviations.
OUTLIER_MEDIANS = 10.0
# With fewer of its scans `ok` than this, it is the instrument that the model does not know.
KNOWN_SHARE = 0.7
# A scan this many times further from the others than most is of something else.
STRAY = 6.0

BEFORE_STEP = "It was scanned before the errors last stepped to another level."
REJECTED = "The model rejects its scan."
OUTLIER = "Its error lies so far from all the others that the lab value must be wrong."


@dataclass(frozen=True)
class LabSample:
    """A lab value, and the rows of its scans. Samples that came in one upload share a `time`."""

    value_id: int
    sample_id: str | None
    target: str
    value: float
    rows: list[int]
    time: float = 0.0


@dataclass(frozen=True)
class LabPairs:
    """One target's usable samples, each as the mean of its scans.

    `predicted` has no slope or bias, `now` is what the correction in force gives, and `uncorrected`
    what the instrument gives with no slope, bias or centring.
    """

    target: ValueTarget
    value_ids: list[int]
    lab: Floats
    predicted: Floats
    now: Floats
    uncorrected: Floats
    spectra: Floats


@dataclass(frozen=True)
class LabEvidence:
    """`start` has the transfer or centring that `pairs` were predicted with, and nothing else.

    `rejected_now` says that the instrument, as it is, gives no value for most of the scans.
    """

    start: Correction
    rejected_now: bool
    pairs: list[LabPairs] = field(default_factory=list)
    left_out: list[LeftOutSample] = field(default_factory=list)


def pair_with_lab(
    model: Model,
    start: Correction,
    spectra: Sequence[Spectrum],
    samples: Sequence[LabSample],
    *,
    in_force: Correction | None = None,
    find_step: bool = False,
) -> LabEvidence:
    """Run the samples' scans, and choose those that a line may be fitted to, in any order."""
    values, covariates = model.aligner(spectra)

    def run(correction: Correction) -> tuple[Outputs, NDArray[np.str_]]:
        outputs = correction.after(model.run(correction.before(values), covariates))
        return outputs, np.array([result.status for result in model.judge(outputs, covariates)])

    uncorrected, _ = outputs, statuses = run(start)
    now, statuses_now = run(in_force) if in_force else (outputs, statuses)
    left_out: list[LeftOutSample] = []

    def without(own: list[LabSample], unwanted: Sequence[bool], cause: str) -> list[LabSample]:
        gone = [sample for sample, out in zip(own, unwanted, strict=True) if out]
        left_out.extend(
            LeftOutSample(sample_id=each.sample_id, target=each.target, cause=cause)
            for each in gone
        )
        return [sample for sample, out in zip(own, unwanted, strict=True) if not out]

    by_target: dict[str, list[LabSample]] = {}
    for sample in sorted(samples, key=lambda each: (each.time, each.value, each.sample_id or "")):
        by_target.setdefault(sample.target, []).append(sample)
    if find_step:
        for name, own in by_target.items():
            times = np.array([sample.time for sample in own])
            since = time_of_last_step(_means(own, outputs[name]), _lab(own), times)
            by_target[name] = without(own, (times < since).tolist(), BEFORE_STEP)

    rows = sorted({row for own in by_target.values() for sample in own for row in sample.rows})
    count = max(map(len, by_target.values()))
    # Centring moves every target's value, so each needs lab values to bring it back.
    if (
        start.transfer is None
        and np.mean(statuses[rows] == "ok") < KNOWN_SHARE
        and len(by_target) == len(model.manifest.targets)
        and count >= MIN_PAIRS
    ):
        centring = _centre(model, values[rows], covariates[rows], count)
        start = start.model_copy(update={"transfer": centring})
        outputs, statuses = run(start)

    found = LabEvidence(start, bool(np.mean(statuses_now[rows] == "rejected") > 0.5), [], left_out)
    for target in model.manifest.value_targets:
        if not (own := by_target.get(target.name, [])):
            continue
        own = without(own, ["rejected" in statuses[each.rows] for each in own], REJECTED)
        if len(own) < MIN_SAMPLES:
            raise too_few_samples(target.name, len(own))
        errors = _means(own, outputs[target.name]) - _lab(own)
        own = without(own, _outliers(errors, guessing_error(target) / 2).tolist(), OUTLIER)
        predictions = (each[target.name] for each in (outputs, now, uncorrected))
        means = (_means(own, each) for each in (*predictions, values))
        found.pairs.append(LabPairs(target, [each.value_id for each in own], _lab(own), *means))
    return found


def adjust_to_lab(evidence: LabEvidence) -> Correction:
    """The evidence's starting correction, with an adjustment for each target that it has."""
    adjustments = {}
    for pairs in evidence.pairs:
        guessing = guessing_error(pairs.target)
        line = fit_adjustment(pairs.predicted, pairs.lab, guessing)
        if not line.scatter < guessing:
            raise InvalidInputError(
                "After a slope and bias, {target} would still differ from the lab by "
                "{error:.3g}, which is no better than guessing.",
                "Check the lab values and their matches, or derive a transfer.",
                code="adjustment_no_better_than_guessing",
                target=pairs.target.name,
                error=line.scatter,
            )
        adjustments[pairs.target.name] = line.model_copy(
            update={"before": rms(pairs.now - pairs.lab)}
        )
    used = sorted(each for pairs in evidence.pairs for each in pairs.value_ids)
    return evidence.start.model_copy(
        update={"adjustments": adjustments, "lab_values": used, "left_out": evidence.left_out}
    )


def fit_adjustment(predicted: Floats, lab: Floats, calibration_spread: float) -> Adjustment:
    """The bias always; the slope too where the samples show clearly that it is not 1."""
    n = len(lab)
    errors = error_statistics(predicted, lab)
    line, scatter = errors.line, errors.sep or 0.0
    with_bias, with_slope = cross_validate(predicted, lab)
    if line and with_slope is not None and with_slope < with_bias:
        test = t_test(line.slope - 1, line.slope_error, n - 2)
        wide = lab.std() >= MIN_SPREAD_FOR_SLOPE * calibration_spread
        if test.significant and line.slope > 0 and (wide or (line.r2 or 0) >= MIN_R2_FOR_SLOPE):
            return Adjustment(
                slope=line.slope,
                intercept=line.intercept,
                samples=n,
                scatter=line.scatter,
                margin=t_critical(n - 2) * line.scatter,
                centre=float(predicted.mean()),
                slope_margin=test.limit,
                after=with_slope,
            )
    margin = t_critical(n - 1) * scatter
    return Adjustment(
        intercept=-errors.bias, samples=n, scatter=scatter, margin=margin, after=with_bias
    )


def is_gain(target: ValueTarget, before: float, after: float) -> bool:
    """Whether a cross-validated RMSEP is clearly below the one `before`."""
    drifted = before > (target.validated_error or 0)
    return after < (GAIN if drifted else GAIN_WITHOUT_DRIFT) * before


def cross_validate(predicted: Floats, lab: Floats) -> tuple[float, float | None]:
    """The leave-one-out RMSEP of a bias, and of a slope and bias if there are enough samples."""
    n, errors = len(lab), predicted - lab
    with_bias = rms((errors - errors.mean()) * n / (n - 1))
    if n < MIN_SAMPLES_FOR_SLOPE or np.unique(predicted).size < 3:
        return with_bias, None
    x = _unit_vector(predicted)
    return with_bias, rms(_detrended(errors, x) / (1 - 1 / n - x**2))


def time_of_last_step(predicted: Floats, lab: Floats, times: Floats) -> float:
    """When the errors last stepped to another level, or the first time. `times` are in order.

    Samples from before a lamp was changed would only water its bias down. A step is looked for
    beside a slope, which samples in order of value would otherwise make look like one.
    """
    finite = np.isfinite(predicted)
    if finite.sum() < MIN_SAMPLES:
        return float(times[0])
    since = float(times[0])
    predicted, errors, times = predicted[finite], (predicted - lab)[finite], times[finite]
    # One wild sample would hide any step.
    errors = np.clip(errors, *np.sort(errors)[[1, -2]])
    while (n := np.count_nonzero(later := times >= since)) >= MIN_SAMPLES:
        x = _unit_vector(predicted[later])
        residuals = _detrended(errors[later], x)
        # For each split, the sum of squares that a step there explains beyond the line.
        splits = np.arange(1, n)
        room = splits * (n - splits) / n - np.cumsum(x)[:-1] ** 2
        explained = np.cumsum(residuals)[:-1] ** 2 / np.maximum(room, 1e-9)
        explained[np.diff(times[later]) == 0] = 0
        best = int(explained.argmax())
        rest = max(float(residuals @ residuals - explained[best]), 0.0) / (n - 3)
        # One odd sample at the end is more likely a wrong lab value than a step.
        if best == n - 2 or not explained[best] > rest * f_critical(1, n - 3, STEP_ALPHA / n):
            break
        since = float(times[later][best + 1])
    return since


def too_few_samples(target: str, count: int) -> InvalidInputError:
    return InvalidInputError(
        "Only {count} samples from this instrument, as it now reads, have a lab value for "
        "{target} and a spectrum that the model can use; a bias needs {least}.",
        "Send more lab values, or derive a transfer.",
        code="too_few_lab_values",
        count=count,
        target=target,
        least=MIN_SAMPLES,
    )


def _lab(samples: Sequence[LabSample]) -> Floats:
    return np.array([sample.value for sample in samples])


def _means(samples: Sequence[LabSample], by_scan: Floats) -> Floats:
    return np.array([by_scan[sample.rows].mean(axis=0, dtype=np.float64) for sample in samples])


def _unit_vector(values: Floats) -> Floats:
    centred = values - values.mean()
    unit: Floats = centred / (np.linalg.norm(centred) or 1)
    return unit


def _detrended(errors: Floats, x: Floats) -> Floats:
    """What a straight line in the centred unit vector `x` leaves of `errors`."""
    residuals: Floats = errors - errors.mean() - x * (x @ errors)
    return residuals


def _outliers(errors: Floats, least: float) -> NDArray[np.bool_]:
    """Errors so far from the others, and by more than `least`, that the lab value must be wrong."""
    distances = np.abs(errors - np.median(errors))
    found: NDArray[np.bool_] = distances > max(OUTLIER_MEDIANS * float(np.median(distances)), least)
    return found if np.count_nonzero(~found) >= MIN_SAMPLES else np.zeros(len(errors), bool)


def _centre(model: Model, values: Floats, covariates: Floats, samples: int) -> SpectralTransfer:
    """Moves the instrument's mean spectrum onto the calibration's, so that its checks work again.

    That also takes out how these samples differ from the calibration's; the bias puts it back.
    """
    spectra = values.astype(np.float64)
    distances = np.linalg.norm(np.diff(spectra - np.median(spectra, axis=0)), axis=1)
    kept = distances <= STRAY * np.median(distances)
    spectra, mean = spectra[kept], spectra[kept].mean(axis=0)
    wanted = np.array(model.manifest.envelope.mean)
    # Each scan less the mean of the others.
    held_out = wanted + (spectra - mean) * len(spectra) / (len(spectra) - 1)
    outputs = model.run(held_out.astype(np.float32), covariates[kept])
    none = np.zeros((0, len(mean)))
    shift = LinearMap(np.ones((1, len(mean))), wanted - mean, np.zeros_like(mean), none.T, none)
    return pack_transfer(model, shift, {}, samples, outputs)
