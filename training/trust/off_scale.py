"""Finds calibration scans that are on another scale than the rest, such as percent for fractions.

Left in, they would stretch the scale check until it passed anything.
"""

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.trust.domain import class_labels
from training.wording import Text

# Scans are on two scales when no scan's strength lies within a gap of this factor.
LEAST_GAP = 6.0
# A blank is weak too, but only a rescaled scan keeps the shape of the others.
LEAST_CORRELATION = 0.8


def without_off_scale(data: Dataset) -> tuple[Dataset, list[tuple[str, Text]]]:
    """The other scans, and the name of each one that was left out, with the reason."""
    factors, labels = np.ones(len(data)), class_labels(data)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        factors[rows] = _scale_factors(data.take(rows))
    if not len(off := np.flatnonzero(factors != 1)):
        return data, []
    if data.added is not None and not data.added[factors == 1].any():
        raise InvalidInputError(
            "The new scans are about {factor:.2g} times as strong as the calibration's.",
            "Say what their values are with --quantity, such as reflectance_percent.",
            code="added_scans_off_scale",
            factor=float(np.median(factors[data.added])),
        )
    reasons = [
        (data.sample_ids[row], Text("off_scale", factor=float(f"{factors[row]:.2g}")))
        for row in off
    ]
    return data.take(np.flatnonzero(factors == 1)), reasons


def _scale_factors(data: Dataset) -> Floats:
    """1 for a scan on the commonest scale, and for any other its strength beside those."""
    spreads = np.maximum(data.spectra.std(axis=1), 1e-300)
    order = np.argsort(spreads)
    scales = np.empty(len(data), np.intp)
    scales[order] = np.cumsum(np.diff(np.log(spreads[order]), prepend=-np.inf) > np.log(LEAST_GAP))
    # An extension joins the calibration's scale, however many scans it brings.
    voters = scales if data.added is None or data.added.all() else scales[~data.added]
    usual = scales == np.bincount(voters).argmax()
    factors = np.ones(len(data))
    shapes = (data.spectra - data.spectra.mean(axis=1, keepdims=True)) / spreads[:, None]
    for row in np.flatnonzero(~usual).tolist():
        alike = (shapes[usual] @ shapes[row]).max() / len(data.axis) > LEAST_CORRELATION
        factor = spreads[row] / np.median(spreads[usual])
        if alike and not _explained(data, row, np.flatnonzero(usual), factor):
            factors[row] = factor
    return factors


def _explained(data: Dataset, row: int, usual: Indices, factor: float) -> bool:
    """Whether a lab value lies far out on the same side, as in a series of dilutions."""
    for target in data.targets:
        others = target.values[np.intersect1d(usual, target.known)]
        if target.kind == "value" and len(others) and (typical := np.median(others)):
            times = target.values[row] / typical
            if (times > np.sqrt(factor)) if factor > 1 else (0 <= times < np.sqrt(factor)):
                return not others.min() <= target.values[row] <= others.max()
    return False
