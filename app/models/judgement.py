"""Turns a graph's outputs into results: a status, its reasons, and the predictions."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.models.graph import Outputs
from app.models.manifest import DIAGNOSTICS_OUTPUT, Manifest
from app.models.reasons import Explainer
from app.models.result import Result
from app.models.sentences import sentence
from app.models.targets.base import HIGHEST_SCORE, SCORE_ROUNDING, Reader
from app.spectra.spectrum import Floats

LARGEST = float(np.finfo(np.float32).max)


class Judge:
    """Works on one table [n, columns] of a batch: its scores, then each target's columns."""

    def __init__(self, task: str, manifest: Manifest) -> None:
        self._names = [check.name for check in manifest.checks]
        self._explain = Explainer(manifest)
        simulated = manifest.trained_on == "simulated"
        self._advice = [sentence("simulated", task=task)] if simulated else []

        rounding = [SCORE_ROUNDING] * len(self._names)
        self._readers: list[tuple[str, Reader[Any]]] = []
        for target in manifest.targets:
            self._readers.append((target.name, target.reader(len(rounding))))
            rounding += target.rounding()
        self._steps, self._offsets, self._divisors = np.array(rounding).T[:, None].copy()
        self._targets = manifest.targets

        # A column without a limit only has to be finite.
        ceilings = [ceiling for target in manifest.targets for ceiling in target.ceilings()]
        self._suspect_above = _limits([check.suspect_above for check in manifest.checks], ceilings)
        self._reject_above = _limits([check.reject_above for check in manifest.checks], ceilings)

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
                result.reasons, result.bands_at_fault = self._explain(
                    result.diagnostics, outputs, row, covariates[row]
                )
            else:
                result.reasons = [sentence("not_finite")]
            if rejected[row]:
                result.status, result.predictions = "rejected", None
                result.reasons = [*self._advice, *result.reasons]
            else:
                result.status = "suspect"
        return results

    def rejected(self, outputs: Outputs) -> NDArray[np.bool_]:
        """Which rows [n] a call would reject, without building their results."""
        return self._rejected(self._table(outputs))

    def _rejected(self, table: Floats) -> NDArray[np.bool_]:
        passed: NDArray[np.bool_] = np.all(np.abs(table) <= self._reject_above, axis=1)
        return ~passed

    def _table(self, outputs: Outputs) -> Floats:
        columns = [outputs[DIAGNOSTICS_OUTPUT]]
        for target in self._targets:
            columns += target.columns(outputs)
        return np.concatenate(columns, axis=1, dtype=np.float64)

    def _results(self, table: Floats, outputs: Outputs) -> list[Result]:
        """Every row as an `ok` result."""
        rows = (np.floor(table * self._steps + self._offsets) / self._divisors).tolist()
        # Mapped, since a call of zip with a keyword costs as much as the rest of a row's dict.
        scores = map(dict, map(zip, repeat(self._names), rows))
        results = []
        for index, row in enumerate(rows):
            predictions = {}
            for name, read in self._readers:
                predictions[name] = read(row, outputs, index)
            results.append(
                Result(status="ok", reasons=[], predictions=predictions, diagnostics=next(scores))
            )
        return results


def _limits(of_checks: Sequence[float | None], of_targets: Sequence[float | None]) -> Floats:
    return np.array([[LARGEST if each is None else each for each in (*of_checks, *of_targets)]])
