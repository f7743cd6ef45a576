"""How every graph hedges beyond the edge of the ordinary. Instrument corrections undo and redo it.

Stored models have these formulas built in, so they belong to the manifest's format.
"""

import numpy as np

from app.spectra.spectrum import Floats


def doubt_of(scores: Floats) -> Floats:
    """Diagnostics [n, checks] -> [n]: 1 up to the edge, and then the worst score squared.

    A class's log odds are divided by it.
    """
    doubt: Floats = np.square(np.maximum(np.max(scores, axis=1), 1.0))
    return doubt


def widening(low: float, high: float) -> float:
    """What each unit of doubt adds to a half width, for a target calibrated from `low` to `high`.

    A precise calibration is a fragile one, so a multiple of its own interval is not enough. With
    this, the interval is as wide as the whole range from a score of 1.73 on.
    """
    return (high - low) / 4


def widened(half_widths: Floats, doubt: Floats, added: float) -> Floats:
    """`added` is the target's `widening`. A doubt of `1 / doubt` undoes it."""
    return half_widths * doubt + (doubt - 1) * added
