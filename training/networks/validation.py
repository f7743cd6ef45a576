"""Repeats a whole recipe without some samples, to learn its error on samples it never saw."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TypeVar

import numpy as np

from training.data.dataset import Dataset
from training.data.splits import (
    Split,
    cross_predict,
    grouped_folds,
    kennard_stone_split,
    validation_split,
)
from training.networks.options import NetworkOptions
from training.networks.pacing import part_of
from training.recipe import Fit, Predictor, Run

OptionsT = TypeVar("OptionsT", bound=NetworkOptions)
Calibrate = Callable[[Dataset, OptionsT, Run], Fit]


def validated(calibrate: Calibrate[OptionsT]) -> Calibrate[OptionsT]:
    """Add `held_out` to a recipe. Screening and every choice are made afresh in each split."""

    def fit(data: Dataset, options: OptionsT, run: Run) -> Fit:
        if not run.validate:
            return calibrate(data, options, run)
        splits = _splits(data, options, run.seed)
        fits, numbers = len(splits) + 1, count()

        def fit_split(part: Dataset) -> Predictor:
            number = next(numbers)
            stage = f"Validating, split {number + 1} of {len(splits)}"
            return calibrate(part, options, part_of(run, number, fits, stage)).predict

        held_out = cross_predict(fit_split, data, splits)
        final = calibrate(data, options, part_of(run, len(splits), fits, "Fitting all samples"))
        return replace(final, held_out=held_out)

    return fit


def _splits(data: Dataset, options: NetworkOptions, seed: int) -> list[Split]:
    if options.split == "kennard-stone":
        return [kennard_stone_split(data, options.test_share)]
    if options.split == "random":
        return [validation_split(data, options.test_share, seed)]
    folds = grouped_folds(data, options.folds, seed)
    if options.enough_samples is None:
        return folds
    samples = np.cumsum([len(np.unique(data.groups[held])) for _, held in folds])
    return folds[: np.searchsorted(samples, options.enough_samples) + 1]
