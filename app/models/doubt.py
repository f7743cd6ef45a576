"""How a graph widens a suspect scan's interval and flattens its probabilities.

Instrument corrections undo and redo this. Stored models have the formulas built in, so they belong
to the manifest's format.
"""

import numpy as np

from app.spectra.spectrum import Floats


def doubt_of(scores: Floats) -> Floats:
    """Diagnostics [n, checks] -> [n]: 1 up to the control limit, and then the worst score squared.

    A class's log odds are divided by it.
    """
    doubt: Floats = np.square(np.maximum(np.max(scores, axis=1), 1.0))
    return doubt


def widened(half_widths: Floats, doubt: Floats, growth: float) -> Floats:
    """`growth` is the target's metric `half_width_growth`. Widening by `1 / doubt` undoes it."""
    return half_widths * doubt + (doubt - 1) * growth
