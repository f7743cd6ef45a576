"""Bootstrapping soft shrinkage (BOSS): weak bands are drawn less often, rather than struck out."""

import numpy as np

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.selection.scoring import BandScorer

BEST_SHARE = 0.1


def boss_bands(data: Dataset, seed: int, subsets: int = 50) -> Indices:
    """Ascending points: of all the subsets drawn, the one with the lowest RMSECV.

    Each round draws `subsets` of them by weighted bootstrap. The coefficients of the best tenth
    give the next weights, and the subsets' mean size is the next number of draws.
    """
    random = np.random.default_rng(seed)
    scorer = BandScorer.of(data, seed)
    draws = points = data.spectra.shape[1]
    best = np.arange(points)
    lowest, components = scorer.rmsecv(best)
    weights = np.ones(points)

    while draws > 1:
        bootstrap = random.choice(points, (subsets, draws), p=weights / weights.sum())
        drawn = [np.unique(bands) for bands in bootstrap]
        scores = [scorer.rmsecv(bands, components) for bands in drawn]
        ranked = sorted(range(subsets), key=scores.__getitem__)
        if scores[ranked[0]][0] <= lowest:
            best, lowest = drawn[ranked[0]], scores[ranked[0]][0]

        weights = np.zeros(points)
        for subset in ranked[: max(round(BEST_SHARE * subsets), 1)]:
            weights[drawn[subset]] += scorer.importance(drawn[subset], scores[subset][1])
        draws = min(round(sum(map(len, drawn)) / subsets), draws - 1)
    return best
