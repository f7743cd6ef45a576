"""A linear model as a table: a row for each point, a column for each target, and an intercept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.errors import InvalidInputError
from app.spectra.axes import check_axis
from app.spectra.readers import TableRow, read_records
from app.spectra.spectrum import Floats
from app.text.headers import header_key, split_unit
from app.text.names import find_name, listing
from app.text.numbers import parse_number
from training.importing.named_steps import STEP_COLUMNS

INTERCEPT_LABELS = ("intercept", "b0", "offset", "constant", "截距")
PREPROCESSING_LABELS = ("preprocessing", "pretreatment", "预处理")
# Headers that name no target.
PLAIN_HEADERS = ("coefficient", "coefficients", "coef", "b", "beta", "weight", "系数")
SHAPE = "Give a row for each wavelength, a column for each target, and a row named intercept."


@dataclass(frozen=True)
class Coefficients:
    """prediction = intercept + preprocessed spectrum @ weights, by the target's header."""

    axis: Floats
    weights: Mapping[str, Floats]
    intercepts: Mapping[str, float]
    step_columns: Mapping[str, Floats]
    preprocessing: str | None

    @property
    def targets(self) -> list[str]:
        """Those that the headers name."""
        return [header for header in self.weights if header_key(header) not in PLAIN_HEADERS]

    def header_for(self, target: str, target_count: int) -> str:
        names = {split_unit(header)[0]: header for header in self.weights}
        if name := find_name(split_unit(target)[0], names):
            return names[name]
        if target_count == len(self.weights) == 1 and not self.targets:
            return next(iter(self.weights))
        raise InvalidInputError(
            f"The coefficients are for {listing(self.weights)}, not for {listing([target])}.",
            "Head each column of coefficients with its target's name.",
        )


def read_coefficients(path: Path) -> Coefficients:
    rows = read_records(path.read_bytes(), path.name)
    cells = [cell for row in rows for cell in row.cells.items()]
    labels = (header for header, text in cells if header_key(text) in INTERCEPT_LABELS)
    axis_header = next(labels, "")
    # A column without a number holds remarks.
    numeric = dict.fromkeys(header for header, text in cells if parse_number(text) is not None)
    headers = [header for header in numeric if header != axis_header]
    points, intercept, preprocessing = [], None, None
    for row in rows:
        label = header_key(row.cells.get(axis_header, ""))
        if label in INTERCEPT_LABELS and intercept is None:
            intercept = row
        elif label in PREPROCESSING_LABELS and preprocessing is None:
            preprocessing = ", ".join(
                text for name, text in row.cells.items() if name != axis_header
            )
        else:
            points.append(row)
    by_key = {header_key(name): name for name in STEP_COLUMNS}
    for_steps = {by_key[key]: header for header in headers if (key := header_key(header)) in by_key}
    for_targets = [header for header in headers if header not in for_steps.values()]
    if intercept is None or not for_targets or len(points) < 2:
        raise InvalidInputError(
            f"{listing([path.name])} is neither an ONNX file nor a table of coefficients with an "
            "intercept.",
            SHAPE,
        )
    check_axis(axis := _numbers(points, axis_header))
    return Coefficients(
        axis,
        {header: _numbers(points, header) for header in for_targets},
        {header: float(_numbers([intercept], header)[0]) for header in for_targets},
        {name: _numbers(points, header) for name, header in for_steps.items()},
        preprocessing,
    )


def _numbers(rows: Sequence[TableRow], header: str) -> Floats:
    numbers = [parse_number(row.cells.get(header, "")) for row in rows]
    if None in numbers:
        row = rows[numbers.index(None)]
        raise InvalidInputError(
            "Row {row} of the coefficients has {text!r} under {header!r}, which is not a number.",
            SHAPE,
            row=row.row,
            text=row.cells.get(header, ""),
            header=header,
        )
    return np.array(numbers, np.float64)
