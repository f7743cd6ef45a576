"""How far the unexplained part of a spectrum moves a predicted value.

Another instrument leaves a small residual, but one that a sensitive calibration may multiply.
"""

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.recipe import Predictor
from training.trust.domain import Domain
from training.trust.signal import normalise

# Large enough to be seen in float32, and small enough to be linear. In units of a scan's spread.
STEP = 2e-3
BLOCK = 256


def sensitivity(predict: Predictor, data: Dataset, domain: Domain) -> Floats:
    """The change in the value for a unit of residual at each point [points], at a typical scan."""
    _, _, spread = normalise(data.spectra, domain.least_spread)
    squares = domain(data.spectra).squares
    typical = int(np.argmin(sum(squares.values())))
    scan, points = data.spectra[typical], data.spectra.shape[1]
    slopes = []
    for start in range(0, points, BLOCK):
        steps = STEP * spread[typical] * np.eye(min(BLOCK, points - start), points, start)
        covariates = np.repeat(data.covariates[typical][None], len(steps), axis=0)
        slopes.append(predict(scan + steps, covariates) - predict(scan - steps, covariates))
    return np.nan_to_num(np.concatenate(slopes)) / (2 * STEP * domain.subspace.weights)
