"""What a recipe is given and what it hands back.

A recipe gives a fit for each target, and training joins the fits in one graph.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar, assert_never

import numpy as np
from pydantic import BaseModel, ConfigDict

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Target
from training.data.splits import Split, batch_units

# (raw spectra [n, points], raw covariates [n, k]) -> values [n] or probabilities [n, classes].
# It is plain NumPy code: export calls the same function on traced arrays to get the graph.
Predictor = Callable[[Floats, Floats], Floats]

SHORTEST_FIT_SECONDS = 0.1

# (what is being done, steps done, steps in all)
Progress = Callable[[str, int, int], None]


# The one recipe whose target is a library of materials.
IDENTITY = "identity"


def no_progress(stage: str, done: int, total: int) -> None:
    """Report nothing."""


class Options(BaseModel):
    """A recipe's settings, which a TOML file may override."""

    model_config = ConfigDict(frozen=True, extra="forbid")


@dataclass(frozen=True)
class Run:
    """Settings of one training that are the same for every recipe.

    With `validate` off, the caller scores the fit itself and needs no `Fit.held_out`. With
    `splits`, a recipe validates on those in place of its own.
    """

    seed: int = 0
    validate: bool = True
    time_budget: float | None = None
    scheduler: str | None = None
    progress: Progress = no_progress
    splits: Sequence[Split] | None = None

    def part(self, index: int, count: int, stage: str | None = None) -> "Run":
        """The run for part `index` of `count`, with an equal share of the time and the progress."""

        def progress(own_stage: str, done: int, total: int) -> None:
            self.progress(stage or own_stage, round(100 * (index + done / total) / count), 100)

        budget = None if self.time_budget is None else self.time_budget / count
        return replace(self, time_budget=budget, progress=progress)

    def since(self, started: float, share: float = 1.0) -> "Run":
        """With this share of the time budget that is left, if it began at `started`."""
        if self.time_budget is None:
            return self
        left = self.time_budget - (time.monotonic() - started)
        return replace(self, time_budget=max(share * left, SHORTEST_FIT_SECONDS))

    def in_turn(self, names: Sequence[str]) -> Iterator["Run"]:
        """A run for each named job, with an equal share of the time that is left when it starts."""
        started = time.monotonic()
        for number, name in enumerate(names):

            def progress(stage: str, done: int, total: int, name: str = name) -> None:
                self.progress(f"{name}: {stage}", done, total)

            yield replace(self.since(started, 1 / (len(names) - number)), progress=progress)


@dataclass(frozen=True)
class Fit:
    """A fitted model of one target, with what the report says about it.

    `held_out` is shaped like `predict`'s answer for the training scans. Each row comes from a
    model whose fit and whose search never saw that sample, or is NaN. Intervals and the stated
    error rest on it. `outliers` are the rows left out of the fit for their reference values, and
    `removed` those left out for other reasons. `notes` are sentences for the user.
    """

    predict: Predictor
    summary: str
    held_out: Floats | None = None
    splits: Sequence[Split] | None = None  # those of `held_out`, for another recipe to use
    removed: Mapping[int, str] = field(default_factory=dict)  # training row -> why
    outliers: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    bands: Indices | None = None  # the points that were selected, if any
    pixelwise: bool = False  # whether the recipe is meant for cubes, and so needs a pixel graph
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)
    tried: Sequence[Mapping[str, str | float]] = ()
    notes: Sequence[str] = ()


OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Recipe(Generic[OptionsT]):
    """Each module of `training.recipes` defines one, as `RECIPE`, and is found by its file name.

    `fit` takes data with one target. A recipe whose targets share work also has `fit_together`.
    """

    summary: str
    fit: Callable[[Dataset, OptionsT, Run], Fit]
    defaults: OptionsT
    as_published: OptionsT | None = None
    fit_together: Callable[[Dataset, OptionsT, Run], dict[str, Fit]] | None = None

    def fit_all(self, data: Dataset, options: OptionsT, run: Run) -> dict[str, Fit]:
        """A fit for each target's `data.for_target`."""
        if self.fit_together:
            return self.fit_together(data, options, run)
        runs = run.in_turn([target.name for target in data.targets])
        return {
            target.name: self.fit(data.for_target(target), options, own)
            for target, own in zip(data.targets, runs, strict=True)
        }


def classifies(target: Target) -> bool:
    """Whether recipes fit class probabilities to this kind of target, or else one number."""
    match target.kind:
        case "class" | "identity":
            return True
        case "value":
            return False
        case _:
            assert_never(target.kind)


def stated_error(target: Target, mean_squares: Floats) -> tuple[str, Floats]:
    """The name and size of the cross-validated error, from the responses' mean squared errors."""
    return ("Brier score", mean_squares) if classifies(target) else ("RMSECV", mean_squares**0.5)


def as_predictions(target: Target, responses: Floats) -> Floats:
    """[n, responses] in the shape that a `Predictor` gives."""
    return responses if classifies(target) else responses[:, 0]


def fold_notes(data: Dataset) -> list[str]:
    """What a fit that was validated on `validation_folds` says of them."""
    by_batch = "Whole batches were held out, so the stated error is that for a new batch."
    return [] if batch_units(data) is None else [by_batch]


def cross_predict(
    fit: Callable[[Dataset], Predictor], data: Dataset, folds: Iterable[Split]
) -> Floats:
    """Each row's prediction by the model that was fitted without it; NaN if no fold holds it."""
    held_out = as_predictions(data.target, np.full_like(data.target.responses, np.nan))
    for fitted, rows in folds:
        held_out[rows] = fit(data.take(fitted))(data.spectra[rows], data.covariates[rows])
    return held_out
