"""What guards one measured target: its interval, its range, and its sensitivity to residuals."""

from dataclasses import dataclass

import numpy as np

from app.models.doubt import widening
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import sample_count
from training.recipe import Predictor
from training.trust.domain import Domain
from training.trust.intervals import ErrorScale
from training.trust.limits import Span, ordinary_edge
from training.trust.signal import normalise

# Large enough to be seen in float32, and small enough to be linear. In units of a scan's spread.
STEP = 2e-3
BLOCK = 256


@dataclass(frozen=True)
class ValueGuard:
    """`influence` [points] takes a residual to its score, and `span` does so for the value."""

    error: ErrorScale
    influence: Floats
    span: Span
    widening: float

    @classmethod
    def fit(
        cls,
        data: Dataset,
        predict: Predictor,
        error: ErrorScale,
        half_width: float,
        domain: Domain,
        residuals: Floats,
    ) -> "ValueGuard":
        """`data` came from `for_target`. `residuals` are held out, and `half_width` is typical."""
        slopes = sensitivity(predict, data, domain)
        # A move that stays inside the interval does no harm, however unusual it is.
        edge = max(ordinary_edge(np.abs(residuals @ slopes), sample_count(data)), half_width)
        values = data.target.values
        span = Span.between(
            values.min(keepdims=True) - half_width, values.max(keepdims=True) + half_width
        )
        return cls(error, slopes / edge, span, widening(values.min(), values.max()))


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
