"""From a Dataset to the files of a model version."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from app.models.graph import Graph
from app.models.judgement import Judge
from app.models.manifest import MANIFEST_FILE, MODEL_FILE, REPORT_FILE, Manifest
from app.models.pixel_manifest import PIXEL_FILE
from app.spectra.spectrum import Floats
from training import manifest_parts as description
from training.data.dataset import Dataset
from training.data.trainability import check_trainable
from training.evaluation.figures_of_merit import target_metrics
from training.evaluation.fitness import judge_fitness
from training.evaluation.test_set import Evaluation, evaluate
from training.export import export, run_graph
from training.imaging.pixel_training import train_pixel_graph
from training.recipe import Fit, Options, Recipe, Run
from training.recipes import find_recipe
from training.report import render_report
from training.trust import fit_safeguards

# Safeguards, export and the report take about this much of a time budget.
FINISHING_SECONDS = 1.5
FINISHING_SECONDS_A_MILLION_VALUES = 1.0
FINISHING_SHARE = 0.05
SHORTEST_FIT_SECONDS = 0.1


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
    fits = _fit_targets(data, recipe, options, run)

    run.progress("finishing", 0, 3)
    safeguards = fit_safeguards(data, fits, run.seed)

    def pipeline(spectra: Floats, covariates: Floats) -> dict[str, Floats]:
        predictions = {name: fit.predict(spectra, covariates) for name, fit in fits.items()}
        return safeguards(spectra, covariates, predictions)

    run.progress("finishing", 1, 3)
    serialized, graph = export(pipeline, data)
    files = {MODEL_FILE: serialized}
    pixel = None
    if pixel_graph := train_pixel_graph(data, fits, run.seed):
        pixel, files[PIXEL_FILE] = pixel_graph

    run.progress("finishing", 2, 3)
    metrics = {
        target.name: target_metrics(
            data.for_target(target).target, safeguards.held_out[target.name]
        )
        | safeguards.metrics[target.name]
        for target in data.targets
    }
    fit_for_use, fitness = judge_fitness(data, metrics)
    manifest = Manifest(
        sha256=hashlib.sha256(serialized).hexdigest(),
        created_at=datetime.now(UTC).replace(microsecond=0),
        trained_on=data.trained_on,
        recipe=recipe_name,
        options=options.model_dump(mode="json"),
        seed=run.seed,
        data=description.provenance(data),
        axis=data.axis.tolist(),
        axis_unit=data.axis_unit,
        quantity=data.quantity,
        covariates=description.describe_covariates(data),
        targets=[
            description.describe_target(target, metrics[target.name], safeguards.plausible_above)
            for target in data.targets
        ],
        checks=safeguards.checks,
        fit_for_use=fit_for_use,
        fitness=fitness,
        envelope=description.envelope(data),
        known_answers=description.known_answers(graph, data, safeguards.held_out_scores),
        pixel=pixel,
    )
    evaluation = None
    if test is not None:
        manifest, evaluation = _score(manifest, graph, test)
    files[MANIFEST_FILE] = manifest.model_dump_json().encode()
    report = render_report(manifest, data, fits, safeguards, test=test, notes=notes)
    files[REPORT_FILE] = report.encode()
    return Calibration(manifest, files, fits, evaluation)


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


def _score(manifest: Manifest, graph: Graph, test: Dataset) -> tuple[Manifest, Evaluation]:
    """The manifest with `test_metrics`, which count every test scan, rejected or not."""
    outputs = run_graph(graph, test)
    evaluation = evaluate(test, outputs, Judge("", manifest)(outputs, test.covariates))
    targets = [
        target.model_copy(update={"test_metrics": evaluation.targets[target.name].all_scans})
        for target in manifest.targets
    ]
    return manifest.model_copy(update={"targets": targets}), evaluation
