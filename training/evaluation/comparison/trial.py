"""Fits every method to the same rows, and scores each on the same held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import stats

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset, Target
from training.data.splits import group_means, grouped_folds, sample_count
from training.evaluation.comparison.fitted_method import Fold
from training.evaluation.comparison.methods import Method
from training.evaluation.figures_of_merit import class_scores, confusion_matrix, target_metrics
from training.recipe import Progress, classifies, no_progress
from training.search.reference_outliers import reference_outliers, without_values

CONFIDENCE = 0.95


@dataclass(frozen=True)
class MethodScore:
    """`metrics` pool the held-out scans of all folds, and `by_fold` has each fold's own.

    `bands` and `seconds` are medians over the folds. `summary` and `bytes` are the last fold's.
    """

    method: str
    summary: str
    bands: int
    bytes: int
    seconds: float
    metrics: dict[str, float]
    by_fold: list[dict[str, float]]
    class_precision: dict[str, float]
    standing: str = ""


@dataclass(frozen=True)
class Comparison:
    """Of one target. `samples` and `scans` count those that were scored."""

    target: str
    unit: str | None
    classes: tuple[str, ...]
    folds: int
    samples: int
    scans: int
    rows: list[MethodScore]


@dataclass
class MethodLog:
    """What one method has done, a fold at a time."""

    predictions: list[Floats] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    bands: list[int] = field(default_factory=list)
    summary: str = ""
    bytes: int = 0


def compare(
    data: Dataset,
    methods: Sequence[Method],
    *,
    folds: int = 5,
    seed: int = 0,
    test: Dataset | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """`data` has one target. With `test`, the methods fit all of `data` and are scored on that."""
    if test is None:
        splits, scored = grouped_folds(data, folds, seed), data
    elif not len(test):
        raise InvalidInputError(f"The test file has no value of {excerpt(data.target.name)}.")
    else:
        splits, scored = [(np.arange(len(data)), np.arange(len(test)))], test

    records = [MethodLog() for _ in methods]
    for number, (fitted, held_out) in enumerate(splits):
        part = data.take(fitted)
        part = without_values(part, reference_outliers(part))
        fold = Fold(part.for_target(part.target), seed)
        for place, (method, record) in enumerate(zip(methods, records, strict=True)):
            stage = f"{data.target.name}: {method.name}, fold {number + 1}"
            progress(stage, number * len(methods) + place, len(splits) * len(methods))
            model, seconds = fold.timed(partial(method.fit, fold))
            record.seconds.append(seconds)
            record.bands.append(len(data.axis if model.bands is None else model.bands))
            record.predictions.append(
                model.predict(scored.spectra[held_out], scored.covariates[held_out])
            )
            if number == len(splits) - 1:
                record.summary, record.bytes = model.summary, model.size()

    parts = [replace(scored.target, values=scored.target.values[rows]) for _, rows in splits]
    pooled = scored.take(np.concatenate([rows for _, rows in splits]))
    standings = _standings(pooled, [np.concatenate(record.predictions) for record in records])
    rows = [
        replace(_row(method.name, record, pooled.target, parts), standing=standing)
        for method, record, standing in zip(methods, records, standings, strict=True)
    ]
    target = data.target
    return Comparison(
        target.name,
        target.unit,
        target.classes,
        len(splits),
        sample_count(pooled),
        len(pooled),
        rows,
    )


def _row(method: str, record: MethodLog, target: Target, parts: Sequence[Target]) -> MethodScore:
    predicted = np.concatenate(record.predictions)
    precision = {}
    if classifies(target):
        confusion = confusion_matrix(target.values, predicted)
        shares = class_scores(confusion)["precision"]
        # A class that was never predicted has no precision.
        named = np.flatnonzero(confusion.sum(axis=0))
        precision = {target.classes[label]: float(shares[label]) for label in named}
    return MethodScore(
        method=method,
        summary=record.summary,
        bands=round(float(np.median(record.bands))),
        bytes=record.bytes,
        seconds=round(float(np.median(record.seconds)), 3),
        metrics=target_metrics(target, predicted),
        by_fold=list(map(target_metrics, parts, record.predictions)),
        class_precision=precision,
    )


def _standings(scored: Dataset, predictions: Sequence[Floats]) -> list[str]:
    """`best`; `behind` it by a paired t-test over samples, not scans; or else `close`."""
    target = scored.target
    losses = np.array(
        [
            each.argmax(axis=1) != target.labels
            if classifies(target)
            else (each - target.values) ** 2
            for each in predictions
        ],
        dtype=float,
    )
    totals = np.nan_to_num(losses.sum(axis=1), nan=np.inf)
    excess = group_means((losses - losses[totals.argmin()]).T, scored.groups)
    samples = len(excess)
    margin = np.full(len(totals), np.inf)
    if samples > 1:
        spread = excess.std(axis=0, ddof=1) / np.sqrt(samples)
        margin = stats.t.ppf((1 + CONFIDENCE) / 2, samples - 1) * spread
    return [
        "best" if total == totals.min() else "close" if gap <= allowed else "behind"
        for total, gap, allowed in zip(totals, excess.mean(axis=0), margin, strict=True)
    ]
