"""Gaussian-process regression with a linear trend and a Matérn 5/2 curve around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from app.spectra.spectrum import Floats, Indices
from training.data.splits import group_means
from training.estimators.ridge import RidgeBasis

# The curve rests on at most this many rows, which bounds both the fit and the graph.
LANDMARKS = 1000
# The kernel's settings are tuned on at most this many.
TUNING_ROWS = 600
# Logs of the trend's variance, the noise's variance and the inverse length scale.
START = (0.0, -5.0, -0.2)
# Their normal prior about those values, which keeps a small set from an extreme kernel.
START_SD = 2.0
BOUNDS = ((-8.0, 8.0), (-16.0, 3.0), (-4.0, 3.0))
# Each block's own log length scale has a standard normal prior about the common one.
BLOCK_BOUNDS = (-5.0, 3.0)


def distances(points: Floats, landmarks: Floats) -> Floats:
    """[points, landmarks]. Traceable."""
    squares = np.square(points).sum(axis=1, keepdims=True) + np.square(landmarks).sum(axis=1)
    apart: Floats = np.sqrt(np.maximum(squares + points @ (-2 * landmarks.T), 0))
    return apart


def matern(distance: Floats) -> Floats:
    similarity: Floats = (1 + distance * (1 + distance * (1 / 3))) * np.exp(-distance)
    return similarity


def _decay(distance: Floats) -> Floats:
    """Minus the slope of `matern`, over the distance."""
    decay: Floats = (1 + distance) * np.exp(-distance) * (1 / 3)
    return decay


@dataclass(frozen=True)
class Curve:
    """Scores [n, d] -> [n, responses], as a weighted sum of similarities to landmarks."""

    inverse_lengths: Floats
    landmarks: Floats
    weights: Floats

    def __call__(self, scores: Floats) -> Floats:
        # The weights are large and nearly cancel, which float32 cannot follow.
        points = scores.astype(np.float64) * self.inverse_lengths
        return (matern(distances(points, self.landmarks)) @ self.weights).astype(scores.dtype)

    def slopes(self, scores: Floats) -> Floats:
        """The gradient at each row: [responses, n, d]."""
        points = scores * self.inverse_lengths
        decay = _decay(distances(points, self.landmarks))
        pulls = [decay @ (self.landmarks * each[:, None]) for each in self.weights.T]
        slopes: Floats = np.array(pulls) - (decay @ self.weights).T[:, :, None] * points
        return slopes * self.inverse_lengths


@dataclass(frozen=True)
class Process:
    """Predicts `features @ trend + curve(scores) + intercept`. The rest is as in `Ridge`."""

    trend: Floats
    curve: Curve
    intercept: Floats
    left_out: Floats
    leverages: Floats


class ProcessBasis:
    """A kernel on a set of rows, on which any number of targets can be fitted at little cost.

    The trend reads `features`, and the curve the scores in `blocks`, side by side. The features
    and each block have unit total variance, and each block has its own inverse length scale.
    """

    def __init__(
        self,
        features: Floats,
        blocks: Sequence[Floats],
        groups: Indices,
        trend_scale: float,
        block_scales: Floats,
    ) -> None:
        self._trend_scale, self._features = trend_scale, features.shape[1]
        self._inverse_lengths = block_scales.repeat([block.shape[1] for block in blocks])
        points = np.hstack(blocks) * self._inverse_lengths
        self._landmarks = landmarks = points[spread_rows(len(points), LANDMARKS)]
        covariance = matern(distances(landmarks, landmarks)) + 1e-9 * np.eye(len(landmarks))
        self._root = np.linalg.cholesky(covariance)
        design = np.hstack([features * trend_scale, _nystrom(points, landmarks, self._root)])
        self._ridge = RidgeBasis(design, groups)

    @classmethod
    def tuned(
        cls, features: Floats, blocks: Sequence[Floats], groups: Indices, targets: Sequence[Floats]
    ) -> "ProcessBasis":
        """With the scales that are likeliest for the targets' responses together."""
        return cls(features, blocks, groups, *_tune(features, blocks, groups, targets))

    def fit(self, responses: Floats) -> Process:
        """Rows of NaN are left out."""
        ridge = self._ridge.fit(responses)
        trend, rest = np.split(ridge.coefficients, [self._features])
        weights = linalg.solve_triangular(self._root.T, rest, check_finite=False)
        curve = Curve(self._inverse_lengths, self._landmarks, weights)
        trend = trend * self._trend_scale
        return Process(trend, curve, ridge.intercept, ridge.left_out, ridge.leverages)


def _nystrom(points: Floats, landmarks: Floats, root: Floats) -> Floats:
    """Nyström features: ridge on them is the process itself while every row is a landmark."""
    if len(points) == len(landmarks):
        return root
    parts = np.array_split(points, len(points) // len(landmarks))  # Bounds the temporaries.
    similarities = (matern(distances(landmarks, part)) for part in parts)
    return np.vstack([linalg.solve_triangular(root, each, lower=True).T for each in similarities])


def spread_rows(rows: int, most: int) -> Indices:
    """At most `most` rows, drawn the same way each time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _tune(
    features: Floats, blocks: Sequence[Floats], groups: Indices, targets: Sequence[Floats]
) -> tuple[float, Floats]:
    """The trend's scale and each block's inverse length scale, by marginal likelihood."""
    complete = ~np.isnan(np.hstack(targets)).any(axis=1)
    responses, groups = np.hstack(targets)[complete], groups[complete]
    # Replicate scans share one lab value. As separate rows they would suggest it has no noise.
    samples = np.unique(np.column_stack([groups, responses]), axis=0, return_inverse=True)[1]
    chosen = spread_rows(samples.max() + 1, TUNING_ROWS)
    x, y, *scores = (
        group_means(each[complete], samples)[chosen]
        for each in (features, np.hstack(targets), *blocks)
    )
    y = y - y.mean(axis=0)
    rows, linear = len(y), x @ x.T
    squares = np.array([np.square(distances(each, each)).ravel() for each in scores])

    start = np.pad(START, (0, len(blocks)))
    precision = np.append(np.full(len(START), START_SD**-2), np.ones(len(blocks)))

    def inverse_lengths(logs: Floats) -> Floats:
        each: Floats = np.exp(logs[2] + logs[3:]) / len(blocks) ** 0.5
        return each

    def loss(logs: Floats) -> tuple[float, Floats]:
        (trend, noise), stretch = np.exp(logs[:2]), np.square(inverse_lengths(logs))
        distance = np.sqrt(stretch @ squares).reshape(rows, rows)
        covariance = matern(distance) + trend * linear + 1
        covariance.flat[:: rows + 1] += noise
        value, slope = _log_loss(covariance, y, len(targets))
        by_block = -stretch * (squares @ (slope * _decay(distance)).ravel())
        common = [trend * np.vdot(slope, linear), noise * slope.trace(), by_block.sum()]
        pull = (logs - start) * precision
        # Scaled so that the optimiser's first step, which is the gradient, is of a useful size.
        return (value + pull @ (logs - start) / 2) / rows**0.5, (
            np.append(common, by_block) + pull
        ) / rows**0.5

    best = optimize.minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[*BOUNDS, *[BLOCK_BOUNDS] * len(blocks)],
        options={"maxfun": 30, "ftol": 1e-4},
    ).x
    return float(np.exp(best[0] / 2)), inverse_lengths(best)


def _log_loss(covariance: Floats, y: Floats, targets: int) -> tuple[float, Floats]:
    """Minus the log likelihood, and its gradient in the covariance, as means over the targets.

    Each target has its own columns of `y`, and the overall scale that suits it best.
    """
    rows = len(y)
    root = linalg.cholesky(covariance, lower=True, check_finite=False)
    duals = linalg.cho_solve((root, True), y, check_finite=False)
    misfits = (y * duals).reshape(rows, targets, -1).sum(axis=(0, 2)) / rows + 1e-300
    triangle = linalg.lapack.dpotri(root, lower=True)[0]
    scaled = duals / (targets * misfits.repeat(y.shape[1] // targets))
    slope = triangle + triangle.T - duals @ scaled.T
    slope.flat[:: rows + 1] -= triangle.diagonal()
    return rows * np.log(misfits).mean() / 2 + np.log(root.diagonal()).sum(), slope / 2
