"""A measured quantity: its interval, its fitness for use and its part of the report."""

import numpy as np

from app.models.doubt import doubt_of, widened
from app.models.targets import ValueTarget, half_width_output
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.evaluation.figures_of_merit import regression_metrics
from training.recipe import Fit
from training.report import figures
from training.report.sections import Findings, Pairs, Table
from training.targets.validated import ValidatedTarget
from training.trust import Domain, Statistics
from training.trust.intervals import IntervalModel
from training.trust.value_checks import ValueChecks

# The usual floor for quantitative work: an error of at most half the samples' spread.
LEAST_RPD = 2.0
# A precise calibration is a fragile one, so a multiple of its interval is too little for a suspect
# spectrum. Each unit of doubt adds this share of the range: at a score of 1.73 it spans all of it.
GROWTH = 0.25
# A lab value is suspect when it lies this many half-intervals from its held-out prediction.
SUSPECT_HALF_WIDTHS = 1.6


class ValidatedValue(ValidatedTarget):
    def __init__(
        self, data: Dataset, fit: Fit, domain: Domain, statistics: Statistics, seed: int
    ) -> None:
        super().__init__(data, fit)
        lab, known, distances = data.target.values, self.known, statistics.scores[:, :2]
        errors = (self.held_out - lab)[known]
        self.interval = IntervalModel.fit(
            self.held_out[known], errors, distances[known], data.groups[known]
        )
        self.half_widths = self.interval(self.held_out, distances)
        typical = float(np.median(self.half_widths[known]))
        self.value_checks = ValueChecks.fit(data, fit.predict, typical, domain, statistics, seed)
        self.metrics = regression_metrics(lab, self.held_out) | {
            "coverage": float(np.mean(np.abs(errors) <= self.half_widths[known])),
            "half_width": typical,
            "half_width_growth": GROWTH * float(np.ptp(lab)),
        }

    def outputs(self, predicted: Floats, scores: Floats) -> dict[str, Floats]:
        ordinary = self.interval(predicted, scores[:, :2])
        half_widths = widened(ordinary, doubt_of(scores), self.metrics["half_width_growth"])
        return {self.name: predicted, half_width_output(self.name): half_widths}

    def describe(self) -> ValueTarget:
        lab, unit = self.data.target.values, self.data.target.unit
        return ValueTarget(
            name=self.name, unit=unit, low=lab.min(), high=lab.max(), metrics=self.metrics
        )

    def fitness(self) -> tuple[bool, str]:
        rpd = self.metrics.get("rpd")
        if rpd is None:
            return False, f"{self.name} has too few held-out samples to judge its error"
        share = 1 / max(rpd, 1e-3)
        finding = f"the held-out error of {self.name} is {share:.0%} of the samples' spread"
        if rpd < LEAST_RPD:
            shown = np.floor(rpd * 100) / 100
            return False, f"{finding} (RPD {shown:g}, where {LEAST_RPD:g} is needed)"
        return True, f"{finding} (RPD {rpd:.1f})"

    def findings(self, pairs: Pairs, most_dots: int) -> Findings:
        target, names = self.data.target, self.data.sample_ids
        unit = f" ({target.unit})" if target.unit else ""
        shown = {kind: figures.thinned(*pair, most_dots) for kind, pair in pairs.items()}
        excess = np.nan_to_num(np.abs(self.held_out - target.values) / self.half_widths)
        suspects = [
            (names[row], target.values[row], self.held_out[row], self.half_widths[row])
            for row in np.argsort(-excess)
            if excess[row] > SUSPECT_HALF_WIDTHS
        ]
        return Findings(
            Table(["Sample", "Lab value", "Predicted", "95% interval (±)"], suspects),
            agreement=figures.agreement(shown, unit),
            residuals=figures.residuals(shown, self.metrics["half_width"], unit),
        )
