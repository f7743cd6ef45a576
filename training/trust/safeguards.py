"""Everything that a model's graph adds to its recipe's predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from app.models import checks
from app.models.doubt import doubt_of, widened
from app.models.manifest import DEVIATION_OUTPUT, DIAGNOSTICS_OUTPUT, Check, half_width_output
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Target
from training.recipe import Fit
from training.trust.control_limits import Span
from training.trust.domain import Domain, fit_domain, worst
from training.trust.intervals import ErrorScale
from training.trust.probabilities import (
    fit_sharpness,
    plausible_coverage,
    plausible_threshold,
    sharpened,
)
from training.trust.trend import Trend
from training.trust.value_guard import ValueGuard

REJECT_INFLUENCE = 4.0
# A score of 3 is a whole range's width beyond its end.
REJECT_RANGE = 3.0
# Keeps a covariate at the very end of its range inside it, in float32.
COVARIATE_SLACK = 1e-5


@dataclass(frozen=True)
class Safeguards:
    """Traceable. The `held_out...` fields describe the training scans, for the report.

    `held_out` and `held_out_half_widths` follow the rows of `data.for_target`, and
    `held_out_scores` [scans, the domain's checks] those of `data`.
    """

    domain: Domain
    covariates: Span | None
    values: Mapping[str, ValueGuard]
    sharpness: Mapping[str, float]
    plausible_above: dict[str, float]
    metrics: dict[str, dict[str, float]]
    held_out: Mapping[str, Floats]
    held_out_half_widths: Mapping[str, Floats]
    held_out_scores: Floats

    @property
    def checks(self) -> list[Check]:
        limits: dict[str, float] = {}
        if self.values:
            limits |= {checks.INFLUENCE: REJECT_INFLUENCE, checks.RANGE: REJECT_RANGE}
        if self.covariates:
            limits[checks.COVARIATE] = REJECT_RANGE
        own = [Check(name=name, suspect_above=1, reject_above=at) for name, at in limits.items()]
        return [*self.domain.checks, *own]

    def __call__(
        self, spectra: Floats, covariates: Floats, predictions: Mapping[str, Floats]
    ) -> dict[str, Floats]:
        reading = self.domain(spectra)
        squares = dict(reading.squares)
        if self.values:
            guards = self.values.values()
            influences = np.column_stack([guard.influence for guard in guards])
            trends = [guard.trend for guard in guards]
            lines = reading.components @ np.column_stack([trend.weights for trend in trends])
            values = np.hstack([*(predictions[name][:, None] for name in self.values), lines])
            ranges = [each.ordinary_range for each in guards] + [
                each.ordinary_range for each in trends
            ]
            span = Span.between(*np.array(ranges).T)
            squares[checks.INFLUENCE] = worst(np.square(reading.residuals @ influences))
            squares[checks.RANGE] = worst(np.square(span(values)))
        if self.covariates:
            squares[checks.COVARIATE] = worst(np.square(self.covariates(covariates)))
        diagnostics = np.sqrt(np.hstack([squares[check.name] for check in self.checks]))
        doubt = doubt_of(diagnostics)
        outputs = {DIAGNOSTICS_OUTPUT: diagnostics, DEVIATION_OUTPUT: reading.deviation}
        for name, guard in self.values.items():
            outputs[name] = predictions[name]
            half_widths = guard.error(predictions[name], diagnostics[:, :2])
            outputs[half_width_output(name)] = widened(half_widths, doubt, guard.growth)
        for name, sharpness in self.sharpness.items():
            outputs[name] = sharpened(predictions[name], sharpness / doubt[:, None])
        return outputs


def fit_safeguards(data: Dataset, fits: Mapping[str, Fit], seed: int = 0) -> Safeguards:
    """`data` has all targets and rows. Each fit is for `data.for_target`, with its `held_out`."""
    domain, reading = fit_domain(data, seed)
    scores = reading.scores
    values, sharpness, plausible_above, metrics, held_out, half_widths = {}, {}, {}, {}, {}, {}
    for target in data.targets:
        name, fit = target.name, fits[target.name]
        labelled = np.flatnonzero(~np.isnan(target.values))
        predicted, known = _held_out(fit, target)
        rows = labelled[known]
        if target.classes:
            labels, groups = target.values[rows].astype(np.intp), data.groups[rows]
            sharpness[name] = fit_sharpness(predicted[known], labels, groups)
            held_out[name] = sharpened(predicted, sharpness[name])
            plausible_above[name] = plausible_threshold(held_out[name][known], labels, groups)
            coverage = plausible_coverage(held_out[name][known], labels, plausible_above[name])
            metrics[name] = {"coverage": coverage}
        else:
            errors = predicted[known] - target.values[rows]
            error = ErrorScale.fit(predicted[known], errors, scores[rows, :2], data.groups[rows])
            held_out[name], half_widths[name] = predicted, error(predicted, scores[labelled, :2])
            typical = float(np.median(half_widths[name][known]))
            own = data.for_target(target)
            trend = Trend.fit(own, reading.components[labelled], seed)
            values[name] = ValueGuard.fit(
                own, fit.predict, error, typical, domain, reading.residuals[labelled], trend
            )
            coverage = float(np.mean(np.abs(errors) <= half_widths[name][known]))
            metrics[name] = {
                "coverage": coverage,
                "half_width": typical,
                "half_width_growth": values[name].growth,
            }
    return Safeguards(
        domain,
        _covariate_span(data),
        values,
        sharpness,
        plausible_above,
        metrics,
        held_out,
        half_widths,
        scores,
    )


def _held_out(fit: Fit, target: Target) -> tuple[Floats, Indices]:
    """A fit's held-out predictions, and which of its rows have one."""
    if fit.held_out is not None:
        predicted = fit.held_out.astype(np.float64)
        known = np.flatnonzero(np.isfinite(predicted.reshape(len(predicted), -1)).all(axis=1))
        if len(known):
            return predicted, known
    raise ValueError(f"The fit of {target.name} has no held-out predictions to take errors from.")


def _covariate_span(data: Dataset) -> Span | None:
    if not data.covariate_names:
        return None
    low, high = data.covariates.min(axis=0), data.covariates.max(axis=0)
    slack = COVARIATE_SLACK * np.maximum(np.maximum(np.abs(low), np.abs(high)), 1e-6)
    return Span.between(low - slack, high + slack)
