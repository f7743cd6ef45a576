"""Which parts of the spectrum a fitted model reads, whatever its recipe."""

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.recipe import Predictor

WINDOWS, PAIRS = 48, 16


def band_importance(predict: Predictor, data: Dataset) -> tuple[Floats, Floats]:
    """Window centres on the axis, and how far swapping each window moves the result (at most 1).

    A window is taken from another scan, matched in level and spread, and faded in and out:
    an edge would upset a derivative, and show up as importance.
    """
    rng = np.random.default_rng(0)
    own, other = rng.integers(len(data), size=(2, PAIRS))
    spectra, covariates, donors = data.spectra[own], data.covariates[own], data.spectra[other]
    donors = donors - donors.mean(axis=1, keepdims=True)
    donors *= spectra.std(axis=1, keepdims=True) / (donors.std(axis=1, keepdims=True) + 1e-30)
    change = donors + spectra.mean(axis=1, keepdims=True) - spectra

    points = np.arange(len(data.axis))
    centres, step = np.linspace(0, points[-1], min(WINDOWS, len(points)), retstep=True)
    before = _response(predict(spectra, covariates))
    moves = np.empty(len(centres))
    for window, centre in enumerate(centres):
        fade = np.cos(np.pi / 2 * np.clip((points - centre) / (1.5 * step), -1, 1)) ** 2
        after = _response(predict(spectra + change * fade, covariates))
        moves[window] = np.abs(after - before).mean()
    return np.interp(centres, points, data.axis), moves / (moves.max() or 1)


def _response(predicted: Floats) -> Floats:
    """Values as they are, but probabilities as log odds, since a sure one hardly moves."""
    if predicted.ndim == 1:
        return predicted
    logs = np.log(np.maximum(predicted, 1e-30))
    centred: Floats = logs - logs.mean(axis=1, keepdims=True)
    return centred
