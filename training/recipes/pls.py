"""PLS and PLS-DA, with the preprocessing and the components chosen by grouped cross-validation."""

import math
import time

from pydantic import Field

from training.data.dataset import Dataset
from training.data.splits import sample_count, validation_folds
from training.estimators.discriminants import LinearDiscriminant
from training.estimators.partial_least_squares import fit_pls
from training.graph.operations import softmax
from training.recipe import (
    Fit,
    Predictor,
    Recipe,
    Run,
    classifies,
    cross_predict,
    fold_notes,
    stated_error,
)
from training.selection.treatment_search import (
    Choice,
    TreatmentOptions,
    search_treatments,
    with_covariates,
)


class PlsOptions(TreatmentOptions):
    folds: int = Field(default=5, ge=2, le=50)


def calibrate(data: Dataset, options: PlsOptions, run: Run) -> Fit:
    """The held-out predictions repeat the whole search without each fold."""
    # A small set would miss a fifth of its samples, so it gets twice the folds.
    count = options.folds * (2 if sample_count(data) <= 200 else 1)
    folds = (run.splits or validation_folds(data, count, run.seed)) if run.validate else []
    searches, deadline = len(folds) + 1, time.monotonic() + (run.time_budget or math.inf)
    done = 0

    def search(part: Dataset) -> list[Choice]:
        nonlocal done
        run.progress("choosing the preprocessing", done, searches)
        share = (deadline - time.monotonic()) / (searches - done)
        done += 1
        # The rest of the share is for fitting the winner.
        until = time.monotonic() + 0.7 * share
        return search_treatments(part, options, run.seed, options.folds, until)

    choices = search(data)
    best = choices[0]
    held_out = cross_predict(lambda part: _fit(part, search(part)[0]), data, folds)
    method = "PLS-DA" if classifies(data.target) else "PLS"
    error, _ = stated_error(data.target, best.errors)
    return Fit(
        predict=_fit(data, best),
        summary=f"{method} with {best.components} components on {best.describe(data)}",
        held_out=held_out if folds else None,
        notes=[] if run.splits else fold_notes(data),
        curves={f"{error} by components": best.errors.tolist()},
        tried=[
            {"preprocessing": each.describe(data), "components": each.components, error: each.error}
            for each in choices
        ],
    )


def _fit(data: Dataset, choice: Choice) -> Predictor:
    """Everything after the preprocessing folds into one matrix."""
    features = with_covariates(data, choice)
    x = features(data.spectra, data.covariates)
    if not classifies(data.target):
        line = fit_pls(x, data.target.values, choice.components)
        return lambda spectra, covariates: line.predict(features(spectra, covariates))
    pls = fit_pls(x, data.target.responses, choice.components)
    discriminant = LinearDiscriminant.fit(pls.scores, data.target.responses)
    weights, offsets = discriminant.linear(choice.components)
    weights = choice.inverse_temperature * pls.rotations @ weights
    offsets = choice.inverse_temperature * offsets + discriminant.priors
    return lambda spectra, covariates: softmax(
        (features(spectra, covariates) - pls.x_mean) @ weights + offsets
    )


RECIPE = Recipe(
    summary="Partial least squares, with its preprocessing and components cross-validated",
    fit=calibrate,
    defaults=PlsOptions(windows=(15, 7, 31), max_points=None, max_components=25),
)
