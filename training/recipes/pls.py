"""PLS and PLS-DA, with the preprocessing and the components chosen by grouped cross-validation."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import cross_predict, grouped_folds, sample_count, validation_split
from training.estimators.linear_discriminant import Discriminant
from training.estimators.partial_least_squares import fit_pls
from training.graph.operations import softmax
from training.preprocessing import Crop, SavitzkyGolay, Standardise, Step, chain, snv
from training.recipe import Fit, Options, Predictor, Recipe, Run

# More rows than this slow the search and hardly change its choice. The final fit takes them all.
SEARCH_ROWS = 1500
# The fewest components whose error is within this factor of the best are kept.
PARSIMONY = 1.02
# Discriminants are overconfident on spectra, so their evidence is scaled by the best of these.
SHARPNESSES = (1.0, 0.3, 0.1)


class PlsOptions(Options):
    max_components: int = Field(default=25, ge=1, le=100)
    folds: int = Field(default=5, ge=2, le=50)
    derivatives: tuple[Annotated[int, Field(ge=0, le=2)], ...] = Field(
        default=(0, 1, 2), min_length=1
    )
    windows: tuple[Annotated[int, Field(ge=3)], ...] = Field(default=(7, 15, 31), min_length=1)
    snv: tuple[bool, ...] = Field(default=(False, True), min_length=1)
    band: tuple[float, float] | None = None


@dataclass(frozen=True)
class Choice:
    """`errors` is the cross-validated error for each count of components, from one."""

    name: str
    preprocess: Step
    components: int
    sharpness: float
    errors: Floats

    @property
    def error(self) -> float:
        return float(self.errors[self.components - 1])


def calibrate(data: Dataset, options: PlsOptions, run: Run) -> Fit:
    """The stated error repeats the whole search without each fold, so that it flatters nothing."""
    # A small set would miss a fifth of its samples, so it gets twice the folds.
    count = options.folds * (2 if sample_count(data) <= 200 else 1)
    folds = grouped_folds(data, count, run.seed) if run.validate else []
    searches, deadline = len(folds) + 1, time.monotonic() + (run.time_budget or math.inf)
    done = 0

    def search(part: Dataset) -> list[Choice]:
        nonlocal done
        run.progress("choosing the preprocessing", done, searches)
        share = (deadline - time.monotonic()) / (searches - done)
        done += 1
        # The rest of the share is for fitting the winner.
        return _search(part, options, run.seed, time.monotonic() + 0.7 * share)

    choices = search(data)
    best = choices[0]
    held_out = cross_predict(lambda part: _fit(part, search(part)[0]), data, folds)
    method, error = ("PLS-DA", "Brier score") if data.target.classes else ("PLS", "RMSECV")
    return Fit(
        predict=_fit(data, best),
        summary=f"{method} with {best.components} components on {best.name}",
        held_out=held_out if folds else None,
        curves={f"{error} by components": best.errors.tolist()},
        tried=[
            {"preprocessing": each.name, "components": each.components, error: each.error}
            for each in choices
        ],
    )


def _preprocessings(data: Dataset, options: PlsOptions) -> Iterator[tuple[str, Step]]:
    """The likeliest winners first, in case time runs out."""
    band = Crop.between(data.axis, *options.band) if options.band else Crop(0, None)
    points = len(data.axis[band.start : band.stop])
    windows = [window for window in options.windows if window <= points / 3]
    filters: list[tuple[list[str], list[Step]]] = [
        ([f"derivative {derivative} over {window} points"], [SavitzkyGolay(window, 2, derivative)])
        for window in sorted(windows, key=lambda window: abs(window - 15))
        for derivative in options.derivatives
        if derivative
    ]
    if 0 in options.derivatives or not filters:
        filters.insert(1, ([], []))
    for names, steps in filters:
        for normalise in options.snv:
            name = ", then ".join(["SNV"] * normalise + names) or "raw spectra"
            yield name, chain(band, *[snv] * normalise, *steps)


def _search(data: Dataset, options: PlsOptions, seed: int, deadline: float) -> list[Choice]:
    """Each preprocessing with its best settings, the best first."""
    if len(data) > SEARCH_ROWS and sample_count(data) > 100:
        data = data.take(validation_split(data, 1 - SEARCH_ROWS / len(data), seed)[0])
    folds = grouped_folds(data, options.folds, seed)
    if data.target.classes and _has_lone_classes(data):
        # No sample can be spared from a class, so the choice (not the stated error) uses scans.
        folds = grouped_folds(replace(data, groups=np.arange(len(data))), options.folds, seed)
    most = max(1, min(options.max_components, min(len(rows) for rows, _ in folds) - 2))
    choices: list[Choice] = []
    for name, preprocess in _preprocessings(data, options):
        if choices and time.monotonic() > deadline:
            break
        x = _features(data, preprocess)(data.spectra, data.covariates)
        losses = sum(_losses(x, data, fitted, rows, most) for fitted, rows in folds)
        table = np.asarray(losses) / len(data)
        sharpness = int(table.min(axis=1).argmin())
        errors = table[sharpness] if data.target.classes else np.sqrt(table[sharpness])
        components = int(np.argmax(errors <= PARSIMONY * errors.min() + 1e-12)) + 1
        choices.append(Choice(name, preprocess, components, SHARPNESSES[sharpness], errors))
    return sorted(choices, key=lambda choice: choice.error)


def _has_lone_classes(data: Dataset) -> bool:
    labels = data.target.labels
    counts = [len(np.unique(data.groups[labels == label])) for label in np.unique(labels)]
    return bool(np.median(counts) < 2)


def _features(data: Dataset, preprocess: Step) -> Predictor:
    """Covariates join the spectrum as extra points, each weighted like the whole of it."""
    if not data.covariate_names:
        return lambda spectra, covariates: preprocess(spectra)
    standardise = Standardise.fit(data.covariates)
    weight = np.sqrt(preprocess(data.spectra).var(axis=0).sum())
    return lambda spectra, covariates: np.concatenate(
        [preprocess(spectra), standardise(covariates) * weight], axis=1
    )


def _losses(x: Floats, data: Dataset, fitted: Indices, rows: Indices, most: int) -> Floats:
    """One fold's summed squared errors [sharpnesses, components]; for values, one row."""
    y = data.target.responses
    pls = fit_pls(x[fitted], y[fitted], most)
    if not data.target.classes:
        return np.array([np.square(pls.predict_all(x[rows]) - y[rows]).sum(axis=(1, 2))])
    discriminant = Discriminant.fit(pls.scores, data.target.labels[fitted], y.shape[1])
    evidence = discriminant.evidence(pls.transform(x[rows]))
    shares = softmax(np.multiply.outer(SHARPNESSES, evidence) + discriminant.priors)
    return np.asarray(np.square(shares - y[rows]).sum(axis=(2, 3)))


def _fit(data: Dataset, choice: Choice) -> Predictor:
    """Everything after the preprocessing folds into one matrix."""
    features = _features(data, choice.preprocess)
    x = features(data.spectra, data.covariates)
    if not data.target.classes:
        line = fit_pls(x, data.target.values, choice.components)
        return lambda spectra, covariates: line.predict(features(spectra, covariates))
    pls = fit_pls(x, data.target.responses, choice.components)
    discriminant = Discriminant.fit(pls.scores, data.target.labels, len(data.target.classes))
    weights, offsets = discriminant.linear(choice.components)
    weights = choice.sharpness * pls.rotations @ weights
    offsets = choice.sharpness * offsets + discriminant.priors
    return lambda spectra, covariates: softmax(
        (features(spectra, covariates) - pls.x_mean) @ weights + offsets
    )


RECIPE = Recipe(
    summary="Partial least squares, with its preprocessing and components cross-validated",
    fit=calibrate,
    defaults=PlsOptions(),
)
