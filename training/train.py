"""From a Dataset to the files of a model version."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from app.models.judgement import Judge
from app.models.manifest import DIAGNOSTICS_OUTPUT, MANIFEST_FILE, MODEL_FILE, REPORT_FILE, Manifest
from app.models.pixel_manifest import PIXEL_FILE
from app.spectra.spectrum import Floats
from training import manifest_parts as description
from training.data.dataset import Dataset
from training.data.trainability import check_trainable
from training.evaluation.test_set import Evaluation, evaluate
from training.export import export, run_graph
from training.imaging.pixel_training import train_pixel_graph
from training.recipe import Fit, Options, Recipe, Run
from training.recipes import find_recipe
from training.report.page import render_report
from training.report.sections import Section
from training.targets import validate
from training.targets.validated import ValidatedTarget
from training.trust import OutlierChecks, fit_domain

# The checks, the export and the report take about this much of a time budget.
FINISHING_SECONDS = 1.5
FINISHING_SECONDS_A_MILLION_VALUES = 1.0
FINISHING_SHARE = 0.05
SHORTEST_FIT_SECONDS = 0.1
# Shared among the targets' charts, which keeps the report small however many there are.
DOTS_A_PAGE = 2500


@dataclass(frozen=True)
class Calibration:
    """`files` is the version's folder. `evaluation` is the exported graph's on the test set."""

    manifest: Manifest
    files: Mapping[str, bytes]
    fits: Mapping[str, Fit]
    evaluation: Evaluation | None


def train(
    data: Dataset,
    recipe_name: str,
    *,
    options: Options | None = None,
    run: Run = Run(),  # noqa: B008  It is frozen.
    test: Dataset | None = None,
    notes: Sequence[str] = (),
) -> Calibration:
    """`test` is only scored, once the graph is final. `notes` go into the report."""
    check_trainable(data)
    recipe = find_recipe(recipe_name)
    options = options or recipe.defaults
    data = data.as_served()
    fits = _fit_targets(data, recipe, options, run)
    return build_calibration(
        data, fits, recipe=recipe_name, options=options, run=run, test=test, notes=notes
    )


def build_calibration(
    data: Dataset,
    fits: Mapping[str, Fit],
    *,
    recipe: str,
    options: Options = Options(),  # noqa: B008  It is frozen.
    run: Run = Run(),  # noqa: B008
    test: Dataset | None = None,
    notes: Sequence[str] = (),
) -> Calibration:
    """Add checks and intervals to any fits, each for `data.for_target`, and export the whole."""
    run.progress("finishing", 0, 3)
    domain, statistics = fit_domain(data, run.seed)
    targets = [
        validate(data.for_target(t), fits[t.name], domain, statistics.take(t.known), run.seed)
        for t in data.targets
    ]
    values = {each.name: each.value_checks for each in targets if each.value_checks}
    checks = OutlierChecks(domain, values, data.covariates)

    def pipeline(spectra: Floats, covariates: Floats) -> dict[str, Floats]:
        predictions = {name: fit.predict(spectra, covariates) for name, fit in fits.items()}
        outputs = checks(spectra, covariates, predictions)
        for each in targets:
            outputs |= each.outputs(predictions[each.name], outputs[DIAGNOSTICS_OUTPUT])
        return outputs

    run.progress("finishing", 1, 3)
    serialized, graph = export(pipeline, data)
    files = {MODEL_FILE: serialized}
    pixel = None
    if pixel_graph := train_pixel_graph(data, fits, run.seed):
        pixel, files[PIXEL_FILE] = pixel_graph

    run.progress("finishing", 2, 3)
    fit_for_use, fitness = _fitness(data, targets)
    manifest = Manifest(
        sha256=hashlib.sha256(serialized).hexdigest(),
        created_at=datetime.now(UTC).replace(microsecond=0),
        trained_on=data.trained_on,
        recipe=recipe,
        options=options.model_dump(mode="json"),
        seed=run.seed,
        data=description.provenance(data),
        axis=data.axis.tolist(),
        axis_unit=data.axis_unit,
        quantity=data.quantity,
        covariates=description.describe_covariates(data),
        targets=[each.describe() for each in targets],
        checks=checks.checks,
        fit_for_use=fit_for_use,
        fitness=fitness,
        envelope=description.envelope(data),
        known_answers=description.known_answers(graph, data, statistics.scores),
        pixel=pixel,
    )
    evaluation = None
    if test is not None:
        outputs = run_graph(graph, test)
        evaluation = evaluate(test, outputs, Judge("", manifest)(outputs, test.covariates))
        tested = [
            each.model_copy(update={"test_metrics": evaluation.targets[each.name].all_scans})
            for each in manifest.targets
        ]
        manifest = manifest.model_copy(update={"targets": tested})
    files[MANIFEST_FILE] = manifest.model_dump_json().encode()
    sections = [_section(each, evaluation, len(targets)) for each in targets]
    report = render_report(manifest, data, sections, statistics.scores, evaluation, notes)
    return Calibration(manifest, files | {REPORT_FILE: report.encode()}, fits, evaluation)


def _fit_targets(data: Dataset, recipe: Recipe[Any], options: Options, run: Run) -> dict[str, Fit]:
    """Each target gets an equal share of the time that is left."""
    started = time.monotonic()
    finishing = FINISHING_SECONDS + FINISHING_SECONDS_A_MILLION_VALUES * data.spectra.size / 1e6
    fits: dict[str, Fit] = {}
    for target in data.targets:
        budget = run.time_budget
        if budget is not None:
            fitting = max(budget * (1 - FINISHING_SHARE) - finishing, budget / 4)
            left = fitting - (time.monotonic() - started)
            budget = max(left / (len(data.targets) - len(fits)), SHORTEST_FIT_SECONDS)

        def progress(stage: str, done: int, total: int, name: str = target.name) -> None:
            run.progress(f"{name}: {stage}", done, total)

        own = replace(run, validate=True, time_budget=budget, progress=progress)
        fits[target.name] = recipe.fit(data.for_target(target), options, own)
    return fits


def _fitness(data: Dataset, targets: Sequence[ValidatedTarget]) -> tuple[bool, str]:
    """The verdict and its sentence. Every target must be fit, as a verdict may rest on any."""
    findings = [each.fitness() for each in targets]
    if faults := [finding for passed, finding in findings if not passed]:
        return False, f"Not fit for use, so it gives no pass or fail: {'; '.join(faults)}."
    opening = "Fit for use" if data.trained_on == "measured" else "Fit for simulated spectra only"
    return True, f"{opening}: {'; '.join(finding for _, finding in findings)}."


def _section(target: ValidatedTarget, evaluation: Evaluation | None, targets: int) -> Section:
    metrics = {"held-out": target.metrics}
    pairs = {"held-out": (target.data.target.values, target.held_out)}
    if evaluation:
        score = evaluation.targets[target.name]
        metrics["test"] = score.answered | score.all_scans
        pairs["test"] = evaluation.pairs[target.name]
    findings = target.findings(pairs, DOTS_A_PAGE // max(2, targets))
    return Section(target.data, target.fit, metrics, findings)
