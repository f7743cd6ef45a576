"""What guards one measured target: its interval, its range, and its sensitivity to residuals."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import sample_count
from training.recipe import Predictor
from training.trust.control_limits import ordinary_edge
from training.trust.domain import Domain
from training.trust.intervals import ErrorScale
from training.trust.signal import normalise
from training.trust.trend import Trend

# Large enough to be seen in float32, and small enough to be linear. In units of a scan's spread.
STEP = 2e-3
BLOCK = 256
# A precise calibration is a fragile one, so a multiple of its interval is too little for a suspect
# spectrum. Each unit of doubt adds this share of the range: at a score of 1.73 it spans all of it.
GROWTH = 0.25


@dataclass(frozen=True)
class ValueGuard:
    """`influence` [points] takes a residual to its score."""

    error: ErrorScale
    influence: Floats
    ordinary_range: tuple[float, float]
    trend: Trend
    growth: float

    @classmethod
    def fit(
        cls,
        data: Dataset,
        predict: Predictor,
        error: ErrorScale,
        half_width: float,
        domain: Domain,
        residuals: Floats,
        trend: Trend,
    ) -> "ValueGuard":
        """`data` came from `for_target`. `residuals` are held out, and `half_width` is typical."""
        slopes = sensitivity(predict, data, domain)
        # A move that stays inside the interval does no harm, however unusual it is.
        edge = max(ordinary_edge(np.abs(residuals @ slopes), sample_count(data)), half_width)
        low, high = float(data.target.values.min()), float(data.target.values.max())
        ordinary_range = (low - half_width, high + half_width)
        return cls(error, slopes / edge, ordinary_range, trend, GROWTH * (high - low))


def sensitivity(predict: Predictor, data: Dataset, domain: Domain) -> Floats:
    """The change in the value for a unit of residual at each point [points], at a typical scan.

    Another instrument leaves a small residual, but one that a calibration may multiply.
    """
    candidates = data.take(np.arange(0, len(data), 1 + len(data) // BLOCK))
    typical = int(np.argmin(sum(domain(candidates.spectra).squares.values())))
    scan, points = candidates.spectra[typical], len(data.axis)
    step = STEP * normalise(scan[None], domain.least_spread)[2]
    slopes = []
    for start in range(0, points, BLOCK):
        steps = step * np.eye(min(BLOCK, points - start), points, start)
        covariates = np.repeat(candidates.covariates[typical][None], len(steps), axis=0)
        slopes.append(predict(scan + steps, covariates) - predict(scan - steps, covariates))
    return np.nan_to_num(np.concatenate(slopes)) / (2 * STEP * domain.subspace.weights)
