"""Competitive adaptive reweighted sampling (CARS): bands survive by their PLS coefficients."""

import numpy as np

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.data.splits import validation_split
from training.selection.scoring import BandScorer

LEFT_OUT = 0.2


def cars_bands(data: Dataset, seed: int, rounds: int = 50) -> Indices:
    """Ascending points: the survivors of the round with the lowest RMSECV.

    Each round fits PLS to a random part of the samples. It keeps the bands with the largest
    coefficients, in a number that falls exponentially to two, and then draws among those by size.
    """
    random = np.random.default_rng(seed)
    scorer = BandScorer.of(data, seed)
    points = data.spectra.shape[1]
    best = bands = np.arange(points)
    lowest, components = scorer.rmsecv(bands)

    for kept in np.geomspace(points, 2, rounds).round().astype(int):
        rows, _ = validation_split(data, LEFT_OUT, int(random.integers(2**32)))
        shares = scorer.importance(bands, components, rows)
        strongest = np.argsort(-shares, kind="stable")[:kept]
        chances = shares[strongest] / shares[strongest].sum()
        bands = np.unique(random.choice(bands[strongest], points, p=chances))
        error, _ = scorer.rmsecv(bands)
        if error <= lowest:
            best, lowest = bands, error
    return best
