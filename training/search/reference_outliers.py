"""The one rule by which every recipe finds reference values that cannot be right."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Mask
from training.estimators.gaussian_process import ProcessBasis
from training.estimators.kernel_axes import scaled_axes
from training.estimators.ridge import RidgeBasis
from training.preprocessing import Treatment
from training.search.blend import blend_weights
from training.search.bundles import bundles, distinct_rows
from training.search.features import Features, View, binned

# In robust SDs of the studentised errors. Errors on real samples have long tails, and dropping a
# rare but true value costs more than keeping a slightly wrong one: hence the high second limit.
DOUBTFUL = 3.0
GROSS = 6.0
# With few samples the SD is itself in doubt, so the limit rises: at this many it is doubled.
UNSURE_SAMPLES = 4
# The cap, as a share of the samples. One may always go.
MOST_OUTLIERS = 0.05
FEWEST_SAMPLES = 10
NEIGHBOURING_SAMPLES = 15
# However precise a model is, the SD is at least this share of the range of its predictions.
LEAST_ERROR = 0.002
ROUNDS = 5
# The screening models: a ridge, and two Gaussian processes with one middling length scale.
LINEAR_VIEW = View(Treatment(snv="before"))
CURVED_VIEWS = (View(Treatment(1, 7)), View(Treatment(1, 7, "after")))
INVERSE_LENGTH = 0.5

ScreeningModel = RidgeBasis | ProcessBasis


def reference_outliers(data: Dataset) -> dict[str, Indices]:
    """For each target that is a value, the rows of `data` whose value is grossly wrong."""
    found = {}
    for rows, bundle in bundles(data, [each for each in data.targets if each.kind == "value"]):
        judged = bundle.take(distinct_rows(bundle))
        if len(judged) < FEWEST_SAMPLES:
            continue
        models = _screening_models(judged)
        for target, whole in zip(judged.targets, bundle.targets, strict=True):
            wrong = _gross_errors(target.values, judged, models)
            keys = set(zip(judged.groups[wrong], target.values[wrong], strict=True))
            found[target.name] = rows[
                [key in keys for key in zip(bundle.groups, whole.values, strict=True)]
            ]
    return found


def without_values(data: Dataset, rows: Mapping[str, Indices]) -> Dataset:
    """`data` with these rows of each named target made blank."""
    blank = (np.isin(np.arange(len(data)), rows.get(each.name, ())) for each in data.targets)
    targets = (
        replace(target, values=np.where(wrong, np.nan, target.values))
        for target, wrong in zip(data.targets, blank, strict=True)
    )
    return replace(data, targets=tuple(targets))


def _screening_models(data: Dataset) -> list[ScreeningModel]:
    spectra = binned(data.spectra)

    def basis(view: View) -> RidgeBasis:
        features = Features.fit(view, spectra, data.covariates)
        return RidgeBasis(features(spectra, data.covariates), data.groups)

    models: list[ScreeningModel] = [basis(LINEAR_VIEW)]
    for linear in map(basis, CURVED_VIEWS):
        x, scales = linear.centred, np.array([INVERSE_LENGTH])
        models.append(ProcessBasis(x, [x @ scaled_axes(linear)], data.groups, 1.0, scales))
    return models


def _gross_errors(y: Floats, data: Dataset, models: Sequence[ScreeningModel]) -> Mask:
    """Each lab value is judged by the median over its scans, when its sample is left out.

    A wrong value spoils its neighbours' predictions, and hides among them. So the most doubtful
    values are set aside, and every value is judged again without them.
    """
    known = ~np.isnan(y)
    # A group may hold several samples, as an operator's or a field's does.
    value_of_row = np.unique(np.column_stack([data.groups, y])[known], axis=0, return_inverse=True)[
        1
    ]
    count = value_of_row.max() + 1
    if count < FEWEST_SAMPLES:
        return np.zeros(len(y), bool)
    cap = max(1, int(MOST_OUTLIERS * count))
    neighbours = NEIGHBOURING_SAMPLES * len(value_of_row) // count
    aside, rows = np.zeros(count, bool), np.zeros(len(y), bool)
    for _ in range(ROUNDS):
        rows[known] = aside[value_of_row]
        predicted, spread = (a[known] for a in _predictions(np.where(rows, np.nan, y), models))
        errors = np.abs(y[known] - predicted) / spread
        errors /= _usual_error(errors, predicted, neighbours, data.additions[known])
        scores = np.asarray(ndimage.median(errors, value_of_row, np.arange(count)))
        # The worst go first: the others may be no more than their victims.
        worst = (aside | (scores >= 0.7 * scores[~aside].max())) & (scores > DOUBTFUL)
        if not aside.any():
            worst[scores.argmax()] = True  # In a small set, it inflates the SD that hides it.
        worst &= _largest(scores, cap + 1)
        if np.array_equal(worst, aside) or not worst.any():
            break
        aside = worst
    gross = (scores > GROSS * (1 + UNSURE_SAMPLES / count)) & _largest(scores, cap)
    rows[known] = gross[value_of_row]
    return rows


def _largest(scores: Floats, count: int) -> Mask:
    return np.argsort(np.argsort(-scores)) < count


def _usual_error(errors: Floats, predicted: Floats, neighbours: int, additions: Indices) -> Floats:
    """A robust SD for each row: that of all rows or, if larger, of those predicted alike.

    A lab's error often grows with the value, and is nil where the analyte is absent. The
    samples of an extension may all be harder to predict, so they too have an SD of their own.
    """
    order = predicted.argsort()
    nearby = np.empty_like(errors)
    nearby[order] = ndimage.median_filter(errors[order], neighbours, mode="mirror") / 0.674
    least = LEAST_ERROR * np.ptp(np.quantile(predicted, [0.1, 0.9]))
    usual: Floats = np.maximum(nearby, max(np.quantile(errors, 0.8) / 1.28, least) or np.inf)
    for added in additions == np.unique(additions[additions > 0])[:, None]:
        usual[added] = np.maximum(usual[added], np.median(errors[added]) / 0.674)
    return usual


def _predictions(y: Floats, models: Sequence[ScreeningModel]) -> tuple[Floats, Floats]:
    """The models' weighted leave-one-sample-out prediction, and its relative standard error."""
    fits, fitted = [model.fit(y[:, None]) for model in models], ~np.isnan(y)
    left_out = np.array([fit.left_out[:, 0] for fit in fits])
    errors = (left_out - y)[:, fitted, None]
    weights = blend_weights(errors, int(fitted.sum()), np.zeros(len(fits), np.intp))
    spreads = np.array([(1 - fit.leverages).clip(1e-13) ** -0.5 for fit in fits])
    return weights @ left_out, weights @ (spreads / np.median(spreads, axis=1, keepdims=True))
