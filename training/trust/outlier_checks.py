"""All of a model's outlier checks: of the spectrum, of the predicted values and of covariates."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.models import checks
from app.models.manifest import Check
from app.spectra.spectrum import Floats, Indices
from training.trust.control_limits import Span
from training.trust.domain import Domain, Statistics, worst
from training.trust.value_checks import ValueChecks

REJECT_INFLUENCE = 4.0
# A score of 3 is a whole range's width beyond its end.
REJECT_RANGE = 3.0
# Keeps a covariate at the very end of its range inside it, in float32.
COVARIATE_SLACK = 1e-5


class Diagnosis(NamedTuple):
    """`scores` [n, checks] and `deviation` [n, points] are the graph's two outputs on a scan.

    `nearest` [n] is the cluster that it was measured from, where there are several.
    """

    scores: Floats
    deviation: Floats
    nearest: Indices | None = None


class OutlierChecks:
    """`covariates` [scans, k] are the calibration's. `checks` describes the scores' columns."""

    def __init__(
        self, domain: Domain, values: Mapping[str, ValueChecks], covariates: Floats
    ) -> None:
        self._domain, self._values = domain, values
        low, high = covariates.min(axis=0), covariates.max(axis=0)
        slack = COVARIATE_SLACK * np.maximum(np.maximum(np.abs(low), np.abs(high)), 1e-6)
        self._covariates = Span.between(low - slack, high + slack)
        limits = domain.reject_above
        if values:
            limits |= {checks.INFLUENCE: REJECT_INFLUENCE, checks.RANGE: REJECT_RANGE}
        if len(low):
            limits[checks.COVARIATE] = REJECT_RANGE
        self.checks = [Check(name=n, suspect_above=1, reject_above=at) for n, at in limits.items()]

    def __call__(
        self, spectra: Floats, covariates: Floats, predictions: Mapping[str, Floats]
    ) -> Diagnosis:
        """Traceable."""
        statistics = self._domain(spectra)
        squares = dict(statistics.squares)
        if targets := self._values.values():
            # All targets share each matrix product, so a further one costs the graph little.
            lines = statistics.components @ np.column_stack([each.line for each in targets])
            values = np.hstack([*(predictions[name][:, None] for name in self._values), lines])
            ranges = [each.value_range for each in targets] + [each.line_range for each in targets]
            squares[checks.INFLUENCE] = self._influence(statistics)
            squares[checks.RANGE] = worst(np.square(Span.between(*np.array(ranges).T)(values)))
        if covariates.shape[1]:
            squares[checks.COVARIATE] = worst(np.square(self._covariates(covariates)))
        scores = np.sqrt(np.hstack(list(squares.values())))
        return Diagnosis(scores, statistics.deviation, statistics.nearest)

    def spectral_score(self, spectra: Floats) -> Floats:
        """The worst score [n] among the checks that need no prediction. There must be a value."""
        statistics = self._domain(spectra)
        squares = np.hstack([*statistics.squares.values(), self._influence(statistics)])
        scores: Floats = np.sqrt(squares.max(axis=1))
        return scores

    def _influence(self, statistics: Statistics) -> Floats:
        influences = np.column_stack([each.influence for each in self._values.values()])
        moves = statistics.residuals @ influences
        bands = [each.band_influence for each in self._values.values()]
        if statistics.by_band is not None:
            moves = np.hstack([moves, statistics.by_band * np.max(np.array(bands), axis=0)])
        return worst(np.square(moves))
