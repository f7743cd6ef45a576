"""Stops a training that cannot succeed, before any work is done."""

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.models.manifest import COVARIATES_INPUT, SPECTRA_INPUT
from app.text.names import listing, name_key
from training.data.dataset import Dataset, Target

FEWEST_SAMPLES = 8
FEWEST_POINTS = 4
MOST_CLASSES, MOST_MATERIALS = 200, 2000
# The graph's inputs, and the output that the Open Inference Protocol adds.
RESERVED_NAMES = (SPECTRA_INPUT, COVARIATES_INPUT, "status")


def check_trainable(data: Dataset) -> None:
    if not data.targets:
        raise InvalidInputError("There is nothing to predict.", "Name a column with --target.")
    if len(data.axis) < FEWEST_POINTS:
        raise InvalidInputError(
            f"The spectra have {len(data.axis)} points, and a calibration needs {FEWEST_POINTS}.",
            "Check that the spectrum's columns are headed by their wavelengths.",
        )
    _check_names(data)
    for target in data.targets:
        _check_target(target, data)
    for name, values in zip(data.covariate_names, data.covariates.T, strict=True):
        if np.ptp(values) == 0:
            raise InvalidInputError(
                f"The covariate {excerpt(name)} is constant: it is {values[0]:g} for every scan.",
                "Leave it out (--no-covariates drops a task's own), or add scans at other values.",
            )


def _check_names(data: Dataset) -> None:
    seen = set()
    for name in (*(target.name for target in data.targets), *data.covariate_names):
        if name_key(name) in seen:
            raise InvalidInputError(
                f"{excerpt(name)} is named twice among the targets and covariates.",
                "Give each column once.",
            )
        seen.add(name_key(name))
    for target in data.targets:
        name = target.name
        if name in RESERVED_NAMES or name.startswith("overtone.") or not name.isprintable():
            raise InvalidInputError(
                f"A target cannot be called {excerpt(name)}.",
                f"Rename the column: a model uses {listing(RESERVED_NAMES)} and 'overtone.…' "
                "itself, and a name is one line of text.",
            )


def _check_target(target: Target, data: Dataset) -> None:
    name = excerpt(target.name)
    known = ~np.isnan(target.values)
    values, groups = target.values[known], data.groups[known]
    samples = len(np.unique(groups))
    # Few samples of each class will do, such as two fabrics a fibre, if they are scanned often.
    if (len(values) if target.classes else samples) < FEWEST_SAMPLES:
        cause = f"Too few samples: {name} has {samples}, and a calibration needs {FEWEST_SAMPLES}."
        fix = "Add samples with lab values; 50 or more make a useful model."
        if samples < len(values):
            cause += f" Its {len(values)} scans include repeats, which count once."
            fix += " If these are different samples, name each, and check --group."
        raise InvalidInputError(cause, fix)
    if not target.library and np.ptp(values) <= 1e-6 * np.abs(values).max():
        only = excerpt(target.classes[int(values[0])]) if target.classes else f"{values[0]:g}"
        raise InvalidInputError(
            f"The target {name} is constant: it is {only} for every sample.",
            "Add samples that differ in it.",
        )
    most = MOST_MATERIALS if target.library else MOST_CLASSES
    if len(target.classes) > most:
        raise InvalidInputError(
            f"{name} holds {len(target.classes)} different texts, such as "
            f"{listing(target.classes, 3)}, and the limit is {most} classes.",
            "If they are measurements, write them as plain numbers.",
        )
    lonely = [
        label
        for place, label in enumerate(target.classes)
        if len(np.unique(groups[values == place])) < 2
    ]
    if lonely:
        raise InvalidInputError(
            f"In {name}, only one sample (repeat scans count once) is of {listing(lonely, 8)}.",
            "A class needs two, so that one can test the other: add samples, mend the spelling, "
            "or remove those rows.",
        )
