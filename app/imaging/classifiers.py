"""Gives each pixel a class, by a model's pixel graph or else by its main graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.imaging.survey import estimate_noise
from app.models.model import Model
from app.models.pixel_graph import PixelGraph
from app.models.pixel_manifest import NoiseLevel
from app.spectra.spectrum import Floats, Indices

# Labels from zero up are classes.
UNKNOWN, DEFECTIVE, BACKGROUND = -1, -2, -3
# No class is taken to be rarer than this, however little of it the survey saw.
RAREST = 0.002
PRIOR_ROUNDS = 10


@dataclass(frozen=True)
class Classifier:
    """`classify` labels finite pixels [n, points]. `level` is its validation at that noise."""

    points: Indices
    classify: Callable[[Floats], Indices]
    noise: float | None = None
    level: NoiseLevel | None = None

    def __call__(self, pixels: Floats) -> Indices:
        """Labels [n] of any pixels."""
        with np.errstate(all="ignore"):
            usable = np.isfinite(pixels @ np.ones(pixels.shape[1], np.float32))
        if len(pixels) and usable.all():
            return self.classify(pixels)
        labels = np.full(len(pixels), DEFECTIVE)
        if usable.any():
            labels[usable] = self.classify(pixels[usable])
        return labels


def main_graph_classifier(model: Model, target: str, covariates: Floats) -> Classifier:
    """Treats a pixel as any other spectrum: one that the model rejects is unknown."""

    def classify(pixels: Floats) -> Indices:
        outputs = model.run(pixels, np.tile(covariates, (len(pixels), 1)))
        return np.where(model.judge.rejected(outputs), UNKNOWN, outputs[target].argmax(axis=1))

    return Classifier(np.arange(len(model.manifest.axis)), classify)


def pixel_graph_classifier(graph: PixelGraph, surveyed: Floats) -> Classifier:
    """Set for the noise of the `surveyed` spectra, and for how common each class is among them."""
    bands, levels = np.array(graph.manifest.bands), graph.manifest.levels
    noise = estimate_noise(surveyed)
    # Past the noise that was tried, allowing for more would make anything look familiar.
    allowed = min(noise, levels[-1].noise)
    level = next(level for level in levels if level.noise >= allowed)
    unknown_above = np.interp(
        allowed, [each.noise for each in levels], [each.unknown_above for each in levels]
    )
    probabilities, distance = graph(surveyed[:, bands], allowed)
    priors = _estimate_priors(probabilities[distance <= unknown_above])

    def classify(pixels: Floats) -> Indices:
        probabilities, distance = graph(pixels, allowed)
        return np.where(distance <= unknown_above, (probabilities * priors).argmax(axis=1), UNKNOWN)

    return Classifier(bands, classify, noise, level)


def _estimate_priors(probabilities: Floats) -> Floats:
    """The classes' shares, by expectation-maximisation (Saerens, Latinne and Decaestecker, 2002).

    A doubtful pixel in a dish that is nearly all one class is most likely that class.
    """
    priors = np.ones(probabilities.shape[1], np.float32)
    for _ in range(PRIOR_ROUNDS if len(probabilities) else 0):
        joint = probabilities * priors
        priors = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0).clip(RAREST)
    return priors
