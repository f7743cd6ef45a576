"""Gives a classification model its pixel graph."""

import hashlib
from collections.abc import Mapping

import numpy as np

from app.models.graph import Graph
from app.models.pixel_graph import PixelGraph
from app.models.pixel_manifest import (
    BLEND_OUTPUT,
    DISTANCE_OUTPUT,
    PROBABILITIES_OUTPUT,
    NoiseLevel,
    PixelAnswer,
    PixelManifest,
)
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import grouped_folds
from training.graph.tracing import trace
from training.imaging.pixel_bands import choose_bands
from training.imaging.pixel_model import PixelModel
from training.imaging.pixel_trials import PixelFold, measure_blend_limits, measure_level
from training.recipe import Fit

FOLDS = 5
FEWEST_POINTS = 8
# Noise is in shares of the calibration's highest values.
NOISE_LEVELS = (0.0, 0.002, 0.004, 0.008, 0.012, 0.016, 0.02, 0.025, 0.032, 0.045, 0.064)
USUAL_NOISE = 0.008
# The pixel graph may be this much less accurate than the main one on clean scans.
ACCURACY_ALLOWANCE = 0.02


def train_pixel_graph(
    data: Dataset, fits: Mapping[str, Fit], seed: int
) -> tuple[PixelManifest, bytes] | None:
    """The pixel graph of the first class target, or None where cubes should use the main graph.

    A target with a pure class, or a recipe for cubes, gets one. Others do if it loses no accuracy.
    """
    target = next((each for each in data.targets if len(each.classes) > 1), None)
    if target is None or data.covariate_names or len(data.axis) < FEWEST_POINTS:
        return None
    fit, labelled = fits[target.name], data.for_target(target)
    kept = labelled.take(np.delete(np.arange(len(labelled)), list(fit.removed)))
    height = float(np.quantile(np.abs(kept.spectra).max(axis=1), 0.9))
    folds = _fit_folds(kept, USUAL_NOISE * height, seed)
    if not folds:
        return None
    random = np.random.default_rng(seed)
    levels = [measure_level(folds, share * height, random) for share in NOISE_LEVELS]
    wanted = target.pure_class is not None or fit.pixelwise
    if not wanted and levels[0].accuracy < _accuracy(fit, labelled) - ACCURACY_ALLOWANCE:
        return None
    return _export(kept, levels, measure_blend_limits(folds), USUAL_NOISE * height)


def _fit(data: Dataset, noise: float) -> tuple[PixelModel, Indices]:
    target, spectra = data.target, data.spectra.astype(np.float64)
    pure = None if target.pure_class is None else target.classes.index(target.pure_class)
    bands = choose_bands(spectra, target.labels, data.axis, noise)
    return PixelModel.fit(spectra[:, bands], target.labels, data.axis[bands], pure), bands


def _fit_folds(data: Dataset, noise: float, seed: int) -> list[PixelFold]:
    return [
        PixelFold.of(*_fit(data.take(fitted), noise), data.take(held_out))
        for fitted, held_out in grouped_folds(data, FOLDS, seed)
        if len(np.unique(data.target.labels[fitted])) == len(data.target.classes)
    ]


def _accuracy(fit: Fit, data: Dataset) -> float:
    """The main graph's held-out accuracy, or 1 if it was not validated."""
    if fit.held_out is None or not (scored := np.isfinite(fit.held_out).all(axis=1)).any():
        return 1.0
    return float(np.mean(fit.held_out[scored].argmax(axis=1) == data.target.labels[scored]))


def _export(
    data: Dataset, levels: list[NoiseLevel], blend_above: list[float], noise: float
) -> tuple[PixelManifest, bytes]:
    model, bands = _fit(data, noise)

    def outputs(pixels: Floats, noises: Floats) -> dict[str, Floats]:
        probabilities, distance = model(pixels, noises)
        blend = {BLEND_OUTPUT: model.blend(pixels, noises)} if blend_above else {}
        return {PROBABILITIES_OUTPUT: probabilities, DISTANCE_OUTPUT: distance, **blend}

    def known_answer(row: int) -> PixelAnswer:
        pixel = data.spectra[row, bands].astype(np.float32).astype(np.float64)
        probabilities, distance = model(pixel[None], np.array([[noise]]))
        return PixelAnswer(
            values=pixel.tolist(),
            noise=noise,
            probabilities=probabilities[0].tolist(),
            distance=float(distance[0]),
        )

    serialized: bytes = trace(outputs, len(bands), covariates=1).SerializeToString()
    first_of_each_class = np.unique(data.target.labels, return_index=True)[1]
    manifest = PixelManifest(
        sha256=hashlib.sha256(serialized).hexdigest(),
        target=data.target.name,
        bands=bands.tolist(),
        levels=levels,
        blend_above=blend_above,
        known_answers=[known_answer(row) for row in first_of_each_class[:8]],
    )
    PixelGraph(Graph(serialized), manifest)  # The graph must agree with the code that was traced.
    return manifest, serialized
