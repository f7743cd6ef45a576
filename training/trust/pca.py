"""Noise-weighted PCA of the SNV spectra, for Hotelling's T² and the Q residual."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from app.spectra.spectrum import Floats, Indices

# More components find little more, and every request pays for each.
COMPONENTS = 24
MOST_COMPONENTS = 40
# Differences below this share of a spectrum's own spread are rounding, in files or in float32.
RESOLUTION = 1e-4
# Each class's covariance is this much its own, and for the rest that of all classes.
OWN_COVARIANCE = 0.5
NOISE_MARGIN = 4


def component_count(scans: int, points: int, classes: int) -> int:
    """Enough to hold the class means and their variation, and few enough to leave a residual."""
    wanted = min(max(COMPONENTS, classes + COMPONENTS // 2), MOST_COMPONENTS)
    return max(1, min(wanted, scans // 4 + classes - 1, scans // 2, points // 4))


def leading_directions(centred: Floats, count: int) -> Floats:
    """Nearly the first principal axes [points, count], in time linear in scans and points."""
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], count + 8))
    for _ in range(2):
        scores = np.linalg.qr(centred @ basis)[0]
        basis = np.linalg.qr(centred.T @ scores)[0]
    rotation = np.linalg.svd(centred @ basis, full_matrices=False)[2]
    directions: Floats = basis @ rotation[:count].T
    return directions


def noise_weights(shapes: Floats, components: int) -> Floats:
    """A weight for each point, so that a detector's noisy ends cannot hide a fault elsewhere."""
    centred = shapes - shapes.mean(axis=0)
    weights = np.ones(shapes.shape[1])
    # The first PCA spends its components on the noise itself, so it takes two rounds.
    for _ in range(2):
        weighted = centred * weights
        directions = leading_directions(weighted, components)
        noise = np.square(weighted - weighted @ directions @ directions.T).mean(axis=0) / weights**2
        # A point stands out from its neighbours only by more than chance would make it.
        noise = np.maximum(noise / 2, uniform_filter1d(noise, max(3, len(noise) // 25)))
        weights = 1 / np.sqrt(noise + np.median(noise) + RESOLUTION**2)
    return weights / float(np.sqrt(np.mean(np.square(weights))))


@dataclass(frozen=True)
class Pca:
    """SNV spectra [n, points] -> scores [n, components] and residuals [n, points]."""

    weights: Floats
    weighted_mean: Floats
    loadings: Floats

    @classmethod
    def fit(cls, shapes: Floats, weights: Floats, components: int) -> "Pca":
        mean = shapes.mean(axis=0) * weights
        return cls(weights, mean, leading_directions(shapes * weights - mean, components))

    def __call__(self, shapes: Floats) -> tuple[Floats, Floats]:
        return self.split(shapes * self.weights - self.weighted_mean)

    def split(self, weighted: Floats) -> tuple[Floats, Floats]:
        scores = weighted @ self.loadings
        return scores, weighted - scores @ self.loadings.T


@dataclass(frozen=True)
class Mahalanobis:
    """PCA scores [n, components] -> Hotelling's T² from each class's mean [n, classes].

    `whitening` [components, classes * components] holds the classes' matrices side by side.
    """

    whitening: Floats
    centres: Floats
    classes: int

    @classmethod
    def fit(
        cls, scores: Floats, residuals: Floats, labels: Indices, classes: int, ridge: float = 0.0
    ) -> "Mahalanobis":
        """`ridge` is the share of the mean variance that every direction is granted."""
        size = scores.shape[1]
        members = [scores[labels == label] for label in range(classes)]
        means = np.array([each.mean(axis=0) if len(each) else np.zeros(size) for each in members])
        within = scores - means[labels]
        pooled = within.T @ within / len(within)
        ridge *= pooled.trace() / size
        # Components of pure noise fit the scans that made them, with a variance that Marchenko and
        # Pastur's law bounds. Unless they are muted, those scans would seem extreme themselves.
        scans, points = residuals.shape
        noise = (np.square(residuals).mean() + RESOLUTION**2) * (1 + np.sqrt(points / scans)) ** 2
        floor = (ridge + NOISE_MARGIN * noise) * np.eye(size)
        matrices = []
        for each, mean in zip(members, means, strict=True):
            own = (each - mean).T @ (each - mean) / max(len(each), 1)
            covariance = pooled + OWN_COVARIANCE * (own - pooled) + floor
            matrices.append(np.linalg.inv(np.linalg.cholesky(covariance)).T)
        centres = np.concatenate([mean @ each for mean, each in zip(means, matrices, strict=True)])
        return cls(np.hstack(matrices), centres, classes)

    def in_units_of(self, limits: Floats) -> "Mahalanobis":
        """The same distances, each divided by its class's control limit."""
        each = np.repeat(limits, len(self.whitening))
        return Mahalanobis(self.whitening / each, self.centres / each, self.classes)

    def __call__(self, scores: Floats) -> Floats:
        whitened = (scores @ self.whitening - self.centres).reshape(
            -1, self.classes, len(self.whitening)
        )
        distances: Floats = np.sum(np.square(whitened), axis=2)
        return distances
