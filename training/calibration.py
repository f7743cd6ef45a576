"""A finished calibration of any kind of target: its graph, manifest, data and reports."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from app.models.judgement import Judge
from app.models.manifest import (
    CALIBRATION_FILE,
    DEVIATION_OUTPUT,
    DIAGNOSTICS_OUTPUT,
    MANIFEST_FILE,
    MODEL_FILE,
    REPORT_FILES,
    Check,
    Manifest,
)
from app.models.store import ModelStore
from app.spectra.spectrum import Floats
from training import manifest_parts
from training.data.dataset import Dataset
from training.evaluation.fitness import all_met, verdict
from training.evaluation.test_set import Evaluation, evaluate
from training.export import export, run_graph
from training.recipe import Fit, Options
from training.report.blocks import Block, Heading, Paragraph
from training.report.page import Report
from training.report.sections import spectra_section
from training.stored_data import serialize
from training.targets.validated import ValidatedTarget
from training.trust.outlier_checks import Diagnosis
from training.wording import Text, Wording, in_language


@dataclass(frozen=True)
class TrainingRecord:
    """How a calibration came about, which its manifest and report record.

    `excluded` are the samples that a person left out, and `left_out` those that training did, each
    with the reason. `extends` is the hash of the model whose data this one adds to.
    """

    recipe: str
    options: Options
    seed: int
    notes: Sequence[str] = ()
    excluded: Mapping[str, str] = field(default_factory=dict)
    left_out: Sequence[tuple[str, Text]] = ()
    extends: str | None = None


@dataclass(frozen=True)
class ScanChecks:
    """What judges a scan. `diagnose` is traceable, and takes spectra, covariates and predictions.

    `held_out_scores` [scans, any checks] are the calibration's own. `section` is for the report.
    """

    checks: list[Check]
    diagnose: Callable[[Floats, Floats, Mapping[str, Floats]], Diagnosis]
    held_out_scores: Floats
    section: Sequence[Block]


@dataclass(frozen=True)
class Calibration:
    """`evaluation` is the exported graph's on the test set. `graphs` are the ONNX files by name."""

    data: Dataset
    targets: Sequence[ValidatedTarget]
    graphs: Mapping[str, bytes]
    evaluation: Evaluation | None
    report: Report

    @property
    def manifest(self) -> Manifest:
        return self.report.manifest

    @property
    def fits(self) -> dict[str, Fit]:
        return {target.name: target.fit for target in self.targets}

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The version's folder, with reports that name no task or version."""
        return self.files_of(None, None)

    def files_of(self, task: str | None, version: int | None) -> dict[str, bytes]:
        return {
            **self.graphs,
            MANIFEST_FILE: self.manifest.model_dump_json().encode(),
            CALIBRATION_FILE: serialize(self.data),
            **{
                name: self.report.html(language, task, version).encode()
                for language, name in REPORT_FILES.items()
            },
        }

    def publish(self, store: ModelStore, task: str) -> int:
        """Store it as the task's next version, whose number its reports state."""
        with store.lock(task):
            return store.publish(task, self.files_of(task, store.next_version(task)))


def finish(
    data: Dataset,
    targets: Sequence[ValidatedTarget],
    scan_checks: ScanChecks,
    record: TrainingRecord,
    test: Dataset | None,
    *,
    other_graphs: Mapping[str, bytes] = {},
    **other_fields: Any,
) -> Calibration:
    """Export the graph, score `test` through it, judge fitness and write the report.

    `other_fields` are the manifest's optional ones, such as `pixel`.
    """

    def pipeline(spectra: Floats, covariates: Floats) -> dict[str, Floats]:
        predictions = {each.name: each.fit.predict(spectra, covariates) for each in targets}
        diagnosis = scan_checks.diagnose(spectra, covariates, predictions)
        outputs = {DIAGNOSTICS_OUTPUT: diagnosis.scores, DEVIATION_OUTPUT: diagnosis.deviation}
        for each in targets:
            outputs |= each.outputs(predictions[each.name], diagnosis)
        return outputs

    serialized, graph = export(pipeline, data)
    unjudged = Manifest(
        sha256=hashlib.sha256(serialized).hexdigest(),
        created_at=datetime.now(UTC).replace(microsecond=0),
        trained_on=data.trained_on,
        recipe=record.recipe,
        options=record.options.model_dump(mode="json"),
        seed=record.seed,
        data=manifest_parts.provenance(data, record.excluded, record.extends),
        axis=data.axis.tolist(),
        axis_unit=data.axis_unit,
        quantity=data.quantity,
        covariates=manifest_parts.describe_covariates(data),
        targets=[each.describe() for each in targets],
        checks=scan_checks.checks,
        fit_for_use=False,
        fitness="",
        envelope=manifest_parts.envelope(data),
        known_answers=manifest_parts.known_answers(graph, data, scan_checks.held_out_scores),
        **other_fields,
    )
    evaluation = None
    if test is not None:
        outputs = run_graph(graph, test)
        evaluation = evaluate(test, outputs, Judge("", unjudged)(outputs, test.covariates))
    scores = evaluation.targets if evaluation else {}
    criteria = {each.name: each.criteria(scores.get(each.name)) for each in targets}

    def fitness(*names: str) -> dict[str, object]:
        own = {name: criteria[name] for name in names}
        said = in_language(verdict(own, data.trained_on), "en")
        return {"fit_for_use": all(map(all_met, own.values())), "fitness": said}

    judged = [
        each.model_copy(
            update=fitness(each.name)
            | {"test_metrics": scores[each.name].all_scans if each.name in scores else {}}
        )
        for each in unjudged.targets
    ]
    manifest = unjudged.model_copy(update=fitness(*criteria) | {"targets": judged})

    body = [
        block
        for each in targets
        for block in (*_heading(each), *each.section(scores.get(each.name)))
    ]
    body += [*spectra_section(data, evaluation), *scan_checks.section]
    appendix = [block for each in targets for block in each.appendix(scores.get(each.name))]
    left_out = [*record.left_out, *(pair for each in targets for pair in each.left_out())]
    report = Report(manifest, criteria, bool(scores), record.notes, left_out, body, appendix)
    return Calibration(data, targets, {MODEL_FILE: serialized, **other_graphs}, evaluation, report)


def _heading(target: ValidatedTarget) -> list[Block]:
    name: Wording = target.name
    if unit := target.data.target.unit:
        name = Text("with_unit", label=name, unit=unit)
    if target.data.trained_on == "simulated":
        name = Text("simulated_name", name=name)
    notes = (Paragraph(note) for note in target.fit.notes)
    return [Heading(name, 2), Paragraph(Text("model", summary=target.fit.summary)), *notes]
