"""A straight-line estimate of a target, which tells when a sample is beyond the calibrated range.

The model's own value may not: networks and kernels level off at the range's end, and would pass a
far richer sample as one just inside it.
"""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import grouped_folds
from training.estimators.partial_least_squares import fit_pls

FOLDS = 8
# The line's ordinary range reaches this many of its own errors past the lab values.
MARGIN = 2.0


@dataclass(frozen=True)
class Trend:
    """A domain's components [n, components] @ `weights` is ordinarily within `ordinary_range`."""

    weights: Floats
    ordinary_range: tuple[float, float]

    @classmethod
    def fit(cls, data: Dataset, components: Floats, seed: int) -> "Trend":
        """`data` came from `for_target`. Where no line fits, its errors keep it from mattering."""
        lab, most = data.target.values, components.shape[1]
        held_out = np.empty((most, len(lab)))
        for fitted, rows in grouped_folds(data, FOLDS, seed):
            line = fit_pls(components[fitted], lab[fitted], most)
            held_out[:, rows] = line.predict_all(components[rows])
        errors = np.sqrt(np.square(held_out - lab).mean(axis=1))
        best = int(errors.argmin())
        line = fit_pls(components, lab, best + 1)
        weights = line.coefficients()
        intercept = line.y_mean - line.x_mean @ weights
        # Where the truth is curved, the line overshoots at the ends by more than its usual error.
        low, high = np.quantile(held_out[best], [0.01, 0.99])
        low = min(low, lab.min() - MARGIN * errors[best])
        high = max(high, lab.max() + MARGIN * errors[best])
        return cls(weights, (float(low - intercept), float(high - intercept)))
