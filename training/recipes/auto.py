"""The default recipe: search preprocessings and model families, and blend the best."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import sample_count
from training.recipe import Fit, Options, Recipe, Run, as_predictions, classifies, stated_error
from training.search.candidates import CANDIDATES
from training.search.ensemble import join
from training.search.features import binned
from training.search.folds import Trials, plan_folds
from training.search.reference_outliers import distinct_rows
from training.search.trials import run_trials

# Past this many scans, one fold fewer saves a third of the time and changes little.
MANY_SCANS = 3000


class AutoOptions(Options):
    folds: int | None = Field(default=None, ge=3, le=20)  # By default 5, or 4 for many scans.


def fit(data: Dataset, options: AutoOptions, run: Run) -> Fit:
    if sample_count(data) < 2:
        raise InvalidInputError(
            f"Every scan with a value for {excerpt(data.target.name)} is of one sample.",
            "The recipe auto tests on samples that it holds out: add some, or check --group.",
        )
    data = replace(data, spectra=binned(data.spectra.astype(np.float64, copy=False)))
    folds = options.folds or (5 if len(data) <= MANY_SCANS else 4)
    trials = run_trials(data, CANDIDATES, plan_folds(data, folds, run.seed, run.validate), run)
    weights = trials.weights()
    return Fit(
        predict=join(trials.members, weights, classifies(data.target)),
        summary=_summary(trials, weights),
        held_out=as_predictions(data.target, trials.held_out()) if run.validate else None,
        removed=_removed(trials),
        tried=_tried(trials, weights),
    )


def _summary(trials: Trials, weights: Floats) -> str:
    leader = trials.members[int(weights.argmax())]
    summary = (
        f"Blend of {np.count_nonzero(weights)} of {len(weights)} models, led at {weights.max():.0%}"
        f" by {leader.family} (preprocessing: {leader.features.treatment})"
    )
    if not {member.candidate for member in trials.members} >= set(CANDIDATES):
        summary += "; the time budget cut the search short"
    return summary


def _removed(trials: Trials) -> dict[int, str]:
    distinct = set(distinct_rows(trials.data).tolist())
    return {
        row: "Its reference value is far from what the other samples predict for this spectrum."
        if row in distinct
        else "It is an exact copy of an earlier row."
        for row in np.setdiff1d(np.arange(len(trials.data)), trials.fitted[()]).tolist()
    }


def _tried(trials: Trials, weights: Floats) -> list[dict[str, str | float]]:
    """Every member with its cross-validated error, the most heavily weighted first."""
    losses = np.square(trials.errors()).sum(axis=2).mean(axis=1)
    measure, losses = stated_error(trials.data.target, losses)
    return [
        {
            "model": trials.members[at].family,
            "preprocessing": str(trials.members[at].features.treatment),
            measure: float(losses[at]),
            "weight": float(weights[at]),
        }
        for at in np.lexsort((losses, -weights))
    ]


RECIPE = Recipe(
    summary="Searches preprocessings and model families, and blends the best",
    fit=fit,
    defaults=AutoOptions(),
)
