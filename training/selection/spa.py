"""The successive projections algorithm (SPA): bands that repeat each other least."""

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import Split, grouped_folds
from training.selection.scoring import FOLDS

MAX_BANDS = 30
# Neighbouring bands start nearly the same chain, so a long axis need not try them all.
MAX_STARTS = 64
# A band of which less than this share of the variance is left adds only rounding error.
NEGLIGIBLE_VARIANCE = 1e-10


def spa_bands(data: Dataset, seed: int, count: int | None = None) -> Indices:
    """Ascending points of the chain whose linear regression has the lowest RMSECV.

    Without `count`, the chain's length is chosen in the same way, up to 30.
    """
    spectra = data.spectra - data.spectra.mean(axis=0, dtype=np.float64)
    wanted, folds = data.target.responses, grouped_folds(data, FOLDS, seed)
    longest = count or min(MAX_BANDS, max(min(len(train) for train, _ in folds) - 2, 1))
    varying = np.flatnonzero(np.ptp(spectra, axis=0) > 0)

    best, lowest = varying[:1], np.inf
    for start in varying[:: -(-len(varying) // MAX_STARTS)]:
        chain = projection_chain(spectra, start, longest)
        errors = _errors_by_length(spectra[:, chain], wanted, folds)
        length = len(chain) if count else int(errors.argmin()) + 1
        if errors[length - 1] < lowest:
            best, lowest = chain[:length], errors[length - 1]
    return np.sort(best)


def projection_chain(centred: Floats, start: int, length: int) -> Indices:
    """From `start`, add each time the band with the most left outside the span of those chosen.

    This is a pivoted Cholesky factorisation of the bands' covariance, which is never formed.
    """
    left = np.square(centred).sum(axis=0)
    negligible = NEGLIGIBLE_VARIANCE * left.max()
    factor = np.zeros((length, centred.shape[1]))
    chain = [start]
    for step in range(length - 1):
        band = chain[-1]
        overlap = centred[:, band] @ centred - factor[:step, band] @ factor[:step]
        factor[step] = overlap / np.sqrt(left[band])
        left = left - factor[step] ** 2
        if left.max() <= negligible:
            break
        chain.append(int(left.argmax()))
    return np.array(chain)


def _errors_by_length(bands: Floats, wanted: Floats, folds: list[Split]) -> Floats:
    """Squared errors of the regressions on the first 1, 2, ... bands, from one QR a fold."""
    design = np.column_stack([np.ones(len(bands)), bands / np.abs(bands).max(axis=0)])
    errors = np.zeros(design.shape[1])
    # A trace of ridge keeps the factor invertible where a fold has fewer scans than bands.
    ridge = 1e-8 * np.eye(design.shape[1])
    for train, test in folds:
        basis, triangle = np.linalg.qr(np.vstack([design[train], ridge]))
        scores = np.linalg.solve(triangle.T, design[test].T)
        effects = basis[: len(train)].T @ wanted[train]
        predicted = np.cumsum(scores[:, :, None] * effects[:, None, :], axis=0)
        errors += np.square(predicted - wanted[test]).sum(axis=(1, 2))
    return errors[1:]
