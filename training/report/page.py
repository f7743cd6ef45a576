"""Gathers the report's parts and fills in its template."""

from collections.abc import Mapping, Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.models.judgement import Judge
from app.models.manifest import Manifest
from training.data.dataset import Dataset
from training.evaluation.test_set import METRIC_NAMES, evaluate, show_metric, show_number
from training.recipe import Fit
from training.report import figures
from training.report.sections import Table, Tested, describe_target
from training.trust import Safeguards

# Shared among the targets' charts, which keeps the page small however many there are.
DOTS_A_PAGE = 2500
# A calibration scan is listed once it lies this many edges out.
UNUSUAL_SCORE = 1.5


def render_report(
    manifest: Manifest,
    data: Dataset,
    fits: Mapping[str, Fit],
    safeguards: Safeguards,
    *,
    test: Dataset | None = None,
    notes: Sequence[str] = (),
) -> str:
    """`test`, if any, is on the model's axis and has its classes."""
    tested: dict[str, Tested] = {}
    evaluation = None
    if test is not None:
        predictions = {
            name: fit.predict(test.spectra, test.covariates) for name, fit in fits.items()
        }
        outputs = safeguards(test.spectra, test.covariates, predictions)
        evaluation = evaluate(test, outputs, Judge("", manifest)(outputs, test.covariates))
        tested = {
            target.name: Tested(target, outputs[target.name], evaluation.targets[target.name])
            for target in test.targets
        }
    sections = [
        describe_target(
            data.for_target(target),
            fits[target.name],
            safeguards,
            tested.get(target.name),
            DOTS_A_PAGE // max(2, len(data.targets)),
        )
        for target in data.targets
    ]
    templates = Environment(
        loader=PackageLoader("training.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = show_number
    return templates.get_template("report.html").render(
        manifest=manifest,
        notes=notes,
        sections=sections,
        evaluation=evaluation,
        spectra=figures.spectra(data),
        unusual=_unusual_scans(data, safeguards),
        metric_names=METRIC_NAMES,
        show_metric=show_metric,
    )


def _unusual_scans(data: Dataset, safeguards: Safeguards) -> Table:
    scores, checks = safeguards.held_out_scores, safeguards.domain.checks
    worst = scores.max(axis=1)
    rows = [row for row in np.argsort(-worst) if worst[row] > UNUSUAL_SCORE]
    return Table(
        ["Sample", "Check", "Score"],
        [(data.sample_ids[row], checks[scores[row].argmax()].name, worst[row]) for row in rows],
    )
