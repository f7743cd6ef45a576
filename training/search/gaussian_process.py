"""Gaussian-process regression with a linear trend and a Matérn 3/2 curve around it."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from app.spectra.spectrum import Floats, Indices
from training.data.splits import group_means
from training.search.ridge import Ridge, fit_ridge

# The curve rests on at most this many rows, which bounds both the fit and the graph.
LANDMARKS = 1000
# The kernel's three settings are tuned on at most this many.
TUNING_ROWS = 600
# Logs of the trend's variance, the noise's variance and the inverse length scale.
START = (0.0, -5.0, -0.5)
BOUNDS = ((-8.0, 8.0), (-16.0, 3.0), (-4.0, 3.0))


def distances(points: Floats, landmarks: Floats) -> Floats:
    """[points, landmarks]. Traceable."""
    squares = np.square(points).sum(axis=1, keepdims=True) + np.square(landmarks).sum(axis=1)
    return np.sqrt(np.maximum(squares + points @ (-2 * landmarks.T), 0))


def matern(distance: Floats) -> Floats:
    similarity: Floats = (1 + distance) * np.exp(-distance)
    return similarity


@dataclass(frozen=True)
class Curve:
    """Scores [n, d] -> [n, responses], as a weighted sum of similarities to landmarks."""

    sharpness: float
    landmarks: Floats
    weights: Floats

    def __call__(self, scores: Floats) -> Floats:
        # The weights are large and nearly cancel, which float32 cannot follow.
        points = scores.astype(np.float64) * self.sharpness
        return (matern(distances(points, self.landmarks)) @ self.weights).astype(scores.dtype)

    def slopes(self, scores: Floats) -> Floats:
        """The gradient at each row: [responses, n, d]."""
        points = scores * self.sharpness
        decay = np.exp(-distances(points, self.landmarks))
        pulls = [decay @ (self.landmarks * each[:, None]) for each in self.weights.T]
        slopes: Floats = np.array(pulls) - (decay @ self.weights).T[:, :, None] * points
        return slopes * self.sharpness


@dataclass(frozen=True)
class Process:
    """Predicts `features @ trend + curve(scores) + ridge.intercept`."""

    trend: Floats
    curve: Curve
    ridge: Ridge


def fit_process(features: Floats, scores: Floats, responses: Floats, groups: Indices) -> Process:
    """The trend reads `features` and the curve `scores`; both have unit total variance."""
    trend_scale, sharpness = _tune(features, scores, responses, groups)
    points = scores * sharpness
    landmarks = points[spread_rows(len(points), LANDMARKS)]
    covariance = matern(distances(landmarks, landmarks)) + 1e-9 * np.eye(len(landmarks))
    root = np.linalg.cholesky(covariance)
    # Ridge on these features is the process itself while every row is a landmark (Nyström).
    basis = root
    if len(landmarks) < len(points):
        basis = linalg.solve_triangular(root, matern(distances(landmarks, points)), lower=True).T
    ridge = fit_ridge(np.hstack([features * trend_scale, basis]), responses, groups)
    trend, rest = np.split(ridge.coefficients, [features.shape[1]])
    weights = linalg.solve_triangular(root.T, rest)
    return Process(trend * trend_scale, Curve(sharpness, landmarks, weights), ridge)


def spread_rows(rows: int, most: int) -> Indices:
    """At most `most` rows, drawn the same way each time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _tune(
    features: Floats, scores: Floats, responses: Floats, groups: Indices
) -> tuple[float, float]:
    """The trend's scale and the inverse length scale that maximise the marginal likelihood."""
    # Replicate scans share one lab value. As separate rows they would suggest it has no noise.
    samples = np.unique(np.column_stack([groups, responses]), axis=0, return_inverse=True)[1]
    chosen = spread_rows(samples.max() + 1, TUNING_ROWS)
    x, t, y = (group_means(each, samples)[chosen] for each in (features, scores, responses))
    y = y - y.mean(axis=0)
    rows, linear, apart = len(y), x @ x.T, distances(t, t)

    def loss(logs: Floats) -> tuple[float, Floats]:
        trend, noise, sharpness = np.exp(logs)
        distance = apart * sharpness
        decay = np.exp(-distance)
        covariance = (1 + distance) * decay + trend * linear + 1
        covariance.flat[:: rows + 1] += noise
        root = linalg.cholesky(covariance, lower=True, check_finite=False)
        duals = linalg.cho_solve((root, True), y, check_finite=False)
        misfit = np.vdot(y, duals) / rows + 1e-300  # The overall scale is profiled out.
        value = rows * np.log(misfit) + 2 * np.log(root.diagonal()).sum()
        half = linalg.lapack.dpotri(root, lower=True)[0]
        slope = half + half.T - duals @ (duals.T / misfit)
        slope.flat[:: rows + 1] -= half.diagonal()
        gradient = [
            trend * np.vdot(slope, linear),
            noise * slope.trace(),
            -np.vdot(slope, np.square(distance) * decay),
        ]
        # Scaled so that the optimiser's first step, which is the gradient, is of a useful size.
        return value / (2 * rows**0.5), np.array(gradient) / (2 * rows**0.5)

    options: dict[str, float] = {"maxfun": 25, "ftol": 1e-4}
    best = optimize.minimize(loss, START, jac=True, bounds=BOUNDS, options=options).x
    return float(np.exp(best[0] / 2)), float(np.exp(best[2]))
