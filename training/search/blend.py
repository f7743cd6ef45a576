"""Weighing members by their errors on held-out samples, and by what wobble does to them."""

import numpy as np
from scipy.optimize import nnls

from app.spectra.spectrum import Floats, Indices

# Draws the weights towards an even mix, as strongly as this many samples would.
SHRINKAGE = 10
SMALLEST_WEIGHT = 0.02
# The most landmarks in all of a graph's Gaussian processes together, which bounds its cost.
LANDMARK_BUDGET = 4000
# No table says how much its instrument will wobble. So a blend is fitted to the strongest of these
# multiples of the ordinary that raises its error on the scans as they are by at most this factor.
WOBBLE_STRENGTHS = (4, 2, 1, 0.5, 0.25, 0.1)
PRICE_OF_ROBUSTNESS = 1.02


def blend_weights(
    errors: Floats, samples: int, landmarks: Indices, changes: Floats | None = None
) -> Floats:
    """Weights [members] that are not negative and sum to one, from errors [members, rows, k].

    `changes`, of the same shape, are what an ordinary wobble did to the predictions.
    The lightest member is dropped until all weigh `SMALLEST_WEIGHT` and fit `LANDMARK_BUDGET`.
    """
    # Where classes lie apart, a member may be flawless by luck: grant each one mistake.
    mistake = errors.shape[1] / samples if errors.shape[2] > 1 else 0

    def penalised(products: Floats) -> Floats:
        products = products + np.diag(products.diagonal() * SHRINKAGE / samples + mistake)
        scaled: Floats = products / (products.diagonal().min() or 1)
        return scaled + 1e-9 * np.eye(len(products))

    plain = _products(errors)

    def error(products: Floats) -> float:
        weights = _least_error(products)
        return float(weights @ plain @ weights + mistake)

    products = penalised(plain)
    if changes is not None:
        brittleness, allowed = _products(changes), PRICE_OF_ROBUSTNESS**2 * error(products)
        robust = (penalised(plain + each**2 * brittleness) for each in WOBBLE_STRENGTHS)
        products = next((each for each in robust if error(each) <= allowed), products)
    return _pruned(products, landmarks)


def _products(errors: Floats) -> Floats:
    flat = errors.reshape(len(errors), -1)
    return flat @ flat.T


def _pruned(products: Floats, landmarks: Indices) -> Floats:
    weights, kept = np.zeros(len(products)), np.arange(len(products))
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
