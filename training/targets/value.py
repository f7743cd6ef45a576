"""A measured quantity: its interval, its criteria for use and its part of the report."""

from dataclasses import replace

import numpy as np

from app.models.checks import RESIDUAL
from app.models.doubt import widened_at_rates
from app.models.targets import ValueTarget, half_width_output
from app.spectra.spectrum import Floats
from app.text.names import listing
from training.data.dataset import Dataset
from training.data.splits import sample_count
from training.evaluation.figures_of_merit import regression_metrics
from training.evaluation.fitness import Criterion, LabCriteria, all_met, criteria_on_test_set
from training.evaluation.test_set import Score
from training.recipe import Fit
from training.report import accuracy
from training.report.accuracy import Samples
from training.report.blocks import Block, Heading, Paragraph
from training.report.sections import fit_section, metrics_table
from training.targets.validated import ValidatedTarget
from training.trust import Domain, OutlierChecks, Statistics
from training.trust.domain import of_cluster, populations
from training.trust.intervals import IntervalModel, cluster_factors, wobble_half_width
from training.trust.outlier_checks import Diagnosis
from training.trust.value_checks import ValueChecks
from training.trust.widening import DisturbedScans, fit_rates
from training.wording import Text

# The usual floor for quantitative work: an error of at most half the samples' spread.
LEAST_RPD = 2.0
# Whatever left a foreign residual may also have mimicked the analyte, which no check can see. The
# residual's rate is at least this many of the samples' SDs: near its rejection, most of the range.
HIDDEN_MOVE = 1.5
# A lab value is suspect when it lies this many half-widths from its prediction.
SUSPECT_HALF_WIDTHS = 1.6
# An unfit target's ordinary intervals may span its range. It rejects only one this much wider.
UNFIT_WIDEST = 3.0


class ValidatedValue(ValidatedTarget):
    """`trusted` are the held-out rows less the fit's outliers, which set nothing here."""

    def __init__(
        self,
        data: Dataset,
        fit: Fit,
        domain: Domain,
        statistics: Statistics,
        criteria: LabCriteria,
        seed: int,
    ) -> None:
        super().__init__(data, fit)
        self.accept = criteria.accept.get(self.name)
        self.lab_error = criteria.lab_error.get(self.name)
        fitted = np.setdiff1d(np.arange(len(data)), fit.outliers)
        self.trusted = rows = np.intersect1d(self.known, fitted)
        self.calibrated = data.take(fitted)
        lab, distances = data.target.values, statistics.scores[:, :2]
        self.low, self.high = float(lab[fitted].min()), float(lab[fitted].max())

        errors, groups = (self.held_out - lab)[rows], data.groups[rows]
        interval = IntervalModel.fit(self.held_out[rows], errors, distances[rows], groups)
        least = max(interval.least, wobble_half_width(fit.predict, self.calibrated))
        self.interval = replace(interval, least=least)
        self.factors = None
        if statistics.nearest is not None and (added := populations(data)[rows]).any():
            ratios = np.abs(errors) / self.interval(self.held_out, distances)[rows]
            nearest, clusters = statistics.nearest[rows], len(domain.peak_limits)
            self.factors = cluster_factors(ratios, groups, added, nearest, clusters)
        diagnosis = Diagnosis(statistics.scores, statistics.deviation, statistics.nearest)
        self.half_widths = self._ordinary_half_widths(self.held_out, diagnosis)
        typical = float(np.median(self.half_widths[rows]))
        self.checks = ValueChecks.fit(
            self.calibrated, fit.predict, typical, domain, statistics.take(fitted), seed
        )
        self.metrics = regression_metrics(lab[rows], self.held_out[rows]) | {
            "coverage": float(np.mean(np.abs(errors) <= self.half_widths[rows])),
            "half_width": typical,
        }
        self.with_outliers = regression_metrics(lab, self.held_out)
        if len(fit.outliers):
            self.metrics["rmse_with_outliers"] = self.with_outliers["rmse"]
        self.widening: dict[str, float] = {}

    def learn_widening(
        self, scans: DisturbedScans, predicted: Floats, diagnosis: Diagnosis, checks: OutlierChecks
    ) -> None:
        """Set the rate for each check, from this target's `predicted` values of disturbed scans."""
        before = self.fit.predict(scans.originals, scans.original_covariates)[scans.rows]
        truth = before + scans.stretch * (before - before.mean())
        ordinary = self._ordinary_half_widths(predicted, diagnosis)
        rates = fit_rates(predicted - truth, ordinary, diagnosis.scores, checks.checks)
        self.widening = {c.name: float(rate) for c, rate in zip(checks.checks, rates, strict=True)}
        hidden = HIDDEN_MOVE * float(np.std(self.calibrated.target.values))
        self.widening[RESIDUAL] = max(self.widening[RESIDUAL], hidden)

    def _ordinary_half_widths(self, predicted: Floats, diagnosis: Diagnosis) -> Floats:
        half_widths = self.interval(predicted, diagnosis.scores[:, :2])
        if self.factors is None:
            return half_widths
        return half_widths * of_cluster(self.factors, diagnosis.nearest)

    def outputs(self, predicted: Floats, diagnosis: Diagnosis) -> dict[str, Floats]:
        ordinary, rates = self._ordinary_half_widths(predicted, diagnosis), self.widening.values()
        half_widths = widened_at_rates(ordinary, diagnosis.scores, list(rates))
        return {self.name: predicted, half_width_output(self.name): half_widths}

    def describe(self) -> ValueTarget:
        widest = (self.high - self.low) / 2
        if not all_met(self.criteria(None)):
            widest = max(widest, UNFIT_WIDEST * self.metrics["half_width"])
        return ValueTarget(
            name=self.name,
            unit=self.data.target.unit,
            low=self.low,
            high=self.high,
            metrics=self.metrics,
            accept=self.accept,
            lab_error=self.lab_error,
            widest_half_width=widest,
            detection_limit=self.detection_limit,
            widening=self.widening,
        )

    @property
    def detection_limit(self) -> float | None:
        """For a content, the value under which an interval reaches zero: a low sample's half-width.

        A target is taken for a content when no lab value is negative and it is no temperature.
        """
        unit = self.data.target.unit or ""
        if self.low < 0 or set(unit) & set("°℃℉") or unit.lower() in ("c", "f", "degc", "deg c"):
            return None
        lowest = self.trusted[np.argsort(self.held_out[self.trusted])]
        return float(np.median(self.half_widths[lowest[: max(3, len(lowest) // 5)]]))

    def criteria(self, test: Score | None) -> list[Criterion]:
        name, error = self.name, self.metrics["rmse"]
        spread = float(np.std(self.calibrated.target.values, ddof=1))
        limit = self.accept or spread / LEAST_RPD
        required = Text("at_most", limit=limit)
        if self.accept:
            finding = Text("accepted_finding", name=name, error=error, limit=limit)
            criteria = [
                Criterion(Text("accepted_rmsecv"), required, error, error <= limit, finding, True)
            ]
        else:
            criteria = [self._rpd_criterion(spread / max(error, 1e-12 * spread))]
        width, span = 2 * self.metrics["half_width"], self.high - self.low
        if error <= limit and width > span:
            finding = Text("interval_finding", name=name, width=width, limit=span)
            narrow = Text("at_most", limit=span)
            criteria.append(Criterion(Text("interval_width"), narrow, width, False, finding))
        if test and (rmsep := test.answered.get("rmse")) is not None:
            finding = Text("test_rmsep_finding", name=name, error=rmsep, limit=limit)
            criteria.append(
                Criterion(Text("test_rmsep"), required, rmsep, rmsep <= limit, finding, True)
            )
        return criteria + criteria_on_test_set(name, test)

    def _rpd_criterion(self, rpd: float) -> Criterion:
        met = rpd >= LEAST_RPD
        # Rounded down where it fails, so that 1.996 does not read as the 2 that is needed.
        shown = f"{rpd:.1f}" if met else np.floor(rpd * 100) / 100
        finding = Text(
            "rpd_met" if met else "rpd_not_met",
            name=self.name,
            share=f"{1 / rpd:.0%}",
            rpd=shown,
            needed=LEAST_RPD,
        )
        required = Text("at_least", limit=LEAST_RPD)
        return Criterion(Text("held_out_rpd"), required, rpd, met, finding, headline=True)

    def remarks(self, test: Score | None) -> list[Text]:
        sets = self._sets(test)
        remarks = self._outlier_remarks()
        if names := [row[0] for row in accuracy.suspects(sets, SUSPECT_HALF_WIDTHS).rows]:
            samples = listing(map(str, names), 10)
            remarks.append(Text("suspects_named", name=self.name, samples=samples))
        return remarks + self._error_remarks()

    def section(self, test: Score | None) -> list[Block]:
        sets, unit, calibrated = self._sets(test), self.data.target.unit, self.calibrated
        fitted = self.fit.predict(calibrated.spectra, calibrated.covariates)
        figures = {
            "calibration_sec": regression_metrics(calibrated.target.values, fitted),
            "held_out_secv": self.metrics,
            "with_outliers": self.with_outliers if len(self.fit.outliers) else {},
            "added": self._added_metrics(),
            **(test.rows("test_sep") if test else {}),
        }
        remarks = [*self._error_remarks(), accuracy.repeatability(calibrated, fitted)]
        if (limit := self.detection_limit) and limit > self.low:
            remarks.append(Text("detection_limit", limit=limit))
        suspects = accuracy.suspects(sets, SUSPECT_HALF_WIDTHS)
        blocks: list[Block] = [
            Heading(Text("figures")),
            metrics_table(figures),
            Paragraph((Text("held_out_method"), Text("value_method")), "soft"),
            *map(Paragraph, remarks),
            accuracy.charts(sets, self.metrics["half_width"], unit),
            *accuracy.significance_tests(sets),
            *accuracy.distribution(sets, unit),
            Heading(Text("outliers")),
            *map(Paragraph, self._outlier_remarks() or [Text("no_outliers")]),
        ]
        if suspects.rows:
            blocks += [Paragraph(Text("suspect_values"), "soft"), suspects]
        return blocks + fit_section(self.data, self.fit)

    def left_out(self) -> list[tuple[str, Text]]:
        if not len(rows := np.intersect1d(self.fit.outliers, self.known)):
            return []
        names, *values, _ = Samples.of(
            self.data.take(rows), self.held_out[rows], self.half_widths[rows]
        )
        return [
            (
                name,
                Text("outlier_finding", name=self.name, sample=name, lab=lab, predicted=predicted),
            )
            for name, lab, predicted in zip(names, *values, strict=True)
        ]

    def appendix(self, test: Score | None) -> list[Block]:
        return accuracy.residual_table(self.name, self._sets(test))

    def _sets(self, test: Score | None) -> dict[str, Samples]:
        rows = {"held_out": self.trusted, "outlier": np.intersect1d(self.fit.outliers, self.known)}
        sets = {
            kind: Samples.of(self.data.take(own), self.held_out[own], self.half_widths[own])
            for kind, own in rows.items()
            if len(own)
        }
        if test:
            half_widths = test.outputs[half_width_output(self.name)]
            sets["test"] = Samples.of(test.data, test.outputs[self.name], half_widths)
        return sets

    def _outlier_remarks(self) -> list[Text]:
        if not (findings := [finding for _, finding in self.left_out()]):
            return []
        errors = {"without": self.metrics["rmse"], "including": self.with_outliers["rmse"]}
        return [*findings, Text("outliers_left_out", name=self.name, **errors)]

    def _error_remarks(self) -> list[Text]:
        remarks = []
        if added := self._added_metrics():
            samples, error = added["samples"], added["rmse"]
            remarks.append(Text("added_error", name=self.name, samples=samples, error=error))
        if self.lab_error:
            ratio = f"{self.metrics['rmse'] / self.lab_error:.2f}"
            remarks.append(Text("lab_error", name=self.name, sel=self.lab_error, ratio=ratio))
        return remarks

    def _added_metrics(self) -> dict[str, float]:
        if self.data.added is None or not len(rows := self.trusted[self.data.added[self.trusted]]):
            return {}
        metrics = regression_metrics(self.data.target.values[rows], self.held_out[rows])
        return metrics | {"samples": sample_count(self.data.take(rows))}
