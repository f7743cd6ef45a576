"""Partial least squares, for one response or several, with every component count from one fit."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats

# A component whose scores are this small beside the data is rounding error.
EXHAUSTED = 1e-20


@dataclass(frozen=True)
class Pls:
    """Centred, never scaled. Components past the rank of the data are zero, and change nothing.

    `weights`, `rotations` and `loadings` are [points, components] and `scores` is [rows,
    components]. `y_loadings` is [components] for one response, or [components, responses].
    """

    x_mean: Floats
    y_mean: Floats
    weights: Floats
    rotations: Floats
    loadings: Floats
    y_loadings: Floats
    scores: Floats

    @property
    def components(self) -> int:
        return int(self.weights.shape[1])

    def coefficients(self, components: int | None = None) -> Floats:
        """[points] or [points, responses], to multiply centred spectra by."""
        return self.rotations[:, :components] @ self.y_loadings[:components]

    def transform(self, x: Floats, components: int | None = None) -> Floats:
        """Scores [n, components]. Traceable."""
        return (x - self.x_mean) @ self.rotations[:, :components]

    def predict(self, x: Floats, components: int | None = None) -> Floats:
        """[n] or [n, responses]. Traceable."""
        return (x - self.x_mean) @ self.coefficients(components) + self.y_mean

    def predict_all(self, x: Floats) -> Floats:
        """[components, n] or [components, n, responses]; entry 0 uses one component."""
        terms: Floats = np.einsum("na,a...->an...", self.transform(x), self.y_loadings)
        predictions: Floats = terms.cumsum(axis=0) + self.y_mean
        return predictions


def fit_pls(x: Floats, y: Floats, components: int) -> Pls:
    """Fit `y` [n] or [n, responses] to `x` [n, points].

    Dayal and MacGregor's first kernel algorithm: NIPALS's result, without deflating `x`.
    """
    x_mean, y_mean = x.mean(axis=0, dtype=np.float64), y.mean(axis=0, dtype=np.float64)
    centred = x - x_mean
    covariance = centred.T @ (y - y_mean).reshape(len(x), -1)
    negligible = EXHAUSTED * np.vdot(centred, centred)
    weights, rotations, loadings = np.zeros((3, components, x.shape[1]))
    y_loadings = np.zeros((components, covariance.shape[1]))
    scores = np.zeros((components, len(x)))
    spent = EXHAUSTED**0.7 * np.sqrt(np.vdot(covariance, covariance))

    for a in range(min(components, len(x) - 1, x.shape[1])):
        weight = _dominant_direction(covariance)
        length = np.sqrt(weight @ weight)
        if not length > spent:
            break
        weight = weight / length
        rotation = weight - (loadings[:a] @ weight) @ rotations[:a]
        score = centred @ rotation
        energy = score @ score
        if not energy > negligible:
            break
        weights[a], rotations[a], scores[a] = weight, rotation, score
        loadings[a] = score @ centred / energy
        y_loadings[a] = rotation @ covariance / energy
        covariance -= (energy * loadings[a])[:, None] * y_loadings[a]

    y_loadings = y_loadings.reshape(components, *y.shape[1:])
    return Pls(x_mean, y_mean, weights.T, rotations.T, loadings.T, y_loadings, scores.T)


def _dominant_direction(covariance: Floats) -> Floats:
    if covariance.shape[1] == 1:
        return covariance[:, 0]
    direction: Floats = covariance @ np.linalg.eigh(covariance.T @ covariance)[1][:, -1]
    return direction
