"""A slope and bias from lab values."""

import numpy as np

from app.errors import InvalidInputError
from app.quality.agreement import fit_line, t_test
from app.quality.correction import Adjustment
from app.quality.distributions import t_critical
from app.spectra.spectrum import Floats

MIN_SAMPLES = 5
MIN_SAMPLES_FOR_SLOPE = 10
# Lab values from a narrow range give a slope that is mostly the predictions' own noise.
MIN_R2_FOR_SLOPE = 0.8


def fit_adjustment(target: str, predicted: Floats, lab: Floats) -> Adjustment:
    """The bias always; the slope too where the samples show clearly that it is not 1."""
    n = len(lab)
    if n < MIN_SAMPLES:
        raise InvalidInputError(
            f"Only {n} samples from this instrument have both a result and a lab value for "
            f"{target}; a bias needs {MIN_SAMPLES}.",
            "Send more lab values. If the model rejects this instrument's spectra, "
            "derive a transfer first.",
        )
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
