"""The parts of a report that do not depend on the kind of target."""

from collections.abc import Mapping, Sequence

import numpy as np

from training.data.dataset import Dataset
from training.evaluation.test_set import METRICS, SHARES, Evaluation
from training.recipe import Fit
from training.report import figures
from training.report.blocks import Block, Figures, Heading, Paragraph, Table
from training.report.figures import Points
from training.report.plot import Plot
from training.trust import Domain, Statistics
from training.wording import Share, Text, Wording, show_number

# A calibration scan is listed once one of its scores is over this.
UNUSUAL_SCORE = 1.5
MOST_LISTED_BANDS, MOST_TRIED, MOST_LISTED = 60, 10, 40


def metrics_table(rows: Mapping[str, Mapping[str, float]]) -> Table:
    """`rows` maps the key of each row's wording to its figures. Empty ones are left out."""
    rows = {name: metrics for name, metrics in rows.items() if metrics}
    keys = [key for key in METRICS if any(key in each for each in rows.values())]

    def cell(metrics: Mapping[str, float], key: str) -> Wording:
        if key not in metrics:
            return None
        if key == "bias" and abs(metrics[key]) < 1e-9 * metrics["rmse"]:
            return 0  # A least-squares fit has none on its own samples.
        return Share(metrics[key]) if key in SHARES else metrics[key]

    return Table(
        ["", *(Text("standard_error" if key == "sep" else key) for key in keys)],
        [[Text(name), *(cell(metrics, key) for key in keys)] for name, metrics in rows.items()],
    )


def fit_section(data: Dataset, fit: Fit) -> list[Block]:
    """What the recipe read, left out and tried. `data` came from `for_target`."""
    caption: Wording = Text("bands_method")
    if fit.bands is not None:
        points = ", ".join(map(show_number, np.sort(data.axis[fit.bands])))
        key = "selected_listed" if len(fit.bands) <= MOST_LISTED_BANDS else "selected"
        caption = caption, Text(key, count=len(fit.bands), points=points, unit=data.axis_unit)
    blocks: list[Block] = [Heading(Text("bands")), Figures([(figures.bands(fit, data), caption)])]
    if removed := [
        (data.sample_ids[row], why) for row, why in fit.removed.items() if row not in fit.outliers
    ]:
        blocks += [Heading(Text("removed")), Table([Text("sample"), Text("why")], removed)]
    if curves := [(figures.curve(*each), None) for each in fit.curves.items() if len(each[1]) > 1]:
        blocks += [Heading(Text("curves")), Figures(curves)]
    if fit.tried:
        columns = list(dict.fromkeys(key for trial in fit.tried for key in trial))
        rows = [[trial.get(column) for column in columns] for trial in fit.tried]
        blocks += [Heading(Text("tried")), Paragraph(Text("tried_method"), "soft")]
        blocks.append(Table(columns, rows, most=MOST_TRIED))
    return blocks


def spectra_section(data: Dataset, evaluation: Evaluation | None) -> list[Block]:
    covariates = (
        Text("covariate", name=name, low=values.min(), high=values.max())
        for name, values in zip(data.covariate_names, data.covariates.T, strict=True)
    )
    caption = Text("envelope", points=len(data.axis)), *covariates
    blocks: list[Block] = [Heading(Text("spectra"), 2), Figures([(figures.spectra(data), caption)])]
    if evaluation:
        blocks.append(Paragraph(Text("statuses", scans=evaluation.scans, **evaluation.statuses)))
    return blocks


def domain_section(
    data: Dataset, domain: Domain, statistics: Statistics, test: Dataset | None
) -> list[Block]:
    """The PCA scores, T² against Q, and the scans that stand out. `statistics` are `data`'s."""
    sets = {"calibration": (data.sample_ids, statistics)}
    if test is not None:
        sets["test"] = test.sample_ids, domain(test.spectra)
    scores, checks = statistics.scores, list(domain.reject_above)
    worst = scores.max(axis=1)
    unusual = [
        (data.sample_ids[row], checks[scores[row].argmax()], worst[row])
        for row in np.argsort(-worst)
        if worst[row] > UNUSUAL_SCORE
    ]
    plots = [(_score_plot(sets), Text("scores")), (_limits_plot(sets), Text("t_squared_and_q"))]
    blocks: list[Block] = [Figures(plots), Heading(Text("unusual"))]
    if not unusual:
        return [*blocks, Paragraph(Text("no_unusual"), "soft")]
    table = Table([Text("sample"), Text("check"), Text("score")], unusual, most=MOST_LISTED)
    return [*blocks, Paragraph(Text("unusual_method"), "soft"), table]


Sets = Mapping[str, tuple[Sequence[str], Statistics]]


def _score_plot(sets: Sets) -> Plot:
    own = sets["calibration"][1]
    # Where there is only one component, it is drawn against itself.
    pair = [0, min(1, own.components.shape[1] - 1)]
    variances = own.components.var(axis=0)
    shares = variances / ((variances.sum() + own.residuals.var(axis=0).sum()) or 1)
    x_label, y_label = (Text("component", number=at + 1, share=Share(shares[at])) for at in pair)
    kinds = {}
    for kind, (names, each) in sets.items():
        x, y = scores = each.components[:, pair].T
        kinds[kind] = Points(x, y, names, (1 / (variances[pair] + 1e-30)) @ np.square(scores))
    x, y = np.hstack([each[:2] for each in kinds.values()])
    return figures.with_dots(Plot(x, y, x_label, y_label), kinds)


def _limits_plot(sets: Sets) -> Plot:
    kinds = {}
    for kind, (names, each) in sets.items():
        t_squared, q = np.square(each.scores[:, :2]).T
        kinds[kind] = Points(t_squared, q, names, np.maximum(t_squared, q))
    x, y = np.hstack([[[0, 1.1], [0, 1.1]], *(each[:2] for each in kinds.values())])
    plot = Plot(x, y, Text("t_squared"), Text("q_residual")).rules(np.ones(1), "guide")
    return figures.with_dots(plot.line(np.array([0, x.max()]), np.ones(2), "guide"), kinds)
