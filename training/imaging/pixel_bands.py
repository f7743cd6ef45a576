"""Chooses the bands that best tell the classes apart in a noisy pixel.

Bands that were selected on clean spectra tend to sit side by side, and on differences that a
pixel's noise would drown.
"""

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.imaging.pixel_model import RESOLUTION, scatter_rows

BANDS = 35
# These are spread evenly, so that a foreign material shows wherever it absorbs.
SPREAD_BANDS = 16
CLOSEST_PAIRS = 200


def choose_bands(spectra: Floats, labels: Indices, axis: Floats, noise: float) -> Indices:
    """Forward selection, for the least sum of inverse squared distances between classes."""
    points = len(axis)
    if points <= BANDS:
        return np.arange(points)
    means, rows = scatter_rows(spectra, labels, axis)
    # The pixel is scaled by its chosen bands alone, so level and gain can tell nothing.
    rows = np.vstack([rows, np.ones(points), means.mean(axis=0)])
    first, second = np.triu_indices(len(means), 1)
    norms = np.square(means).sum(axis=1)
    closest = np.argsort((norms[:, None] + norms - 2 * means @ means.T)[first, second])
    gaps = means[first[closest[:CLOSEST_PAIRS]]] - means[second[closest[:CLOSEST_PAIRS]]]

    # A pivoted Cholesky factor keeps `gaps` and `variances` conditional on the bands so far.
    white = noise**2 / spectra.var(axis=1).mean() + RESOLUTION**2
    variances = np.square(rows).sum(axis=0) + white
    factor = np.zeros((BANDS, points))
    separations = np.full(len(gaps), 1e-9)
    chosen = ((np.arange(SPREAD_BANDS) + 0.5) * points / SPREAD_BANDS).astype(np.intp).tolist()
    for step in range(BANDS):
        if step == len(chosen):
            confusion = (1 / (separations[:, None] + np.square(gaps) / variances)).sum(axis=0)
            confusion[chosen] = np.inf
            chosen.append(int(confusion.argmin()))
        band = chosen[step]
        deviation = np.sqrt(variances[band])
        factor[step] = (rows[:, band] @ rows - factor[:, band] @ factor) / deviation
        gained = gaps[:, band] / deviation
        separations += np.square(gained)
        gaps -= np.outer(gained, factor[step])
        variances = np.maximum(variances - np.square(factor[step]), white)
    return np.sort(chosen)
