"""Fills in the report's template."""

from collections.abc import Mapping, Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.models.manifest import Manifest
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.evaluation.test_set import METRIC_NAMES, Evaluation, show_metric, show_number
from training.report import figures
from training.report.sections import Section, Table

# A calibration scan is listed once one of its scores is over this.
UNUSUAL_SCORE = 1.5


def render_report(
    manifest: Manifest,
    data: Dataset,
    sections: Sequence[Section],
    scores: Floats,
    evaluation: Evaluation | None,
    notes: Sequence[str],
) -> str:
    """`scores` [scans, checks] are the calibration scans' cross-validated outlier scores."""
    worst, names = scores.max(axis=1), [check.name for check in manifest.checks]
    unusual = [
        (data.sample_ids[row], names[scores[row].argmax()], worst[row])
        for row in np.argsort(-worst)
        if worst[row] > UNUSUAL_SCORE
    ]
    templates = Environment(
        loader=PackageLoader("training.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": show_number, "as_table": _as_table}
    return templates.get_template("report.html").render(
        manifest=manifest,
        data=data,
        notes=notes,
        sections=sections,
        evaluation=evaluation,
        figures=figures,
        unusual=Table(["Sample", "Check", "Score"], unusual),
        metric_names=METRIC_NAMES,
        show_metric=show_metric,
    )


def _as_table(records: Sequence[Mapping[str, str | float]]) -> Table:
    columns = list(dict.fromkeys(key for record in records for key in record))
    return Table(columns, [[record.get(column) for column in columns] for record in records])
