"""The directions in which a Gaussian process measures distance.

Each function gives matrices [features, d] that turn centred features into scores of unit total
variance.
"""

import numpy as np

from app.spectra.spectrum import Floats
from training.estimators.gaussian_process import Process
from training.estimators.ridge import RidgeBasis, principal_axes

COMPONENTS = 60
REGIONS = 8
COMPONENTS_A_REGION = 15


def scaled_axes(basis: RidgeBasis, whitening: float = 0.5, components: int = COMPONENTS) -> Floats:
    """Principal axes, scaled part of the way to equal variance.

    Unscaled, distances see little but scatter; fully whitened, they see mostly noise.
    """
    values, directions = basis.values[:components], basis.directions[:, :components]
    return _scaled(basis.centred, values, directions, whitening)


def regional_axes(x: Floats, points: int) -> list[Floats]:
    """Axes for each stretch of the spectrum, and for each covariate after its `points`."""
    stretches = np.array_split(np.arange(points), min(REGIONS, points))
    blocks: list[Floats] = []
    for columns in (*stretches, *np.arange(points, x.shape[1])[:, None]):
        values, directions = (a[..., :COMPONENTS_A_REGION] for a in principal_axes(x[:, columns]))
        own = _scaled(x[:, columns], values, directions, whitening=0.5)
        blocks.append(np.zeros((x.shape[1], own.shape[1])))
        blocks[-1][columns] = own
    return blocks


def steepest_axes(x: Floats, axes: Floats, process: Process) -> Floats:
    """`axes`, stretched along the directions in which the process fitted on them changes most.

    This is one step of a recursive feature machine, which uses the gradients' mean outer product.
    """
    scores = x @ axes
    tilt = np.linalg.lstsq(scores, x @ process.trend)[0]
    slopes = (process.curve.slopes(scores) + tilt.T[:, None]).reshape(-1, axes.shape[1])
    values, directions = np.linalg.eigh(slopes.T @ slopes)
    return _normalised(x, axes @ directions * (values / (values[-1] or 1) + 1e-8) ** 0.25)


def _scaled(x: Floats, values: Floats, directions: Floats, whitening: float) -> Floats:
    return _normalised(x, x.T @ directions / values ** ((1 + whitening) / 2))


def _normalised(x: Floats, axes: Floats) -> Floats:
    if not axes.size:  # The spectra are all alike.
        return np.zeros((len(axes), 1))
    normalised: Floats = axes / (np.sqrt((x @ axes).var(axis=0).sum()) or 1)
    return normalised
