"""A slope and bias from lab values."""

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.prediction.correction import Adjustment
from app.quality.distributions import f_critical, t_critical
from app.quality.monitoring.agreement import fit_line, t_test
from app.spectra.spectrum import Floats

MIN_SAMPLES = 5
MIN_SAMPLES_FOR_SLOPE = 10
# Lab values from a narrow range give a slope that is mostly the predictions' own noise.
MIN_R2_FOR_SLOPE = 0.8
STEP_ALPHA = 0.01
# In median distances: about seven standard deviations.
SLIP = 10.0


def fit_adjustment(target: str, predicted: Floats, lab: Floats) -> Adjustment:
    """The bias always; the slope too where the samples show clearly that it is not 1."""
    n = len(lab)
    if n < MIN_SAMPLES:
        raise too_few_samples(target, n)
    line = fit_line(predicted, lab)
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
    scatter = float(np.std(lab - predicted, ddof=1))
    return Adjustment(
        intercept=float(np.mean(lab - predicted)),
        samples=n,
        scatter=scatter,
        margin=t_critical(n - 1) * scatter,
    )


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
        # One odd sample at the end is more likely the lab's slip than a step.
        if splits[best] == n - 1:
            break
        start += int(splits[best])
    return start


def slips(errors: Floats, least: float) -> NDArray[np.bool_]:
    """Errors so far from the others, and by more than `least`, that the lab value must be wrong."""
    if len(errors) <= MIN_SAMPLES:
        return np.zeros(len(errors), bool)
    distances = np.abs(errors - np.median(errors))
    found: NDArray[np.bool_] = distances > max(SLIP * float(np.median(distances)), least)
    return found


def too_few_samples(target: str, count: int) -> InvalidInputError:
    return InvalidInputError(
        f"Only {count} samples from this instrument, as it now reads, have a lab value for "
        f"{target} and a spectrum that the model can use; a bias needs {MIN_SAMPLES}.",
        "Send more lab values, or derive a transfer.",
    )
