"""Reads a column of reference values as numbers or as classes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Floats
from app.text.lab_values import BLANK_CODES, class_label, is_blank_code, lab_number, why_no_number
from app.text.names import listing, name_key
from training.data.columns import Column
from training.data.dataset import Target

Kind = Literal["number", "class"]

MOST_CODES = 5


@dataclass(frozen=True)
class Grading:
    """Makes classes of percentages. Each of `limits` is where the next of `classes` begins.

    `words` is a pattern for each of the words that head a column of such percentages.
    """

    target: str
    words: str
    classes: tuple[str, ...]
    limits: tuple[float, ...]

    def applies_to(self, header: str) -> bool:
        name = name_key(header)
        return name == self.target or not re.sub(rf"{self.words}|[\W_]", "", name)


def read_target(
    name: str, column: Column, scans: Sequence[str], kind: Kind | None, unit: str | None
) -> tuple[Target, list[str]]:
    """The target, and notes on what was decided. `scans` names the rows, for messages."""
    filled = [cell.strip() for cell in column.cells if cell]
    unit = unit or column.unit or ("%" if any(cell.endswith("%") for cell in filled) else None)
    notes = []
    if kind is None:
        numbers = [number for cell in filled if (number := lab_number(cell)) is not None]
        # <0.1 and n.d. count as numbers, so that a column of them never turns into classes.
        limits = sum(map(bool, map(why_no_number, filled))) if numbers else 0
        mostly_numbers = 2 * (len(numbers) + limits) >= len(filled)
        kind = "number" if mostly_numbers or len(set(numbers)) > MOST_CODES else "class"
        if len(numbers) == len(filled) and unit is None and _are_codes(numbers):
            kind = "class"
            notes.append(
                f"{excerpt(name)} holds only the codes {min(numbers):g} to {max(numbers):g}, so "
                "they were taken as classes. For a quantity, add "
                f"--kind {excerpt(f'{name}=number')}."
            )
        elif len(numbers) == len(filled) and unit is None and _are_few_whole(numbers):
            notes.append(
                f"{excerpt(name)} holds only {len(set(numbers))} different numbers, which were "
                f"taken as a quantity. For classes, add --kind {excerpt(f'{name}=class')}."
            )
    if kind == "number":
        values = [_number(cell, scan, name) for cell, scan in zip(column.cells, scans, strict=True)]
        measured, blanked = _without_blank_codes(name, np.array(values))
        pairs = zip(scans, column.cells, strict=True)
        if skipped := {scan: cell for scan, cell in pairs if cell and why_no_number(cell)}:
            notes.append(
                f"In {excerpt(name)}, {listing(dict.fromkeys(skipped.values()), 5)} is no measured "
                f"value, and was taken as blank for {listing(skipped)}."
            )
        return Target(name, measured, unit=unit), notes + blanked
    target, merged = _read_classes(name, column.cells)
    return target, notes + merged


def grade(percentages: Target, grading: Grading) -> tuple[Target, str]:
    values = percentages.values
    low, high = np.nanmin(values), np.nanmax(values)
    if low < 0 or not 1 < high <= 100:
        raise InvalidInputError(
            f"{excerpt(percentages.name)} runs from {low:g} to {high:g}, so it cannot be graded.",
            "Give percentages, from 0 to 100.",
        )
    grades = np.searchsorted(grading.limits, values, side="right")
    cells = [
        None if np.isnan(v) else grading.classes[g] for v, g in zip(values, grades, strict=True)
    ]
    steps = zip(grading.classes[1:], grading.limits, strict=True)
    rule = ", ".join([grading.classes[0], *(f"{name} from {limit:g}%" for name, limit in steps)])
    note = f"{excerpt(percentages.name)} was graded as {excerpt(grading.target)}: {rule}."
    return _read_classes(grading.target, cells)[0], note


def class_key(label: str) -> str:
    return name_key(class_label(label))


def renumbered(target: Target, classes: Sequence[str]) -> Floats:
    """A target's values with its classes numbered as in `classes`, and NaN for any other."""
    if not target.classes:
        return target.values
    places = {class_key(name): float(place) for place, name in enumerate(classes)}
    numbers = np.array([*(places.get(class_key(name), np.nan) for name in target.classes), np.nan])
    return numbers[np.nan_to_num(target.values, nan=-1).astype(np.intp)]


def unknown_classes(target: Target, classes: Sequence[str]) -> list[str]:
    known = set(map(class_key, classes))
    return [name for name in target.classes if class_key(name) not in known]


def numbered_like(target: Target, trained: Target) -> Target:
    """A test set's target as `trained` is. Materials that a library lacks follow its own."""
    others = unknown_classes(target, trained.classes) if trained.library else ()
    classes = (*trained.classes, *others)
    return replace(trained, values=renumbered(target, classes), classes=classes)


def _are_codes(numbers: Sequence[float]) -> bool:
    """A few whole numbers that count up from 0 or 1, as grades do and measurements do not."""
    codes = sorted(set(numbers))
    counting = codes[0] in (0, 1) and codes == [codes[0] + step for step in range(len(codes))]
    return counting and _are_few_whole(numbers)


def _are_few_whole(numbers: Sequence[float]) -> bool:
    few = 1 < len(set(numbers)) <= min(MOST_CODES, len(numbers) / 2)
    return few and all(number.is_integer() for number in numbers)


def _without_blank_codes(name: str, values: Floats) -> tuple[Floats, list[str]]:
    """Labs write -999 and the like for no value, which shows by lying far from all the others."""
    coded = np.isin(values, BLANK_CODES)
    others = values[~coded & ~np.isnan(values)]
    if len(np.unique(others)) > MOST_CODES:
        coded[coded] = [is_blank_code(code, others.min(), others.max()) for code in values[coded]]
        if coded.any():
            codes = ", ".join(f"{code:g}" for code in np.unique(values[coded]))
            note = f"In {excerpt(name)}, {codes} was taken as blank, for {coded.sum()} scans."
            return np.where(coded, np.nan, values), [note]
    return values, []


def _number(cell: str | None, scan: str, name: str) -> float:
    if not cell or why_no_number(cell):
        return np.nan
    if (number := lab_number(cell)) is None:
        raise InvalidInputError(
            f"{excerpt(name)} holds numbers, but {excerpt(scan)} has {excerpt(cell)}.",
            "Write a plain number there, or leave it blank. If the column holds classes, "
            f"add --kind {excerpt(f'{name}=class')}.",
        )
    return number


def _read_classes(name: str, cells: Sequence[str | None]) -> tuple[Target, list[str]]:
    spellings: dict[str, list[str]] = {}
    for spelling, _ in Counter(" ".join(cell.split()) for cell in cells if cell).most_common():
        spellings.setdefault(class_key(spelling), []).append(spelling)
    places = {key: place for place, key in enumerate(sorted(spellings))}
    values = np.array([places[class_key(cell)] if cell else np.nan for cell in cells], float)
    classes = tuple(key if key.isdecimal() else spellings[key][0] for key in places)
    notes = [
        f"In {excerpt(name)}, {listing(each)} were taken as one class."
        for each in spellings.values()
        if len(each) > 1
    ]
    return Target(name, values, classes), notes
