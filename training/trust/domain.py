"""A calibration's applicability domain: Hotelling's T², the Q residual and the signal checks."""

from dataclasses import dataclass, replace

import numpy as np

from app.models import checks
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Mask, Target
from training.data.splits import grouped_folds, sample_count
from training.graph.operations import take_rows
from training.trust.control_limits import class_limits, control_limit
from training.trust.pca import RESOLUTION, Mahalanobis, Pca, component_count, noise_weights
from training.trust.signal import SignalRanges, normalise, tied_extremes
from training.trust.single_bands import MOST_BANDS, BandRegression

FOLDS = 8
# More scans than this no longer move the limits.
MOST_SCANS = 3000
# Control limits are at 1. With a score above these, a spectrum is rejected.
REJECT_RESIDUAL, REJECT_DISTANCE, REJECT_PEAK, REJECT_SIGNAL = 2.5, 3.0, 3.0, 4.0
# However much a calibration's spectra vary in strength, this factor beyond them is foreign.
REJECT_SCALE_FACTOR = 3.0
# A residual is put down to a wavelength shift when its cosine with one is above this.
SHIFT_COSINE = 0.7
# A new specimen varies in directions where a class's few specimens happened not to.
CLASS_RIDGE = 0.02
# Screening leaves at least this share of the scans, whatever they look like.
LEAST_KEPT = 0.9
# An addition with fewer samples cannot set limits of its own.
FEWEST_ADDED_SAMPLES = 5


@dataclass(frozen=True)
class Statistics:
    """`squares` maps a check to its squared score [n, 1]; `deviation` is [n, points].

    `components` (the PCA scores) and `residuals` are not scaled by any limit. `nearest` [n] is the
    cluster that each scan was measured from, where the domain has several. `by_band` is the
    `BandRegression`'s answer, where there are few bands.
    """

    squares: dict[str, Floats]
    deviation: Floats
    components: Floats
    residuals: Floats
    nearest: Indices | None
    by_band: Floats | None

    @property
    def scores(self) -> Floats:
        """[n, checks], in the order of `Domain.reject_above`."""
        return np.sqrt(np.hstack(list(self.squares.values())))

    def take(self, rows: Indices) -> "Statistics":
        squares = {name: each[rows] for name, each in self.squares.items()}
        arrays = self.deviation[rows], self.components[rows], self.residuals[rows]
        nearest = None if self.nearest is None else self.nearest[rows]
        by_band = None if self.by_band is None else self.by_band[rows]
        return Statistics(squares, *arrays, nearest, by_band)


@dataclass(frozen=True)
class Domain:
    """Raw spectra [n, points] -> their Statistics. Traceable.

    Each class is a cluster with limits of its own, and so is each addition that `--extend` made.
    """

    least_spread: float
    signal: SignalRanges
    pca: Pca
    mahalanobis: Mahalanobis
    peak_limits: Floats  # [clusters, 1]
    residual_limit: float  # of the root mean square deviation
    shifts: Floats  # [points, clusters]
    bands: BandRegression | None = None
    band_limits: Floats | None = None  # [clusters, 1]

    @property
    def reject_above(self) -> dict[str, float]:
        scale = min(REJECT_SIGNAL, 1 + np.log(REJECT_SCALE_FACTOR) / self.signal.scale.reach.item())
        return {
            checks.MAHALANOBIS: REJECT_DISTANCE,
            checks.RESIDUAL: REJECT_RESIDUAL,
            checks.PEAK: REJECT_PEAK,
            checks.SHIFT: REJECT_RESIDUAL,
            checks.SCALE: scale,
            checks.BASELINE: REJECT_SIGNAL,
            checks.SATURATION: REJECT_SIGNAL,
        }

    def __call__(self, spectra: Floats) -> Statistics:
        shapes, level, spread = normalise(spectra, self.least_spread)
        components, residuals = self.pca(shapes)
        distances = self.mahalanobis(components)
        by_band = self.bands(spectra) if self.bands else None
        return self.scaled(spectra, level, spread, components, distances, residuals, by_band)

    def scaled(
        self,
        spectra: Floats,
        level: Floats,
        spread: Floats,
        components: Floats,
        distances: Floats,
        residuals: Floats,
        by_band: Floats | None,
    ) -> Statistics:
        """The statistics of spectra whose parts are already worked out, here or in a fold."""
        points = len(self.shifts)
        shift_limit = np.sqrt(points) * self.residual_limit * SHIFT_COSINE
        nearest = np.argmin(distances, axis=1) if len(self.peak_limits) > 1 else None
        deviation = residuals * of_cluster(1 / self.peak_limits, nearest)
        if nearest is not None:
            distances = np.min(distances, axis=1, keepdims=True)
        squared = np.square(deviation)
        squares = {
            checks.MAHALANOBIS: distances,
            checks.RESIDUAL: squared @ np.full((points, 1), 1 / points / self.residual_limit**2),
            checks.PEAK: np.max(squared, axis=1, keepdims=True),
            checks.SHIFT: worst(np.square(deviation @ (self.shifts / shift_limit))),
            checks.SCALE: np.square(self.signal.scale(np.log(spread))),
            checks.BASELINE: np.square(self.signal.baseline(level)),
            checks.SATURATION: np.square(self.signal.saturation(tied_extremes(spectra))),
        }
        if by_band is not None and self.band_limits is not None:
            in_limits = by_band * of_cluster(1 / self.band_limits, nearest)
            sizes = np.square(in_limits)
            squares[checks.PEAK] = np.maximum(squares[checks.PEAK], worst(sizes))
            # A faulty band also spoils its neighbours' predictions, so only the worst is blamed.
            deviation = np.where(sizes >= squares[checks.PEAK], in_limits, deviation)
        return Statistics(squares, deviation, components, residuals, nearest, by_band)


def of_cluster(table: Floats, nearest: Indices | None) -> Floats | float:
    """Each scan's row of a table [clusters, ...]. Traceable."""
    return float(table.item()) if nearest is None else take_rows(table, nearest)


def worst(squares: Floats) -> Floats:
    """[n, columns] -> [n, 1], at no cost to the graph where there is one column."""
    return squares if squares.shape[1] == 1 else np.max(squares, axis=1, keepdims=True)


def fit_domain(data: Dataset, seed: int = 0) -> tuple[Domain, Statistics]:
    """The domain, and each scan's statistics from a domain that was fitted without its sample.

    Limits come from those, since fitted residuals are too small. Scans that they reject
    are left out of a second fit, or spectra like them would pass later. Only the
    `components` are the final domain's, as each fold has other axes.
    """
    labels = np.unique(
        class_labels(data) * (len(data) + 1) + populations(data), return_inverse=True
    )[1]
    classes = int(labels.max()) + 1
    domain, held_out = _fit(data, labels, classes, np.ones(len(data), bool), seed)
    excess = np.max(held_out.scores / list(domain.reject_above.values()), axis=1)
    kept = excess <= max(1, np.quantile(excess, LEAST_KEPT, method="higher"))
    if kept.all() or len(np.unique(labels[kept])) < classes:
        return domain, held_out
    return _fit(data, labels, classes, kept, seed)


def populations(data: Dataset) -> Indices:
    """Each scan's addition to the calibration, or 0 where it has too few samples of that class."""
    numbers = data.additions
    pairs = class_labels(data) * (len(data) + 1) + numbers
    for pair in np.unique(pairs[numbers > 0]):
        if len(np.unique(data.groups[pairs == pair])) < FEWEST_ADDED_SAMPLES:
            numbers = np.where(pairs == pair, 0, numbers)
    return numbers


def class_labels(data: Dataset) -> Indices:
    """The finest class target's labels. Scans without one are a class of their own."""
    finest = max(data.targets, key=lambda target: len(target.classes))
    values = np.nan_to_num(finest.values, nan=-1) if finest.classes else np.zeros(len(data))
    return np.unique(values, return_inverse=True)[1]


def _fit(
    data: Dataset, labels: Indices, classes: int, kept: Mask, seed: int
) -> tuple[Domain, Statistics]:
    spectra = data.spectra.astype(np.float64, copy=False)
    least_spread = 1e-6 * float(np.median(spectra.std(axis=1))) or 1e-12
    shapes, level, spread = normalise(spectra, least_spread)
    fitted = _thinned(np.flatnonzero(kept), labels, seed)
    components = component_count(len(fitted), shapes.shape[1], classes)
    weights = noise_weights(shapes[fitted], components)
    ridge = CLASS_RIDGE if class_labels(data).any() else 0.0
    bands = BandRegression.fit(spectra[fitted]) if len(data.axis) <= MOST_BANDS else None
    by_band = np.ones_like(spectra) if bands else None

    def fit_shapes(rows: Indices) -> tuple[Pca, Mahalanobis]:
        pca = Pca.fit(shapes[rows], weights, components)
        return pca, Mahalanobis.fit(*pca(shapes[rows]), labels[rows], classes, ridge)

    pca, mahalanobis = fit_shapes(fitted)
    distances, residuals = np.empty((len(data), classes)), np.empty_like(shapes)
    farther = np.empty(len(data))
    strata = Target("class", labels.astype(float), tuple(map(str, range(classes))))
    for others, rows in grouped_folds(replace(data, targets=(strata,)), FOLDS, seed):
        rest = np.intersect1d(others, fitted)
        fold_pca, fold_mahalanobis = fit_shapes(rest) if len(rest) else (pca, mahalanobis)
        scores, residuals[rows] = fold_pca(shapes[rows])
        distances[rows] = fold_mahalanobis(scores)
        if by_band is not None:
            by_band[rows] = BandRegression.fit(spectra[rest if len(rest) else fitted])(
                spectra[rows]
            )
        # A calibration's own scans must pass too, and in a small one they can lie further out.
        both = np.maximum(distances[rows], mahalanobis(pca(shapes[rows])[0]))
        farther[rows] = both[np.arange(len(rows)), labels[rows]]

    def limits(scores: Floats) -> Floats:
        return class_limits(scores[kept], labels[kept], data.groups[kept], classes)

    distance_limits = np.maximum(limits(np.sqrt(farther)), 1.0)
    size = np.maximum(np.sqrt(np.square(residuals).mean(axis=1)), RESOLUTION)
    size_limits = limits(size)
    peaks = np.maximum(np.abs(residuals).max(axis=1), 3 * RESOLUTION) / size_limits[labels]
    peak_limit = control_limit(peaks[kept], sample_count(data))
    domain = Domain(
        least_spread,
        SignalRanges.fit(spectra[kept], level[kept], spread[kept], labels[kept], data.groups[kept]),
        pca,
        mahalanobis.in_units_of(distance_limits),
        peak_limits=peak_limit * size_limits[:, None],
        residual_limit=1 / peak_limit,
        shifts=_shift_directions(pca, shapes, labels, data.axis),
        bands=bands,
        band_limits=None if by_band is None else limits(np.abs(by_band).max(axis=1))[:, None],
    )
    distances /= distance_limits**2
    scores = pca(shapes)[0]
    return domain, domain.scaled(spectra, level, spread, scores, distances, residuals, by_band)


def _thinned(rows: Indices, labels: Indices, seed: int) -> Indices:
    """About MOST_SCANS of `rows` at most, taken from the large classes."""
    if len(rows) <= MOST_SCANS:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    present = np.unique(labels)
    each = -(-MOST_SCANS // len(present))
    return np.sort(np.concatenate([shuffled[labels[shuffled] == c][:each] for c in present]))


def _shift_directions(pca: Pca, shapes: Floats, labels: Indices, axis: Floats) -> Floats:
    """The unit residual [points, classes] that a small wavelength shift leaves in each class."""
    means = np.array([shapes[labels == label].mean(axis=0) for label in np.unique(labels)])
    residuals = pca.split(np.gradient(means, axis, axis=1) * pca.weights)[1]
    directions: Floats = residuals.T / (np.linalg.norm(residuals, axis=1) + 1e-30)
    return directions
