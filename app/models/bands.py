"""Names the stretches of an axis where a spectrum departs most."""

from collections.abc import Sequence

import numpy as np

from app.spectra.spectrum import Floats

Band = tuple[float, float]

MOST_BANDS = 4
# Points at fault belong to one band when no more than this share of the axis parts them.
BAND_GAP = 0.02


def worst_bands(size: Floats, axis: Sequence[float]) -> list[Band]:
    """The ranges of `axis` where `size` [points] is largest, in ascending order."""
    peak, gap = size.max(), max(2, round(BAND_GAP * len(axis)))
    # A point above 1 is at fault. If none is, or nearly all are, name only the largest.
    (points,) = (size >= max(min(1, 0.8 * peak), 0.5 * peak)).nonzero()
    if not len(points):
        return []
    breaks = [0, *((points[1:] - points[:-1] > gap).nonzero()[0] + 1).tolist(), len(points)]
    worst = (-np.maximum.reduceat(size[points], breaks[:-1])).argsort()[:MOST_BANDS].tolist()
    edges = ((points[breaks[at]], points[breaks[at + 1] - 1]) for at in worst)
    pairs = ([float(f"{axis[end]:.5g}") for end in band] for band in edges)
    return sorted((min(pair), max(pair)) for pair in pairs)
