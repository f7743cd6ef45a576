"""Chooses a recipe's preprocessing by the cross-validated error of PLS or PLS-DA."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import Split, grouped_folds, sample_count, validation_split
from training.estimators.discriminants import LinearDiscriminant
from training.estimators.partial_least_squares import fit_pls
from training.graph.operations import softmax
from training.preprocessing import Crop, Standardise, Step, Treatment
from training.preprocessing.treatment import points_between
from training.recipe import Options, Predictor, classifies, stated_error

# More rows than this slow the search and hardly change its choice.
SEARCH_ROWS = 1500
# The fewest components whose error is within this factor of the best are kept.
PARSIMONY = 1.02
# Discriminants are overconfident on spectra, so their evidence is scaled by the best of these.
INVERSE_TEMPERATURES = (1.0, 0.3, 0.1)
# A band that is read off the loadings has at least this many points.
NARROWEST_BAND = 16


class TreatmentOptions(Options):
    """Cross-validation picks one of each list. SNV is tried before and after the derivative."""

    max_components: int = Field(default=12, ge=1, le=100)
    derivatives: tuple[Literal[0, 1, 2], ...] = Field(default=(1, 2, 0), min_length=1)
    windows: tuple[Annotated[int, Field(ge=3)], ...] = Field(default=(5, 11), min_length=1)
    snv: tuple[bool, ...] = Field(default=(False, True), min_length=1)
    # Two positions on the axis, or "loadings" to read them off the PLS x-loadings.
    band: tuple[float, float] | Literal["whole", "loadings"] = "whole"
    # Neighbouring points are averaged until there are no more than this.
    max_points: int | None = Field(default=128, ge=4, le=4096)


@dataclass(frozen=True)
class Choice:
    """A preprocessing, which it applies when called, and the PLS settings that suit it.

    `errors` is the cross-validated error for each count of components, from one.
    """

    band: Crop
    treatment: Treatment
    components: int
    inverse_temperature: float
    errors: Floats

    @property
    def error(self) -> float:
        return float(self.errors[self.components - 1])

    def __call__(self, spectra: Floats) -> Floats:
        return self.treatment(self.band(spectra))

    def describe(self, data: Dataset) -> str:
        start, stop, binning = self.band.start, self.band.stop, self.band.binning
        steps = [f"{data.axis[start]:.0f}-{data.axis[stop - 1]:.0f} {data.axis_unit}"]
        steps += [f"means of {binning} points"] * (binning > 1)
        return ", ".join([*steps, str(self.treatment)])


def search_treatments(
    data: Dataset, options: TreatmentOptions, seed: int, folds: int = 5, deadline: float = math.inf
) -> list[Choice]:
    """Each preprocessing that was tried by `deadline`, on the monotonic clock; the best first."""
    if len(data) > SEARCH_ROWS and sample_count(data) > 100:
        data = data.take(validation_split(data, 1 - SEARCH_ROWS / len(data), seed)[0])
    # Where no sample can be spared from a class, the choice (not the stated error) uses scans.
    units = replace(data, groups=np.arange(len(data))) if _has_lone_classes(data) else data
    splits = grouped_folds(units, folds, seed)
    choices: list[Choice] = []

    def search(bands: Iterable[tuple[int, int]]) -> None:
        for band in [Crop.of(*ends, options.max_points) for ends in bands]:
            for treatment in _treatments(options, band.points):
                if not choices or time.monotonic() < deadline:
                    choices.append(_score(data, band, treatment, splits, options.max_components))
        choices.sort(key=lambda choice: choice.error)

    stated = options.band
    search([(0, len(data.axis)) if isinstance(stated, str) else points_between(data.axis, *stated)])
    if stated == "loadings":
        search(_loaded_bands(data, choices[0], options.max_components))
    return choices


def with_covariates(data: Dataset, preprocess: Step) -> Predictor:
    """Covariates join the spectrum as extra points, each weighted like the whole of it."""
    if not data.covariate_names:
        return lambda spectra, covariates: preprocess(spectra)
    standardise = Standardise.fit(data.covariates)
    weight = np.sqrt(preprocess(data.spectra).var(axis=0).sum())
    return lambda spectra, covariates: np.concatenate(
        [preprocess(spectra), standardise(covariates) * weight], axis=1
    )


def _treatments(options: TreatmentOptions, points: int) -> Iterable[Treatment]:
    """In the options' order, which puts the likeliest winners first in case time runs out."""
    places: list[Literal["before", "after"] | None] = [None] if False in options.snv else []
    places += ["before", "after"] if True in options.snv else []
    return dict.fromkeys(
        Treatment(derivative, window, place).for_points(points)
        for window, derivative, place in product(options.windows, options.derivatives, places)
    )


def _score(
    data: Dataset, band: Crop, treatment: Treatment, splits: list[Split], max_components: int
) -> Choice:
    x = with_covariates(data, lambda spectra: treatment(band(spectra)))(
        data.spectra, data.covariates
    )
    most = max(1, min(max_components, min(len(fitted) for fitted, _ in splits) - 2))
    losses = np.sum([_losses(x, data, split, most) for split in splits], axis=0) / len(data)
    best = int(losses.min(axis=1).argmin())
    _, errors = stated_error(data.target, losses[best])
    components = int(np.argmax(errors <= PARSIMONY * errors.min() + 1e-12)) + 1
    return Choice(band, treatment, components, INVERSE_TEMPERATURES[best], errors)


def _losses(x: Floats, data: Dataset, split: Split, most: int) -> Floats:
    """One fold's summed squared errors [inverse temperatures, components]; for values, one row."""
    (fitted, held), y = split, data.target.responses
    pls = fit_pls(x[fitted], y[fitted], most)
    if classifies(data.target):
        discriminant = LinearDiscriminant.fit(pls.scores, y[fitted])
        evidence = discriminant.evidence(pls.transform(x[held]))
        predicted = softmax(np.multiply.outer(INVERSE_TEMPERATURES, evidence) + discriminant.priors)
    else:
        predicted = pls.predict_all(x[held])[None]
    return np.asarray(np.square(predicted - y[held]).sum(axis=(2, 3)))


def _has_lone_classes(data: Dataset) -> bool:
    if not classifies(data.target):
        return False
    labels = data.target.labels
    counts = [len(np.unique(data.groups[labels == label])) for label in np.unique(labels)]
    return bool(np.median(counts) < 2)


def _loaded_bands(data: Dataset, whole: Choice, components: int) -> Iterator[tuple[int, int]]:
    """The half and the quarter of the axis with the largest loadings that explain the target."""
    pls = fit_pls(whole(data.spectra), data.target.responses, components)
    explained = np.square(pls.scores).sum(axis=0) * np.square(pls.y_loadings).sum(axis=1)
    importance = np.square(pls.loadings) @ explained
    for width in (len(importance) // 2, len(importance) // 4):
        if width >= NARROWEST_BAND:
            first = int(np.convolve(importance, np.ones(width), "valid").argmax())
            yield first * whole.band.binning, (first + width) * whole.band.binning
