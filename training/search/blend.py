"""Weighing members by their errors on held-out samples."""

import numpy as np
from scipy.optimize import nnls

from app.spectra.spectrum import Floats, Indices

# Draws the weights towards an even mix, as strongly as this many samples would.
SHRINKAGE = 10
SMALLEST_WEIGHT = 0.02
# The most landmarks in all of a graph's Gaussian processes together, which bounds its cost.
LANDMARK_BUDGET = 4000


def blend_weights(errors: Floats, samples: int, landmarks: Indices) -> Floats:
    """Weights [members] that are not negative and sum to one, from errors [members, rows, k].

    The lightest member is dropped until all weigh `SMALLEST_WEIGHT` and fit `LANDMARK_BUDGET`.
    """
    flat = errors.reshape(len(errors), -1)
    products = flat @ flat.T
    penalty = products.diagonal() * SHRINKAGE / samples
    if errors.shape[2] > 1:
        # Where classes lie apart, a member may be flawless by luck: grant each one mistake.
        penalty += errors.shape[1] / samples
    products += np.diag(penalty)
    products = products / (products.diagonal().min() or 1) + 1e-9 * np.eye(len(products))
    weights, kept = np.zeros(len(errors)), np.arange(len(errors))
    while True:
        weights[:] = 0
        weights[kept] = _least_error(products[np.ix_(kept, kept)])
        kept = np.flatnonzero(weights)
        dispensable = kept[weights[kept] < SMALLEST_WEIGHT]
        if not dispensable.size and landmarks[kept].sum() > LANDMARK_BUDGET:
            dispensable = kept[landmarks[kept] > 0]
        if not dispensable.size:
            return weights
        kept = kept[kept != dispensable[weights[dispensable].argmin()]]


def _least_error(products: Floats) -> Floats:
    """Minimise w' products w on the simplex.

    Asking for the sum in one more least-squares row finds the right proportions.
    """
    system = np.vstack([np.linalg.cholesky(products).T, np.ones(len(products))])
    weights: Floats = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(system))[0]
    return weights / float(weights.sum())
