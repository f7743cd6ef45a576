"""Reads labelled spectra for a model that is already trained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.errors import InvalidInputError
from app.models.manifest import ClassTarget, ValueTarget
from app.models.model import Model
from app.spectra.column_names import fold_text
from app.spectra.spectrum import scan_digest
from training.data.columns import listing
from training.data.dataset import Dataset, Target
from training.data.loading import recode_classes
from training.data.scan_table import Table
from training.data.table_layout import Layout
from training.tasks import TASKS, Task


def load_for_model(
    model: Model, path: Path, references: Path | None = None
) -> tuple[Dataset, list[str]]:
    """The scans as the service would align them, with those of its targets that the file has."""
    manifest = model.manifest
    table = Table(path, references, Layout())
    targets, faults = [], []
    for trained in manifest.targets:
        table.layout = _layout(model.identity.task, trained)
        try:
            (read,) = table.targets()
        except InvalidInputError as error:
            if table.columns.find(trained.name):
                raise
            faults.append((trained.name, error))
            continue
        classes = tuple(trained.classes) if isinstance(trained, ClassTarget) else ()
        unit = trained.unit if isinstance(trained, ValueTarget) else None
        targets.append(
            recode_classes(table, read, Target(trained.name, read.values, classes, unit))
        )
    if not targets:
        raise InvalidInputError(
            faults[0][1].cause,
            f"{model.name} needs lab values of {listing(name for name, _ in faults)}, "
            "in columns of that file or of --references.",
        )
    if faults:
        table.notes.append(f"There are no lab values of {listing(name for name, _ in faults)}.")

    spectra, covariates = model.aligner(table.spectra)
    calibration_scans = set(manifest.data.scan_digests)
    if seen := sum(scan_digest(scan) in calibration_scans for scan in spectra):
        table.notes.append(
            f"Warning: {seen} of the {len(spectra)} scans were in this model's training data, "
            "so the figures are too good."
        )
    elif named := _named_in_training(table, manifest.data.sample_ids):
        table.notes.append(
            f"Warning: {len(named)} names are also those of training samples, such as "
            f"{listing(named, 3)}. If they are the same samples, the figures are too good."
        )
    data = Dataset(
        spectra,
        model.aligner.axis,
        manifest.axis_unit,
        manifest.quantity,
        table.scans,
        np.arange(len(spectra)),
        tuple(targets),
        covariates,
        model.aligner.covariate_names,
        table.origin(),
    )
    return data, table.notes


def _named_in_training(table: Table, trained: Sequence[str]) -> list[str]:
    known = set(map(fold_text, trained))
    names = dict.fromkeys(each.sample_id for each in table.spectra if each.sample_id)
    return [name for name in names if fold_text(name) in known]


def _layout(task: str, trained: ValueTarget | ClassTarget) -> Layout:
    layout = Layout(targets=[trained.name])
    if isinstance(trained, ValueTarget):
        return replace(layout, kinds={trained.name: "number"})
    grading = TASKS.get(task, Task()).grading
    if grading and set(trained.classes) <= set(grading.classes):
        return replace(layout, grading=grading)
    return replace(layout, kinds={trained.name: "class"})
