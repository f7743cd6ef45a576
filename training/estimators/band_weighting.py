"""Learning which bands carry the signal, by automatic relevance determination."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d

from app.spectra.spectrum import Floats, Indices
from training.estimators.ridge import RidgeBasis


def band_weightings(
    start: RidgeBasis, responses: Floats, groups: Indices, points: int, smoothing: float
) -> Iterator[tuple[Floats, RidgeBasis]]:
    """Endless rounds of (a gain for each of `start`'s features, the basis of features times gains).

    Each round is MacKay's update of the coefficients' prior variances, pooled over `smoothing`
    neighbouring points because an absorption band spans many. Bands that do not help fade out.
    The first `points` features are the spectrum.
    """

    def pooled(values: Floats) -> Floats:
        return np.concatenate([gaussian_filter1d(values[:points], smoothing), values[points:]])

    variances = start.centred.var(axis=0)
    gains, basis = np.ones(len(variances)), start
    while True:
        ridge = basis.fit(responses)
        energy = pooled(np.square(ridge.coefficients).sum(axis=1) * np.square(gains))
        relevance = energy / (pooled(basis.determination(ridge)) + 1e-300)
        if (total := relevance @ variances) > 0:
            gains = np.sqrt((relevance + 1e-9 * relevance.mean()) / total)
        basis = RidgeBasis(start.centred * gains, groups)
        yield gains, basis
