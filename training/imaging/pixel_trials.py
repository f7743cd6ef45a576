"""Tries the pixel model on noisy and mixed pixels, made from samples that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.imaging.classifiers import RAREST
from app.models.pixel_manifest import NoiseLevel
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.imaging.pixel_model import FAR, PixelModel

PIXELS_A_FOLD = 6000
# The limit is this many times the distance that holds nearly all held-out pixels.
DISTANCE_QUANTILE, DISTANCE_MARGIN = 0.99, 1.5
# An adulterant is one lot, which may be among those that are most easily mistaken.
WORST_SAMPLES = 0.95
BLEND_DEVIATIONS, LEAST_BLEND = 4, 0.03


@dataclass(frozen=True)
class PixelFold:
    """A model, and the scans that were kept from it, in its bands."""

    model: PixelModel
    spectra: Floats
    labels: Indices
    groups: Indices

    @classmethod
    def of(cls, model: PixelModel, bands: Indices, held_out: Dataset) -> "PixelFold":
        return cls(model, held_out.spectra[:, bands], held_out.target.labels, held_out.groups)

    def trial(self, noise: float, random: np.random.Generator, *, mixed: bool) -> list[Floats]:
        """The pixels' true labels, samples, probabilities and distances."""
        rows = np.resize(random.permutation(len(self.labels)), PIXELS_A_FOLD)
        pixels, pure = self.spectra[rows], self.spectra[self.labels == self.model.pure]
        if mixed and len(pure):
            diluted = (random.random(len(rows)) < 0.5) & (self.labels[rows] != self.model.pure)
            pixels += (diluted * random.random(len(rows)))[:, None] * (
                random.choice(pure, len(rows)) - pixels
            )
        pixels += random.normal(0, noise, pixels.shape)
        answers = self.model(pixels, np.full((len(rows), 1), noise))
        return [self.labels[rows].astype(float), self.groups[rows].astype(float), *answers]


def measure_level(
    folds: Sequence[PixelFold], noise: float, random: np.random.Generator
) -> NoiseLevel:
    def pooled(*, mixed: bool) -> list[Floats]:
        trials = [fold.trial(noise, random, mixed=mixed) for fold in folds]
        return [np.concatenate(part) for part in zip(*trials, strict=True)]

    labels, _, probabilities, distances = pooled(mixed=False)
    ordinary = np.quantile(np.append(distances[distances < FAR], 1), DISTANCE_QUANTILE)
    level = NoiseLevel(
        noise=noise,
        accuracy=float(np.mean(probabilities.argmax(axis=1) == labels)),
        unknown_above=DISTANCE_MARGIN * max(float(ordinary), 2.0),
    )
    if (pure := folds[0].model.pure) is None:
        return level

    labels, groups, probabilities, distances = pooled(mixed=True)
    classes = np.arange(probabilities.shape[1])
    called = (probabilities * np.where(classes == pure, 1, RAREST)).argmax(axis=1)
    known = distances <= level.unknown_above
    found, false_alarms = [], []
    for label in classes:
        own = labels == label
        _, sample = np.unique(groups[own], return_inverse=True)
        counts = np.zeros((sample.max(initial=0) + 1, len(classes)))
        np.add.at(counts, (sample, called[own]), known[own])
        right = counts[:, label]
        if label == pure:
            rates = counts.sum(axis=0) / max(right.sum(), 1)
        else:
            rates = np.quantile(counts / right.clip(1)[:, None], WORST_SAMPLES, axis=0)
        found.append(float(right.sum() / max(own.sum(), 1)))
        false_alarms.append(np.where(classes == label, 0, rates.clip(0, 1)).tolist())
    return level.model_copy(update={"found": found, "false_alarms": false_alarms})


def measure_blend_limits(folds: Sequence[PixelFold]) -> list[float]:
    """The most of each class that a pure sample would seem to have mixed into it."""
    if (pure := folds[0].model.pure) is None:
        return []
    quiet = np.zeros((1, 1))
    seen = np.vstack([fold.model.blend(fold.spectra[fold.labels == pure], quiet) for fold in folds])
    # The half that falls below zero is cut off, so the other half counts twice.
    deviations = np.sqrt(2 * np.square(seen).sum(axis=0) / max(len(seen), 1))
    return [max(BLEND_DEVIATIONS * float(each), LEAST_BLEND) for each in deviations]
