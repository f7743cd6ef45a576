"""The default recipe: search preprocessings and model families, and blend the best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import Split, sample_count, validation_folds
from training.recipe import (
    Fit,
    Options,
    Recipe,
    Run,
    as_predictions,
    classifies,
    fold_notes,
    stated_error,
)
from training.search.bundles import bundles
from training.search.candidates import candidates_for
from training.search.ensemble import join
from training.search.features import binned
from training.search.folds import Trials, plan_fits
from training.search.trials import run_trials

# Past this many scans, one fold fewer saves a third of the time and changes little.
MANY_SCANS = 3000
# A shared kernel is a compromise, so up to this many targets are each searched alone.
FEW_TARGETS = 3
CUT_SHORT = "The time budget cut the search short."


class AutoOptions(Options):
    folds: int | None = Field(default=None, ge=3, le=20)  # By default 5, or 4 for many scans.


def fit(data: Dataset, options: AutoOptions, run: Run) -> Fit:
    return fit_together(data, options, run)[data.target.name]


def fit_together(data: Dataset, options: AutoOptions, run: Run) -> dict[str, Fit]:
    """Many targets that were measured on nearly the same scans share one search."""
    for target in data.targets:
        if sample_count(data.for_target(target)) < 2:
            raise InvalidInputError(
                f"Every scan with a value for {excerpt(target.name)} is of one sample.",
                "The recipe auto tests on samples that it holds out: add some, or check --group.",
            )
    data = replace(data, spectra=binned(data.spectra.astype(np.float64, copy=False)))
    searches = list(_searches(data))
    names = [
        f"{len(each.targets)} targets" if each.targets[1:] else each.target.name
        for each in searches
    ]
    fits = {}
    for bundle, own in zip(searches, run.in_turn(names), strict=True):
        count = options.folds or (5 if len(bundle) <= MANY_SCANS else 4)
        splits = validation_folds(bundle, count, run.seed)
        candidates = candidates_for(bundle)
        planned = sum(len(candidate.models) for candidate in candidates)
        for trials in run_trials(bundle, candidates, plan_fits(splits, run.validate), own):
            notes = [CUT_SHORT] * (len(trials.members) < planned) + fold_notes(bundle)
            fits[trials.data.target.name] = replace(_blend(trials, splits, run), notes=notes)
    return {target.name: fits[target.name] for target in data.targets}


def _searches(data: Dataset) -> Iterator[Dataset]:
    for _, bundle in bundles(data, data.targets):
        if len(bundle.targets) > FEW_TARGETS:
            yield bundle
        else:
            yield from map(bundle.for_target, bundle.targets)


def _blend(trials: Trials, splits: Sequence[Split], run: Run) -> Fit:
    """Its rows are those that have a value."""
    target, weights = trials.data.target, trials.weights()
    leader, known = trials.members[int(weights.argmax())], target.known
    copies = np.flatnonzero(~np.isin(known, trials.fitted[()]))
    folds = [np.isin(known, held) for _, held in splits]
    return Fit(
        predict=join(trials.members, weights, classifies(target)),
        summary=f"Blend of {np.count_nonzero(weights)} of {len(weights)} models, led at "
        f"{weights.max():.0%} by {leader.model} (preprocessing: {leader.features.view})",
        held_out=as_predictions(target, trials.held_out()[known]) if run.validate else None,
        splits=[(np.flatnonzero(~held), np.flatnonzero(held)) for held in folds if held.any()],
        removed=dict.fromkeys(copies.tolist(), "It is an exact copy of an earlier row."),
        tried=_tried(trials, weights),
    )


def _tried(trials: Trials, weights: Floats) -> list[dict[str, str | float]]:
    """Every member with its cross-validated error, the most heavily weighted first."""
    errors, _ = trials.errors()
    measure, losses = stated_error(trials.data.target, np.square(errors).sum(axis=2).mean(axis=1))
    return [
        {
            "model": str(trials.members[at].model),
            "preprocessing": str(trials.members[at].features.view),
            measure: float(losses[at]),
            "weight": float(weights[at]),
        }
        for at in np.lexsort((losses, -weights))
    ]


RECIPE = Recipe(
    summary="Searches preprocessings and model families, and blends the best",
    fit=fit,
    defaults=AutoOptions(),
    fit_together=fit_together,
)
