"""Turns a graph's outputs into results: a status, its reasons, and the predictions."""

import math

import numpy as np
from numpy.typing import NDArray

from app.models.graph import Outputs
from app.models.manifest import (
    DEVIATION_OUTPUT,
    DIAGNOSTICS_OUTPUT,
    ClassTarget,
    Manifest,
    ValueTarget,
    half_width_output,
)
from app.models.reasons import Explainer
from app.models.result import ClassPrediction, Prediction, Result, ValuePrediction
from app.models.sentences import sentence
from app.spectra.spectrum import Floats

# Diagnostics stop here, which also stands for one that could not be computed.
HIGHEST_SCORE = 1e6
LARGEST = float(np.finfo(np.float32).max)
SCORE_STEPS, PROBABILITY_STEPS = 1e3, 1e6
# Added before the floor is taken. Scores round up, so that one over its limit also reads so.
NEAREST, UP = 0.5, 1 - 1e-6


class Judge:
    """Works on one table [n, columns] of a batch: its scores, then each target's outputs.

    A value has two columns, for itself and half its interval. A class has one a probability.
    """

    def __init__(self, task: str, manifest: Manifest) -> None:
        self._names = [check.name for check in manifest.checks]
        self._explain = Explainer(manifest)
        simulated = manifest.trained_on == "simulated"
        self._advice = [sentence("simulated", task=task)] if simulated else []

        # For each column: steps to the unit, which way to round, and what to divide by afterwards.
        rounding = [(SCORE_STEPS, UP, SCORE_STEPS)] * len(self._names)
        self._values: list[tuple[ValueTarget, int, float]] = []
        self._classes: list[tuple[ClassTarget, int]] = []
        for target in manifest.targets:
            if isinstance(target, ValueTarget):
                steps = 10.0 ** value_decimals(target)
                self._values.append((target, len(rounding), steps))
                # Left in whole steps, whose sums and differences are exact.
                rounding += [(steps, NEAREST, 1), (steps, UP, 1)]
            else:
                self._classes.append((target, len(rounding)))
                rounding += [(PROBABILITY_STEPS, NEAREST, PROBABILITY_STEPS)] * len(target.classes)
        self._steps, self._offsets, self._divisors = np.array(rounding).T[:, None].copy()
        self._targets = manifest.targets

        # Any other column only has to be finite.
        self._suspect_above, self._reject_above = np.full((2, 1, len(rounding)), LARGEST)
        for column, check in enumerate(manifest.checks):
            self._suspect_above[0, column] = check.suspect_above
            if check.reject_above is not None:
                self._reject_above[0, column] = check.reject_above

    def __call__(self, outputs: Outputs, covariates: Floats) -> list[Result]:
        table = self._table(outputs)
        ordinary = np.abs(table) <= self._suspect_above
        if np.count_nonzero(ordinary) == ordinary.size:
            return self._results(table, outputs)

        rejected, finite = self._rejected(table), np.isfinite(table)
        table[~finite] = HIGHEST_SCORE
        scores = table[:, : len(self._names)]
        np.minimum(scores, HIGHEST_SCORE, out=scores)
        results = self._results(table, outputs)
        for row in np.flatnonzero(~ordinary.all(axis=1)).tolist():
            result = results[row]
            if finite[row].all():
                values = {target.name: table[row, at] for target, at, _ in self._values}
                result.reasons, result.bands_at_fault = self._explain(
                    result.diagnostics, outputs[DEVIATION_OUTPUT][row], values, covariates[row]
                )
            else:
                result.reasons = [sentence("not_finite")]
            if rejected[row]:
                result.status, result.predictions = "rejected", None
                result.reasons = [*self._advice, *result.reasons]
            else:
                result.status = "suspect"
        return results

    def rejected(self, outputs: Outputs, covariates: Floats | None = None) -> NDArray[np.bool_]:
        """Which rows [n] a call would reject, without building their results."""
        return self._rejected(self._table(outputs))

    def _rejected(self, table: Floats) -> NDArray[np.bool_]:
        passed: NDArray[np.bool_] = np.all(np.abs(table) <= self._reject_above, axis=1)
        return ~passed

    def _table(self, outputs: Outputs) -> Floats:
        columns = [outputs[DIAGNOSTICS_OUTPUT]]
        for target in self._targets:
            name = target.name
            if target.kind == "value":
                columns += [outputs[name][:, None], outputs[half_width_output(name)][:, None]]
            else:
                columns.append(outputs[name])
        return np.concatenate(columns, axis=1, dtype=np.float64)

    def _results(self, table: Floats, outputs: Outputs) -> list[Result]:
        """Every row as an `ok` result."""
        rows = (np.floor(table * self._steps + self._offsets) / self._divisors).tolist()
        classes = [
            (target.name, target.classes, at, iter(plausible_classes(target, outputs[target.name])))
            for target, at in self._classes
        ]
        results = []
        for row in rows:
            predictions: dict[str, Prediction] = {}
            for name, names, at, sets in classes:
                plausible, shares = next(sets), dict(zip(names, row[at:], strict=False))
                predictions[name] = ClassPrediction(plausible[0], shares, plausible)
            for target, at, steps in self._values:
                value, half = row[at], row[at + 1]
                interval = ((value - half) / steps, (value + half) / steps)
                predictions[target.name] = ValuePrediction(value / steps, target.unit, interval)
            scores = dict(zip(self._names, row, strict=False))
            results.append(
                Result(status="ok", reasons=[], predictions=predictions, diagnostics=scores)
            )
        return results


def plausible_classes(target: ClassTarget, probabilities: Floats) -> list[list[str]]:
    """For each row, the likeliest class and then the others that cannot be ruled out."""
    classes, least = target.classes, target.plausible_above
    sets = []
    for shares in probabilities.tolist():
        ranked = sorted(shares)
        if len(ranked) > 1 and ranked[-2] >= least:
            order = sorted(range(len(shares)), key=shares.__getitem__, reverse=True)
            sets.append([classes[label] for label in order if not shares[label] < least])
        else:
            sets.append([classes[shares.index(ranked[-1])]])
    return sets


def value_decimals(target: ValueTarget) -> int:
    """Enough for a ten-thousandth of the range, and for a hundredth of a typical half-interval."""
    step = min((target.high - target.low) / 1e4, target.metrics.get("half_width", math.inf) / 100)
    return min(max(0, math.ceil(-math.log10(step))), 22) if step > 0 else 6
