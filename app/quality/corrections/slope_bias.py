"""A slope and bias from lab values, for an instrument that has drifted or has no paired scans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.models.graph import Outputs
from app.models.model import Model
from app.prediction.correction import Adjustment, Correction, LinearMap, SpectralTransfer
from app.quality.corrections.transfer import MIN_PAIRS, guessing_error, pack_transfer
from app.quality.distributions import f_critical, t_critical
from app.quality.monitoring.agreement import error_statistics, t_test
from app.spectra.spectrum import Floats, Spectrum

MIN_SAMPLES = 5
MIN_SAMPLES_FOR_SLOPE = 10
# Lab values from a narrow range give a slope that is mostly the predictions' own noise.
MIN_R2_FOR_SLOPE = 0.8
STEP_ALPHA = 0.01
# In median distances: about seven standard deviations.
OUTLIER_MEDIANS = 10.0
# With fewer of its scans `ok` than this, it is the instrument that the model does not know.
KNOWN_SHARE = 0.7
# A scan this many times further from the others than most is of something else.
STRAY = 6.0


@dataclass(frozen=True)
class LabSample:
    """A lab value, and the rows of its scans."""

    value_id: int
    target: str
    value: float
    rows: list[int]


def adjust_to_lab(
    model: Model,
    start: Correction,
    spectra: Sequence[Spectrum],
    samples: Sequence[LabSample],
    *,
    find_step: bool = False,
) -> Correction:
    """`start`, which has at most a transfer, with adjustments. `samples` are in order of time."""
    values, covariates = model.aligner(spectra)

    def run(correction: Correction) -> tuple[Outputs, list[str]]:
        outputs = correction.after(model.run(correction.before(values), covariates))
        return outputs, [result.status for result in model.judge(outputs, covariates)]

    outputs, statuses = run(start)
    by_target: dict[str, list[LabSample]] = {}
    for sample in samples:
        by_target.setdefault(sample.target, []).append(sample)
    if find_step:
        for name, own in by_target.items():
            by_target[name] = own[since_last_step(np.subtract(*_pairs(own, outputs))) :]

    rows = sorted({row for own in by_target.values() for sample in own for row in sample.rows})
    count = max(map(len, by_target.values()))
    # Centring moves every target's value, so each needs lab values to bring it back.
    if (
        start.transfer is None
        and np.mean([statuses[row] == "ok" for row in rows]) < KNOWN_SHARE
        and len(by_target) == len(model.manifest.targets)
        and count >= MIN_PAIRS
    ):
        centring = _centre(model, values[rows], covariates[rows], count)
        start = start.model_copy(update={"transfer": centring})
        outputs, statuses = run(start)

    adjustments = {}
    used: list[int] = []
    for target in model.manifest.value_targets:
        if target.name in by_target:
            own = [
                s for s in by_target[target.name] if all(statuses[r] != "rejected" for r in s.rows)
            ]
            wrong = reference_outliers(
                np.subtract(*_pairs(own, outputs)), guessing_error(target) / 2
            )
            own = [sample for sample, outlier in zip(own, wrong, strict=True) if not outlier]
            adjustments[target.name] = line = fit_adjustment(target.name, *_pairs(own, outputs))
            used += [sample.value_id for sample in own]
            if not line.scatter < guessing_error(target):
                raise InvalidInputError(
                    f"After a slope and bias, {target.name} would still differ from the lab by "
                    f"{line.scatter:.3g}, which is no better than guessing.",
                    "Check the lab values and their matches, or derive a transfer.",
                )
    return start.model_copy(update={"adjustments": adjustments, "lab_values": sorted(used)})


def _pairs(samples: Sequence[LabSample], outputs: Outputs) -> tuple[Floats, Floats]:
    predicted = [outputs[sample.target][sample.rows].mean(dtype=np.float64) for sample in samples]
    return np.array(predicted), np.array([sample.value for sample in samples])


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


def fit_adjustment(target: str, predicted: Floats, lab: Floats) -> Adjustment:
    """The bias always; the slope too where the samples show clearly that it is not 1."""
    n = len(lab)
    if n < MIN_SAMPLES:
        raise too_few_samples(target, n)
    errors = error_statistics(predicted, lab)
    line, scatter = errors.line, errors.sep or 0.0
    if line and n >= MIN_SAMPLES_FOR_SLOPE and (line.r2 or 0) >= MIN_R2_FOR_SLOPE:
        test = t_test(line.slope - 1, line.slope_error, n - 2)
        if test.significant and line.slope > 0:
            return Adjustment(
                slope=line.slope,
                intercept=line.intercept,
                samples=n,
                scatter=line.scatter,
                margin=t_critical(n - 2) * line.scatter,
                centre=float(predicted.mean()),
                slope_margin=test.limit,
            )
    margin = t_critical(n - 1) * scatter
    return Adjustment(intercept=-errors.bias, samples=n, scatter=scatter, margin=margin)


def since_last_step(errors: Floats) -> int:
    """Where the latest level begins in `errors`, which are in order of time; 0 if there is one.

    Samples from before a lamp was changed would only water its bias down.
    """
    if len(errors) < MIN_SAMPLES:
        return 0
    # One wild sample would hide any step.
    errors = np.clip(errors, *np.sort(errors)[[1, -2]])
    start = 0
    while (n := len(rest := errors[start:])) >= MIN_SAMPLES:
        splits = np.arange(1, n)
        sums = np.cumsum(rest - rest.mean())[:-1]
        between = sums**2 * n / (splits * (n - splits))
        best = int(between.argmax())
        within = max(float(n * rest.var() - between[best]), 0.0) / (n - 2)
        if not between[best] > within * f_critical(1, n - 2, STEP_ALPHA / n):
            break
        # One odd sample at the end is more likely a wrong lab value than a step.
        if splits[best] == n - 1:
            break
        start += int(splits[best])
    return start


def reference_outliers(errors: Floats, least: float) -> NDArray[np.bool_]:
    """Errors so far from the others, and by more than `least`, that the lab value must be wrong."""
    if len(errors) <= MIN_SAMPLES:
        return np.zeros(len(errors), bool)
    distances = np.abs(errors - np.median(errors))
    found: NDArray[np.bool_] = distances > max(OUTLIER_MEDIANS * float(np.median(distances)), least)
    return found


def too_few_samples(target: str, count: int) -> InvalidInputError:
    return InvalidInputError(
        f"Only {count} samples from this instrument, as it now reads, have a lab value for "
        f"{target} and a spectrum that the model can use; a bias needs {MIN_SAMPLES}.",
        "Send more lab values, or derive a transfer.",
    )
