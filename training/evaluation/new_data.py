"""Reads labelled spectra for a model that is already trained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import assert_never

import numpy as np

from app.errors import InvalidInputError
from app.models import targets as trained_targets
from app.models.model import Model
from app.spectra.spectrum import scan_digest
from app.text.names import listing, name_key
from training.data.dataset import Dataset, Target
from training.data.loading import recode_classes
from training.data.scan_table import Table
from training.data.table_layout import Layout
from training.tasks import TASKS, Task


def load_for_model(
    model: Model, path: Path, references: Path | None = None, *, join_in_order: bool = False
) -> tuple[Dataset, list[str]]:
    """The scans as the service would align them, with those of its targets that the file has."""
    manifest = model.manifest
    table = Table(path, references, Layout(join_in_order=join_in_order))
    targets, faults = [], []
    for trained in manifest.targets:
        table.layout, classes = _how_to_read(model.identity.task, trained)
        try:
            (read,) = table.targets()
        except InvalidInputError as error:
            if table.columns.find(trained.name):
                raise
            faults.append((trained.name, error))
            continue
        like = Target(
            trained.name, read.values, classes, trained.unit, library=trained.kind == "identity"
        )
        targets.append(recode_classes(table, read, like))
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
    known = set(map(name_key, trained))
    names = dict.fromkeys(each.sample_id for each in table.spectra if each.sample_id)
    return [name for name in names if name_key(name) in known]


def _how_to_read(task: str, trained: trained_targets.Target) -> tuple[Layout, tuple[str, ...]]:
    """The layout of a target's column, and the model's classes for it."""
    layout, grading = Layout(targets=[trained.name]), TASKS.get(task, Task()).grading
    match trained:
        case trained_targets.ValueTarget():
            return replace(layout, kinds={trained.name: "number"}), ()
        case trained_targets.ClassTarget(classes=classes):
            if grading and set(classes) <= set(grading.classes):
                return replace(layout, grading=grading), tuple(classes)
            return replace(layout, kinds={trained.name: "class"}), tuple(classes)
        case trained_targets.IdentityTarget():
            return replace(layout, kinds={trained.name: "class"}), tuple(trained.classes)
        case _:
            assert_never(trained)
