"""The checks that depend on a measured target: the residual's influence on it, and its range."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import grouped_folds, sample_count
from training.estimators.partial_least_squares import fit_pls
from training.recipe import Predictor
from training.trust.control_limits import control_limit
from training.trust.domain import FOLDS, Domain, Statistics

# Large enough to be seen in float32, and small enough to be linear. In units of a scan's spread.
STEP = 2e-3
BLOCK = 256
# Among few bands a small fault looks like analyte, so the limit passes only this share of scans.
BAND_SHARE = 0.95
# The linear estimate's range reaches this many of its own errors past the lab values.
MARGIN = 2.0


@dataclass(frozen=True)
class ValueChecks:
    """Residuals @ `influence` is the influence score. PCA scores @ `line` is a linear estimate.

    Networks and kernels level off at the end of the range, and would pass a far richer sample as
    one just inside it. So the linear estimate must lie within its range too. Where there are
    few bands, each band's own residual times `band_influence` is an influence score as well.
    """

    influence: Floats
    value_range: tuple[float, float]
    line: Floats
    line_range: tuple[float, float]
    band_influence: Floats | None

    @classmethod
    def fit(
        cls,
        data: Dataset,
        predict: Predictor,
        half_width: float,
        domain: Domain,
        statistics: Statistics,
        seed: int,
    ) -> "ValueChecks":
        """`data` came from `for_target`, `statistics` are its own and `half_width` is typical."""
        (slopes, spread), lab = _sensitivity(predict, data, domain), data.target.values
        # A move that stays inside the interval does no harm, however unusual it is.
        influence = slopes / domain.pca.weights
        moves = np.abs(statistics.residuals @ influence)
        influence /= max(control_limit(moves, sample_count(data)), half_width)
        by_band = None
        if domain.bands and statistics.by_band is not None:
            by_band = np.abs(slopes) / (spread * domain.bands.matrix.diagonal())
            moves = np.abs(statistics.by_band * by_band).max(axis=1)
            by_band /= max(np.quantile(moves, BAND_SHARE), half_width / 2)
        value_range = (float(lab.min() - half_width), float(lab.max() + half_width))
        return cls(influence, value_range, *_fit_line(data, statistics.components, seed), by_band)


def _sensitivity(predict: Predictor, data: Dataset, domain: Domain) -> tuple[Floats, float]:
    """The value's change [points] for a step of one SD at each point of a typical scan; that SD."""
    candidates = data.take(np.arange(0, len(data), 1 + len(data) // BLOCK))
    typical = int(np.argmin(sum(domain(candidates.spectra).squares.values())))
    scan, points = candidates.spectra[typical], len(data.axis)
    slopes = []
    for start in range(0, points, BLOCK):
        steps = STEP * scan.std() * np.eye(min(BLOCK, points - start), points, start)
        covariates = np.repeat(candidates.covariates[typical][None], len(steps), axis=0)
        slopes.append(predict(scan + steps, covariates) - predict(scan - steps, covariates))
    return np.nan_to_num(np.concatenate(slopes)) / (2 * STEP), float(scan.std())


def _fit_line(data: Dataset, components: Floats, seed: int) -> tuple[Floats, tuple[float, float]]:
    """PLS coefficients for the PCA scores, and the range of their estimate less its intercept."""
    lab, most = data.target.values, components.shape[1]
    held_out = np.empty((most, len(lab)))
    for fitted, rows in grouped_folds(data, FOLDS, seed):
        line = fit_pls(components[fitted], lab[fitted], most)
        held_out[:, rows] = line.predict_all(components[rows])
    errors = np.sqrt(np.square(held_out - lab).mean(axis=1))
    best = int(errors.argmin())
    line = fit_pls(components, lab, best + 1)
    intercept = line.y_mean - line.x_mean @ line.coefficients()
    # Where the truth is curved, the line overshoots at the ends by more than its usual error.
    low, high = np.quantile(held_out[best], [0.01, 0.99])
    low = min(low, lab.min() - MARGIN * errors[best])
    high = max(high, lab.max() + MARGIN * errors[best])
    return line.coefficients(), (float(low - intercept), float(high - intercept))
