"""Rows that a fit is better without: exact copies, and reference values that cannot be right."""

from itertools import islice

import numpy as np
from scipy.ndimage import median_filter

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import sample_count
from training.estimators.band_weighting import reweighted_ridges
from training.estimators.gaussian_process import fit_process, spread_rows
from training.estimators.kernel_axes import half_whitened_axes
from training.preprocessing import Treatment
from training.search.blend import blend_weights
from training.search.candidates import PROCESS_WORK
from training.search.features import Features
from training.search.members import SHAPING_ROWS

# In robust SDs of the studentised errors. Errors on real samples have long tails, and dropping a
# rare but true value costs more than keeping a slightly wrong one: hence the high second limit.
DOUBTFUL = 3.0
IMPLAUSIBLE = 7.0
MOST_DROPPED = 0.05
FEWEST_SAMPLES = 20
NEIGHBOURING_SAMPLES = 15
SCREENING_WORK = 2 * (4 + 2 * PROCESS_WORK)


def distinct_rows(data: Dataset) -> Indices:
    """The first of each set of identical rows, whose agreement would pass for a lack of noise."""
    table = np.column_stack([data.spectra, data.covariates, data.target.values, data.groups])
    first = {row.tobytes(): at for at, row in reversed(list(enumerate(table)))}
    return np.sort(list(first.values()))


def plausible_rows(data: Dataset, rows: Indices) -> Indices:
    """Those of `rows` whose reference value agrees with what the other samples predict."""
    samples = len(np.unique(data.groups[rows]))
    if data.target.classes or samples < FEWEST_SAMPLES:
        return rows
    surprise = _studentised_errors(data.take(rows))
    # With few samples, the errors' SD is itself in doubt.
    limit = IMPLAUSIBLE * (1 + FEWEST_SAMPLES / samples)
    least = float(np.quantile(surprise, 1 - MOST_DROPPED, method="lower"))
    return rows[surprise <= max(limit, least)]


def _studentised_errors(data: Dataset) -> Floats:
    """Each row's error when its sample is left out, allowing for how unusual its spectrum is.

    A wrong value spoils its neighbours' predictions, and hides among them. So doubtful values are
    replaced by their predictions, and every row is judged again.
    """
    y = trusted = data.target.values
    views = [
        Features.fit(treatment, data.spectra, data.covariates)(data.spectra, data.covariates)
        for treatment in (Treatment(), Treatment(1), Treatment(2, snv="after"))
    ]
    neighbours = NEIGHBOURING_SAMPLES * len(data) // sample_count(data)
    replaced = np.zeros(len(y), bool)
    # Among many rows, one value sways its neighbours less.
    for _ in range(4 if len(y) < 300 else 2):
        predicted, spread = _blended(*_screening_models(views, trusted[:, None], data), trusted)
        errors = np.abs(y - predicted) / spread
        surprise: Floats = errors / _usual_error(errors, predicted, neighbours)
        # The worst go first: the others may be no more than their victims.
        among_worst = replaced | (surprise > 0.7 * surprise[~replaced].max())
        doubtful = among_worst & (surprise > DOUBTFUL)
        if np.array_equal(doubtful, replaced):
            break
        replaced, trusted = doubtful, np.where(doubtful, predicted, y)
    return surprise


def _usual_error(errors: Floats, predicted: Floats, neighbours: int) -> Floats:
    """A robust SD for each row: that of all rows or, if larger, of those predicted alike.

    A lab's error often grows with the value, and is nil where the analyte is absent.
    """
    order = predicted.argsort()
    nearby = np.empty_like(errors)
    nearby[order] = median_filter(errors[order], neighbours, mode="mirror") / 0.674
    usual: Floats = np.maximum(nearby, np.quantile(errors, 0.8) / 1.28 or np.inf)
    return usual


def _blended(left_out: Floats, leverages: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The screening models' weighted leave-one-sample-out prediction, and its relative SE."""
    weights = blend_weights((left_out - y)[..., None], len(y), np.zeros(len(left_out), np.intp))
    predicted = weights @ left_out
    spreads = (1 - leverages).clip(1e-13) ** -0.5
    spread = weights @ (spreads / np.median(spreads, axis=1, keepdims=True))
    # Where the spectrum itself points to an extreme value, larger errors are natural.
    offsets = np.abs(predicted - np.median(predicted))
    return predicted, spread * np.maximum(offsets / (np.quantile(offsets, 0.95) or np.inf), 1)


def _screening_models(views: list[Floats], y: Floats, data: Dataset) -> tuple[Floats, Floats]:
    """Left-out predictions and leverages [views, rows].

    The first view gets a band-weighted ridge, and each other a Gaussian process.
    """
    raw, *treated = views
    points = data.spectra.shape[1]
    _, ridge = next(islice(reweighted_ridges(raw, y, data.groups, points, smoothing=8), 3, None))
    left_out, leverages = [ridge.left_out], [ridge.leverages()]
    for x in treated:
        scores = x @ half_whitened_axes(x[spread_rows(len(x), SHAPING_ROWS)])
        process = fit_process(x, [scores], y, data.groups)
        left_out.append(process.left_out)
        leverages.append(process.leverages)
    return np.hstack(left_out).T, np.array(leverages)
