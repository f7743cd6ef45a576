"""What ISO 12099 and ASTM E1655 ask a report to show of a measured quantity."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.models.targets.value import NORMAL_95
from app.quality.monitoring.agreement import value_agreement
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import group_means
from training.report import figures
from training.report.blocks import Block, Figures, Heading, Paragraph, Row, Styled, Table
from training.report.figures import Points
from training.report.sections import MOST_LISTED
from training.wording import Text, Wording


class Samples(NamedTuple):
    """One mean prediction for each sample, since repeat scans are no new evidence."""

    names: list[str]
    lab: Floats
    predicted: Floats
    half_widths: Floats

    @classmethod
    def of(cls, data: Dataset, predicted: Floats, half_widths: Floats) -> "Samples":
        """`data` came from `for_target`."""
        samples = _repeats(data)
        first = np.unique(samples, return_index=True)[1]
        means = group_means(np.column_stack([predicted, half_widths]).astype(float), samples)
        names = [data.sample_ids[row] for row in first]
        return cls(names, data.target.values[first], *means.T)


Sets = Mapping[str, Samples]  # "held_out", and any of "outlier" and "test"


def _repeats(data: Dataset, *conditions: Floats) -> Indices:
    """Numbers the samples in the table's order. A group, such as a batch, may hold several."""
    keys = np.column_stack([data.groups, data.target.values, *conditions])
    _, first, numbers = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first[numbers.ravel()]


def repeatability(data: Dataset, predicted: Floats) -> Text:
    """The pooled standard deviation of repeat scans' results, and ISO 5725's limit r."""
    _, samples, scans = np.unique(
        _repeats(data, data.covariates), return_inverse=True, return_counts=True
    )
    if not (freedom := len(data) - len(scans)):
        return Text("no_repeatability")
    sd = np.sqrt(np.square(predicted - group_means(predicted, samples)[samples]).sum() / freedom)
    repeated, limit = scans[scans > 1], NORMAL_95 * np.sqrt(2) * sd
    return Text("repeatability", sd=sd, limit=limit, scans=repeated.sum(), samples=len(repeated))


def charts(sets: Sets, half_width: float, unit: str | None) -> Figures:
    kinds = {
        kind: Points(lab, predicted, names, np.abs(predicted - lab))
        for kind, (names, lab, predicted, _) in sets.items()
    }
    ordinary = {kind: points for kind, points in kinds.items() if kind != "outlier"}
    return Figures(
        [
            (figures.agreement(kinds, unit), Text("agreement")),
            (figures.residuals(ordinary, half_width, unit), Text("residuals")),
        ]
    )


def significance_tests(sets: Sets) -> list[Block]:
    rows: list[Row] = []
    secv, samples = None, len(sets["held_out"].lab)
    for kind in (kind for kind in ("held_out", "test") if kind in sets):
        _, lab, predicted, half_widths = sets[kind]
        finite = np.isfinite(predicted)
        found = value_agreement(
            predicted[finite],
            lab[finite],
            half_widths[finite],
            expected_error=secv,
            expected_from=samples,
        )
        secv = found.sep
        for name, value, centre, test in (
            ("bias", found.bias, 0, found.bias_test),
            ("slope", found.slope, 1, found.slope_test),
            ("sep_against_secv", found.sep, None, found.sep_test),
        ):
            if test:
                limits = Text(
                    "at_most" if centre is None else "around", centre=centre, limit=test.limit
                )
                outcome = Text("significant" if test.significant else "not_significant")
                p = Styled("< 0.001" if test.p < 0.001 else f"{test.p:.3f}", "number")
                rows.append((Text(kind), Text(name), value, limits, p, outcome))
    header = map(Text, ("set", "statistic", "found", "chance_limits", "p_value", "outcome"))
    return [
        Heading(Text("tests")),
        Table(list(header), rows),
        Paragraph(Text("tests_method"), "soft"),
    ]


def distribution(sets: Sets, unit: str | None) -> list[Block]:
    rows = [
        (Text(name), len(lab), lab.min(), lab.max(), lab.mean(), lab.std(ddof=len(lab) > 1))
        for kind, name in (("held_out", "calibration"), ("test", "test"))
        if kind in sets and len(lab := sets[kind].lab)
    ]
    header: list[Wording] = ["", *map(Text, ("samples", "minimum", "maximum", "mean", "sd"))]
    histogram = figures.histogram(sets["held_out"].lab, unit), Text("histogram")
    return [Heading(Text("distribution")), Table(header, rows), Figures([histogram])]


def suspects(sets: Sets, half_widths_away: float) -> Table:
    """The samples that were kept, though their lab value lies that far from the prediction."""
    found = [
        (abs(predicted - lab) / half_width, (name, Text(kind), lab, predicted, half_width))
        for kind, samples in sets.items()
        for name, lab, predicted, half_width in zip(*samples, strict=True)
        if kind != "outlier" and abs(predicted - lab) > half_widths_away * half_width
    ]
    rows = [row for _, row in sorted(found, key=lambda pair: -pair[0])]
    header = map(Text, ("sample", "set", "lab_value", "predicted", "half_width"))
    return Table(list(header), rows, most=MOST_LISTED)


def residual_table(name: str, sets: Sets) -> list[Block]:
    rows = [
        (sample, Text(kind), lab, predicted, predicted - lab)
        for kind, samples in sets.items()
        for sample, lab, predicted, _ in zip(*samples, strict=True)
    ]
    header = map(Text, ("sample", "set", "lab_value", "predicted", "residual"))
    return [
        Heading(Text("each_residual", name=name), 2, "appendix"),
        Paragraph(Text("each_residual_method"), "soft"),
        Table(list(header), rows, "long"),
    ]
