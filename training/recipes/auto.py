"""The default recipe: search preprocessings and model families, and blend the best."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from app.errors import InvalidInputError, excerpt
from training.data.dataset import Dataset
from training.data.splits import sample_count
from training.recipe import Fit, Options, Recipe, Run
from training.search.candidates import CANDIDATES
from training.search.ensemble import join
from training.search.nested import Search, search
from training.search.treatments import binned

# Nested validation holds out two folds, and a fit needs two samples.
FEWEST_SAMPLES = 4


class AutoOptions(Options):
    folds: int = Field(5, ge=4, le=20)


def fit(data: Dataset, options: AutoOptions, run: Run) -> Fit:
    if (samples := sample_count(data)) < FEWEST_SAMPLES:
        raise InvalidInputError(
            f"The recipe auto needs at least {FEWEST_SAMPLES} samples with a value for "
            f"{excerpt(data.target.name)}, but there are {samples}.",
            "Add samples. Scans that share a group count as one.",
        )
    classify = bool(data.target.classes)
    narrowed = replace(data, spectra=binned(data.spectra.astype(np.float64, copy=False)))
    found = search(narrowed, CANDIDATES, options.folds, run)
    return Fit(
        predict=join(found.members, found.weights, classify),
        summary=_summary(found),
        held_out=found.held_out if classify or found.held_out is None else found.held_out[:, 0],
        tried=_tried(found, classify),
    )


def _summary(found: Search) -> str:
    leader = found.members[int(found.weights.argmax())]
    summary = (
        f"Blend of {np.count_nonzero(found.weights)} of {len(found.members)} models, led by "
        f"{leader.family} ({found.weights.max():.0%}; preprocessing: {leader.features.treatment})"
    )
    if found.candidates_tried < len(CANDIDATES):
        summary += (
            f". The time budget stopped the search after {found.candidates_tried} of "
            f"{len(CANDIDATES)} preprocessings"
        )
    return summary


def _tried(found: Search, classify: bool) -> list[dict[str, str | float]]:
    """Every member with its cross-validated error, the weightiest first."""
    losses = np.square(found.errors).sum(axis=2).mean(axis=1)
    measure, losses = ("Brier score", losses) if classify else ("RMSECV", np.sqrt(losses))
    return [
        {
            "model": found.members[at].family,
            "preprocessing": str(found.members[at].features.treatment),
            measure: float(losses[at]),
            "weight": float(found.weights[at]),
        }
        for at in np.lexsort((losses, -found.weights))
    ]


RECIPE = Recipe(
    summary="Searches preprocessings and model families, and blends the best",
    fit=fit,
    defaults=AutoOptions(),
)
