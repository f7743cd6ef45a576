"""What the report says about one target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset, Target
from training.evaluation.figures_of_merit import class_scores, confusion_matrix, target_metrics
from training.evaluation.test_set import Score
from training.recipe import Fit
from training.report import figures
from training.trust import Safeguards

# A lab value is suspect when it lies this many half-intervals from its held-out prediction,
SUSPECT_HALF_WIDTHS = 1.6
# and a label when another class is this probable.
SUSPECT_PROBABILITY = 0.9
# With more classes, a list of the confusions replaces their matrix.
MOST_MATRIX_CLASSES = 24

Row = Sequence[str | float | None]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]


@dataclass(frozen=True)
class Tested:
    """A target's reference values in the test set, the model's outputs, and their score."""

    target: Target
    predicted: Floats
    score: Score


@dataclass(frozen=True)
class Section:
    """`metrics` and `confusions` have one entry for the held-out scans, and one for a test set."""

    target: Target
    summary: str
    metrics: Mapping[str, Mapping[str, float]]
    charts: Mapping[str, Markup]
    confusions: Mapping[str, Table]
    selected: Sequence[float]
    curves: Sequence[Markup]
    suspects: Table
    removed: Table
    tried: Table


def describe_target(
    data: Dataset, fit: Fit, safeguards: Safeguards, tested: Tested | None, most_dots: int
) -> Section:
    """`data` came from `for_target`."""
    target = data.target
    held_out = safeguards.held_out[target.name]
    metrics = {"held-out": target_metrics(target, held_out) | safeguards.metrics[target.name]}
    pairs = {"held-out": (target.values, held_out)}
    if tested:
        intervals = {
            k: v for k, v in tested.score.answered.items() if k in ("coverage", "half_width")
        }
        metrics["test"] = tested.score.all_scans | intervals
        pairs["test"] = (tested.target.values, tested.predicted)

    charts, confusions = {"bands": figures.bands(fit, data)}, {}
    if target.classes:
        confusions = {kind: _confusions(target.classes, *pair) for kind, pair in pairs.items()}
        suspects = _suspect_labels(data, held_out)
    else:
        unit = f" ({target.unit})" if target.unit else ""
        half_width = metrics["held-out"]["half_width"]
        shown = {kind: figures.thinned(*pair, most_dots) for kind, pair in pairs.items()}
        charts["agreement"] = figures.agreement(shown, unit)
        charts["residuals"] = figures.residuals(shown, half_width, unit)
        suspects = _suspect_values(data, held_out, safeguards.held_out_half_widths[target.name])

    columns = list(dict.fromkeys(key for trial in fit.tried for key in trial))
    return Section(
        target,
        fit.summary,
        metrics,
        charts,
        confusions,
        selected=[] if fit.bands is None else sorted(data.axis[fit.bands].tolist()),
        curves=[figures.curve(name, each) for name, each in fit.curves.items() if len(each) > 1],
        suspects=suspects,
        removed=Table(
            ["Sample", "Why"], [(data.sample_ids[row], why) for row, why in fit.removed.items()]
        ),
        tried=Table(columns, [[trial.get(column) for column in columns] for trial in fit.tried]),
    )


def _suspect_values(data: Dataset, held_out: Floats, half_widths: Floats) -> Table:
    lab = data.target.values
    excess = np.nan_to_num(np.abs(held_out - lab) / half_widths)
    rows = [row for row in np.argsort(-excess) if excess[row] > SUSPECT_HALF_WIDTHS]
    return Table(
        ["Sample", "Lab value", "Predicted", "95% interval (±)"],
        [(data.sample_ids[row], lab[row], held_out[row], half_widths[row]) for row in rows],
    )


def _suspect_labels(data: Dataset, held_out: Floats) -> Table:
    classes, labels = data.target.classes, data.target.labels
    probabilities = np.nan_to_num(held_out)
    guesses = probabilities.argmax(axis=1)
    sureness = probabilities.max(axis=1) * (guesses != labels)
    rows = [row for row in np.argsort(-sureness) if sureness[row] > SUSPECT_PROBABILITY]
    return Table(
        ["Sample", "Label", "Predicted", "Probability"],
        [(data.sample_ids[r], classes[labels[r]], classes[guesses[r]], sureness[r]) for r in rows],
    )


def _confusions(classes: Sequence[str], labels: Floats, probabilities: Floats) -> Table:
    counts = confusion_matrix(labels, probabilities)
    scores = class_scores(counts)
    ends = np.column_stack([scores["recall"], scores["precision"]]).tolist()
    if len(classes) <= MOST_MATRIX_CLASSES:
        return Table(
            ["True class", *classes, "Recall", "Precision"],
            [[name, *counts[at].tolist(), *ends[at]] for at, name in enumerate(classes)],
        )
    mistaken = [
        ", ".join(f"{classes[to]} ({row[to]})" for to in np.argsort(-row)[:3] if row[to])
        for row in counts - np.diag(counts.diagonal())
    ]
    return Table(
        ["True class", "Scans", "Mistaken for", "Recall", "Precision"],
        [[name, int(counts[at].sum()), mistaken[at], *ends[at]] for at, name in enumerate(classes)],
    )
