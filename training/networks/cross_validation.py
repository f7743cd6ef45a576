"""Repeats a whole recipe without some samples, to learn its error on samples it never saw."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count, takewhile
from typing import TypeVar

import numpy as np

from training.data.dataset import Dataset
from training.data.splits import (
    Split,
    kennard_stone_split,
    sample_count,
    validation_folds,
    validation_split,
)
from training.networks.network_options import NetworkOptions
from training.recipe import Fit, Predictor, Run, cross_predict, fold_notes

OptionsT = TypeVar("OptionsT", bound=NetworkOptions)
Calibrate = Callable[[Dataset, OptionsT, Run], Fit]

# What torch's exporter will take of a time budget, once the recipe has returned.
EXPORT_SECONDS = 3.0


def validated(
    calibrate: Calibrate[OptionsT], export_seconds: float = EXPORT_SECONDS
) -> Calibrate[OptionsT]:
    """Add `held_out` to a recipe. Screening and every choice are made afresh in each split.

    Splits that a time budget leaves no room for are skipped, and their rows stay NaN.
    """

    def with_held_out(data: Dataset, options: OptionsT, run: Run) -> Fit:
        if not run.validate:
            return calibrate(data, options, run)
        splits, started = run.splits or _splits(data, options, run.seed), time.monotonic()
        if run.time_budget is not None:
            left = max(run.time_budget - export_seconds, run.time_budget / 3)
            run = replace(run, time_budget=left)
        fits = len(splits) + 1
        final = calibrate(data, options, run.part(0, fits, "fitting"))
        numbers, deadline = count(1), started + (run.time_budget or math.inf)

        def refit(part: Dataset) -> Predictor:
            own = run.part(next(numbers), fits, "validating")
            return calibrate(_splittable(part), options, own).predict

        in_time = takewhile(lambda split: split is splits[0] or time.monotonic() < deadline, splits)
        notes = fold_notes(data) if options.split == "folds" and not run.splits else []
        held_out = cross_predict(refit, data, in_time)
        return replace(final, held_out=held_out, notes=[*final.notes, *notes])

    return with_held_out


def _splittable(data: Dataset) -> Dataset:
    """Where one group is left, such as one of two operators, the recipe's choices use its scans."""
    return data if sample_count(data) > 1 else replace(data, groups=np.arange(len(data)))


def _splits(data: Dataset, options: NetworkOptions, seed: int) -> list[Split]:
    if options.split == "kennard-stone":
        return [kennard_stone_split(data, options.test_share)]
    if options.split == "random":
        return [validation_split(data, options.test_share, seed)]
    folds = validation_folds(data, options.folds, seed)
    if options.enough_samples is None:
        return folds
    samples = np.cumsum([len(np.unique(data.groups[held])) for _, held in folds])
    return folds[: np.searchsorted(samples, options.enough_samples) + 1]
