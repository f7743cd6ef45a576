"""The scans of some files, and the targets, covariates and sample names in their columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeVar

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.models.manifest import TrainedOn
from app.spectra.readers.tables.fields import find_fields
from app.spectra.spectrum import Floats, Indices
from app.text.headers import header_key
from app.text.lab_values import lab_number
from app.text.names import listing, name_key, same_name
from app.text.times import at_site
from training.data.columns import Column, Columns
from training.data.dataset import Target
from training.data.sources import Paths, as_paths, read_labelled_spectra
from training.data.table_layout import Layout
from training.data.targets import class_key, grade, read_target

SAME_NAME = "the same name"

Setting = TypeVar("Setting")


class Table:
    """`notes` collects what was assumed or decided while reading."""

    def __init__(self, paths: Paths, references: Path | None, layout: Layout) -> None:
        self.name = " and ".join(excerpt(path.name or path, 200) for path in as_paths(paths))
        self.layout = layout
        self.spectra, self.notes = read_labelled_spectra(
            paths, references, in_order=layout.join_in_order
        )
        if not self.spectra:
            raise InvalidInputError(f"{self.name} holds no spectra.")
        self.columns = Columns(self.name, self.spectra)
        self.group = layout.group
        if not self.group and layout.usual_group and self.columns.find(layout.usual_group):
            self.group = layout.usual_group
        numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        unnamed = [f"{each.file} scan {next(numbers[each.file])}" for each in self.spectra]
        self.scans = tuple(
            each.sample_id or name for each, name in zip(self.spectra, unnamed, strict=True)
        )

    def targets(self, *, optional: bool = False) -> tuple[Target, ...]:
        """If they are `optional`, those without a column are blank, but one must have a column."""
        layout = self.layout
        for option, settings in (("--unit", layout.units), ("--kind", layout.kinds)):
            for name in settings:
                if header_key(name) not in map(header_key, layout.targets):
                    raise InvalidInputError(
                        f"{option} names {excerpt(name)}, which is not a target.",
                        f"The targets are {listing(layout.targets)}.",
                    )
        present = [name for name in layout.targets if self._target_column(name)]
        targets = [
            self._target(name)
            if name in present or not (optional and present)
            else Target(name, np.full(len(self.scans), np.nan))
            for name in dict.fromkeys(layout.targets)
        ]
        marked = tuple(_with_pure_class(target, layout) for target in targets)
        if layout.pure_class and not any(target.pure_class for target in marked):
            classes = listing(name for target in targets for name in target.classes)
            raise InvalidInputError(
                f"--pure-class is {excerpt(layout.pure_class)}, which is not a class.",
                f"The classes are {classes}." if classes else "No target holds classes.",
            )
        one_class = len(marked) == 1 and len(marked[0].classes) == 1
        if layout.library is None and one_class:
            self.notes.append(
                f"{excerpt(marked[0].name)} names one material, so this is a library."
            )
        if layout.library or (layout.library is None and one_class):
            return tuple(replace(target, library=True) for target in marked)
        return marked

    def covariates(self, needed: np.typing.NDArray[np.bool_]) -> Floats:
        """[scans, covariates]. Only the `needed` scans must have them."""
        values = np.zeros((len(self.scans), len(self.layout.covariates)), np.float32)
        for place, name in enumerate(self.layout.covariates):
            cells = self.columns.require(name, "--no-covariates trains without any.").cells
            for row in np.flatnonzero(needed).tolist():
                cell = cells[row]
                if not cell or (number := lab_number(cell)) is None:
                    raise InvalidInputError(
                        f"The covariate {excerpt(name)} is {excerpt(cell) if cell else 'blank'} "
                        f"for {excerpt(self.scans[row])}.",
                        "Give every scan a number there.",
                    )
                values[row, place] = number
        return values.astype(np.float64)

    def sample_labels(self) -> Iterator[tuple[str, list[str | None]]]:
        """Each reason for which scans are one sample, with a key for each scan."""
        if self.group:
            column = self.columns.require(self.group)
            yield f"the column {excerpt(self.group)}", [c and class_key(c) for c in column.cells]
        names = [each.sample_id for each in self.spectra]
        # Without a sample_id, a first column of text names the scans, but a class is no sample.
        if any(
            each and each.cells == names for each in map(self._target_column, self.layout.targets)
        ):
            names = [None] * len(names)
        yield SAME_NAME, [name and name_key(name) for name in names]

    def batches(self, rows: Indices, groups: Indices) -> Indices | None:
        """A number for each row's lot or else day, where those hold several samples each."""
        fields = find_fields(self.columns.headers)
        scans = [self.spectra[row] for row in rows]

        def cells(field: str) -> list[str]:
            column = self.columns.find(fields[field]) if field in fields else None
            return [(column.cells[row] or "") if column else "" for row in rows]

        lots = [name_key(scan.lot or cell) for scan, cell in zip(scans, cells("lot"), strict=True)]
        # A date that could not be read still tells one day from another.
        days = [
            str(at_site(scan.measured_at).date()) if scan.measured_at else cell.partition(" ")[0]
            for scan, cell in zip(scans, cells("date"), strict=True)
        ]
        first_scans = np.unique(groups, return_index=True)[1]
        for keys in (lots, days):
            # All scans of a sample go with its first.
            names, batches = np.unique(np.array(keys)[first_scans][groups], return_inverse=True)
            if keys.count("") <= len(keys) / 10 and 1 < len(names) <= len(first_scans) / 2:
                return batches
        return None

    def origin(self) -> TrainedOn:
        """One simulated row is enough: a model must not pass products on made-up evidence."""
        column = self.columns.find("origin")
        marks = {name_key(cell) for cell in column.cells if cell} if column else set()
        return "simulated" if "simulated" in marks else "measured"

    def _target(self, name: str) -> Target:
        layout, grading = self.layout, self.layout.grading
        kind = _setting(layout.kinds, name) or _setting(layout.usual_kinds, name)
        kind = "class" if layout.library else kind
        unit = _setting(layout.units, name)
        fix = "--target names the columns to predict."
        column = self._target_column(name) or self.columns.require(name, fix)
        if usual := _setting(layout.usual_units, name):
            column = replace(column, unit=column.unit or usual)
        target, notes = read_target(name, column, self.scans, kind, unit)
        self.notes += notes
        if grading and not target.classes and kind is None and grading.applies_to(name):
            target, note = grade(replace(target, name=column.header), grading)
            self.notes.append(note)
        return target

    def _target_column(self, name: str) -> Column | None:
        grading = self.layout.grading
        if grading and name == grading.target and not self.columns.find(name):
            percentages = [header for header in self.columns.headers if grading.applies_to(header)]
            if len(percentages) == 1:
                name = percentages[0]
        return self.columns.find(name)


def _setting(settings: Mapping[str, Setting], name: str) -> Setting | None:
    return {header_key(key): value for key, value in settings.items()}.get(header_key(name))


def _with_pure_class(target: Target, layout: Layout) -> Target:
    wanted = layout.pure_class or layout.usual_pure_class
    matches = (name for name in target.classes if wanted and same_name(name, wanted))
    return replace(target, pure_class=next(matches, None))
