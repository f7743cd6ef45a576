"""How a graph widens a suspect scan's interval and flattens its probabilities.

Instrument corrections undo and redo this. Stored models have the formulas built in, so they belong
to the manifest's format.
"""

from collections.abc import Sequence

import numpy as np

from app.spectra.spectrum import Floats


def doubt_of(scores: Floats) -> Floats:
    """Diagnostics [n, checks] -> [n]: 1 up to the control limit, and then the worst score squared.

    A class's log odds are divided by it.
    """
    doubt: Floats = np.square(np.maximum(np.max(scores, axis=1), 1.0))
    return doubt


def widened(half_widths: Floats, doubt: Floats, growth: float) -> Floats:
    """The widening of a target that has the metric `half_width_growth`, and no `widening`.

    Widening by `1 / doubt` undoes it.
    """
    return half_widths * doubt + (doubt - 1) * growth


def excess_of(scores: Floats) -> Floats:
    """The square of how far each score [n, checks] lies past its control limit."""
    excess: Floats = np.square(np.maximum(scores - 1, 0))
    return excess


def widened_at_rates(half_widths: Floats, scores: Floats, rates: Sequence[float]) -> Floats:
    """Each check's excess adds to the variance. `rates` [checks] are a target's `widening`."""
    wider: Floats = np.sqrt(np.square(half_widths) + excess_of(scores) @ np.square(rates))
    return wider


def unwidened_at_rates(half_widths: Floats, scores: Floats, rates: Sequence[float]) -> Floats:
    """The inverse of `widened_at_rates`."""
    variances = np.square(half_widths) - excess_of(scores) @ np.square(rates)
    ordinary: Floats = np.sqrt(np.maximum(variances, 0))
    return ordinary
