"""From a lab's files to a Dataset, with notes on everything that was assumed or left out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.alignment import Aligner
from app.text.names import listing, name_key
from training.data.common_axis import align, settle_axis, settle_quantity
from training.data.dataset import Dataset, Target
from training.data.grouping import Labels, find_samples, group_scans, reference_ties
from training.data.scan_table import Table
from training.data.sources import Paths
from training.data.table_layout import Layout
from training.data.targets import Kind, numbered_like, unknown_classes


def load_dataset(
    paths: Paths, *, references: Path | None = None, **layout: Any
) -> tuple[Dataset, list[str]]:
    """Files and folders as one table. The other keywords are the fields of `Layout`."""
    data, _, notes = load_with_test(paths, Layout(**layout), references=references)
    return data, notes


def load_with_test(
    paths: Paths, layout: Layout, *, references: Path | None = None, test: Path | None = None
) -> tuple[Dataset, Dataset | None, list[str]]:
    """Training data, and test data on its axis and classes. The test rows decide nothing."""
    table = Table(paths, references, layout)
    targets = table.targets()
    axis, unit, axis_notes = settle_axis(table.spectra, layout.axis_unit)
    quantity, quantity_notes = settle_quantity(
        table.spectra, layout.quantity, layout.usual_quantity
    )
    table.notes += axis_notes + quantity_notes
    aligner = Aligner(table.name, axis, unit, quantity)
    data, labels = _assemble(table, targets, aligner)
    if test is None:
        return data, None, table.notes

    test_table = _test_table(test, references, layout, data)
    test_targets = [
        recode_classes(test_table, *pair)
        for pair in zip(test_table.targets(), targets, strict=True)
    ]
    test_data, test_labels = _assemble(test_table, test_targets, aligner)
    notes = [f"Test set: {note}" for note in test_table.notes]
    if (test_data.trained_on, data.trained_on) == ("simulated", "measured"):
        notes.append("The test set is simulated: its figures prove nothing about real samples.")
    if shared := _shared_scans(data, labels, test_data, test_labels):
        notes.append(
            f"Warning: {shared} of the {len(test_data)} test scans are of samples that are also in "
            "the training data, so the test figures are too good. Test on other samples."
        )
    return data, test_data, table.notes + notes


def load_like(
    paths: Paths, layout: Layout, aligner: Aligner, *, references: Path | None = None
) -> tuple[Dataset, list[str]]:
    """Data on `aligner`'s axis and quantity. A target that the files lack is blank throughout."""
    table = Table(paths, references, layout)
    return _assemble(table, table.targets(optional=True), aligner)[0], table.notes


def _assemble(table: Table, targets: Sequence[Target], aligner: Aligner) -> tuple[Dataset, Labels]:
    spectra = align(table.spectra, table.scans, aligner, table.layout.axis_unit)
    unlabelled = np.zeros(len(spectra), bool)
    if targets:
        unlabelled[:] = np.isnan([target.values for target in targets]).all(axis=0)
    flat = (np.ptp(spectra, axis=1) == 0) & ~unlabelled
    for left_out, why in ((unlabelled, "have no reference value"), (flat, "are flat")):
        if left_out.any():
            names = listing((table.scans[row] for row in np.flatnonzero(left_out)), 5)
            table.notes.append(f"Left out {left_out.sum()} scans that {why}: {names}.")
    usable = ~(unlabelled | flat)
    if not usable.any():
        raise InvalidInputError(f"{table.name} has no usable scan.", table.notes[-1])

    rows = np.flatnonzero(usable)
    data = Dataset(
        spectra,
        aligner.axis,
        aligner.axis_unit,
        aligner.quantity,
        table.scans,
        np.arange(len(spectra)),
        tuple(targets),
        table.covariates(usable),
        tuple(table.layout.covariates),
        table.origin(),
        table.group,
    ).take(rows)
    groups, labels = find_samples(table, data, rows)
    return replace(data, groups=groups, batches=table.batches(rows, groups)), labels


def _test_table(path: Path, references: Path | None, layout: Layout, data: Dataset) -> Table:
    """Its lab values are its own columns, or else in the training data's file of references."""
    kinds: dict[str, Kind] = {
        name: "class" if target.classes else "number"
        for name, target in zip(dict.fromkeys(layout.targets), data.targets, strict=True)
    }
    like_training = replace(
        layout,
        kinds=layout.kinds if layout.grading else kinds,
        group=None,
        usual_group=data.group_name,
        pure_class=None,
        library=False,
        join_in_order=False,
    )
    table = Table(path, None, like_training)
    if references and not all(map(table.columns.find, layout.targets)):
        return Table(path, references, like_training)
    return table


def recode_classes(table: Table, target: Target, trained: Target) -> Target:
    """`target` with the training data's numbering of classes."""
    if bool(target.classes) != bool(trained.classes):
        raise InvalidInputError(
            f"{excerpt(trained.name)} holds classes in one file and numbers in the other."
        )
    if not trained.classes:
        if target.unit and trained.unit and name_key(target.unit) != name_key(trained.unit):
            table.notes.append(
                f"Warning: {trained.name} is in {target.unit} here, but the model's is in "
                f"{trained.unit}."
            )
        return replace(trained, values=target.values)
    if unknown := unknown_classes(target, trained.classes):
        table.notes.append(
            f"The library has no {listing(unknown)}, so those scans should match nothing."
            if trained.library
            else f"Training has no class {listing(unknown)}, so those scans are not scored."
        )
    return numbered_like(target, trained)


def _shared_scans(data: Dataset, labels: Labels, test: Dataset, test_labels: Labels) -> int:
    """How many test scans would be grouped with a training scan, were the two one file."""
    targets = [
        replace(ours, values=np.concatenate([ours.values, theirs.values]))
        for ours, theirs in zip(data.targets, test.targets, strict=True)
    ]
    ties = reference_ties(targets)
    # Two files may each number their samples from 1, so a name counts only with equal lab values.
    joint = {
        reason: [key and (key, tie) for key, tie in zip(labels[reason] + keys, ties, strict=True)]
        for reason, keys in test_labels.items()
        if reason in labels
    }
    groups, _ = group_scans(np.concatenate([data.spectra, test.spectra]), targets, joint)
    return int(np.isin(groups[len(data) :], groups[: len(data)]).sum())
