"""A version's agreement with the lab, overall and by instrument."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import assert_never

import numpy as np

from app.history.lab_checks import LabCheck, Window, latest_checks
from app.history.lab_values import count_waiting
from app.models.model import Model
from app.models.targets import ClassTarget, Target, ValueTarget
from app.prediction.site import Site, version_of
from app.quality.monitoring.agreement import Agreement, class_agreement, value_agreement
from app.quality.monitoring_settings import get_monitoring

DEFAULT_SAMPLES = 1000
MOST_SAMPLES = 20_000


@dataclass(frozen=True)
class LeftOut:
    """Samples with a lab value that do not count."""

    calibration: int = 0
    check_sample: int = 0
    rejected: int = 0
    correction: int = 0


@dataclass(frozen=True)
class Performance:
    """Modelled on ISO 12099. Each sample counts once, however often it was scanned.

    In `instruments`, "" stands for scans that named none. `truncated` says that there are earlier
    samples than the limit took in. `waiting` counts the task's lab values that have no match.
    """

    task: str
    version: str
    targets: dict[str, Agreement]
    instruments: dict[str, dict[str, Agreement]]
    left_out: dict[str, LeftOut]
    truncated: bool
    waiting: dict[str, int]


def performance(site: Site, model: Model, window: Window) -> Performance:
    task = model.identity.task
    with site.database.read() as connection:
        check_names = get_monitoring(connection, task).check_names
        waiting = count_waiting(connection, task)
        found = [
            (target, latest_checks(connection, task, version_of(model), target.name, window))
            for target in model.manifest.targets
        ]
    targets, left_out = {}, {}
    instruments: dict[str, dict[str, Agreement]] = {}
    for target, checks in found:
        counted, left_out[target.name] = sift(checks, check_names)
        targets[target.name] = agreement(model, target, counted)
        for name in sorted({check.instrument_id for check in counted}):
            own = [check for check in counted if check.instrument_id == name]
            instruments.setdefault(name, {})[target.name] = agreement(model, target, own)
    truncated = any(len(checks) == window.limit for _, checks in found)
    version = model.identity.version
    return Performance(task, version, targets, instruments, left_out, truncated, waiting)


def sift(
    checks: Iterable[LabCheck], check_names: Collection[str]
) -> tuple[list[LabCheck], LeftOut]:
    """The checks that count, and how many do not. A rescan after a correction replaces the scan."""
    latest = {(check.lab_value_id, check.instrument_id): check for check in checks}
    learnt = {check.lab_value_id for check in latest.values() if check.in_calibration}
    counted = []
    reasons: dict[int, str] = {}
    for check in latest.values():
        if check.sample_id in check_names:
            reasons[check.lab_value_id] = "check_sample"
        elif check.lab_value_id in learnt:
            reasons[check.lab_value_id] = "calibration"
        elif check.status == "rejected":
            reasons[check.lab_value_id] = "rejected"
        else:
            counted.append(check)
    for check in counted:  # One instrument may reject what another measures.
        reasons.pop(check.lab_value_id, None)
    return counted, LeftOut(**Counter(reasons.values()))


def agreement(model: Model, target: Target, checks: Sequence[LabCheck]) -> Agreement:
    """A sample that several instruments scanned counts once: by their mean, or its first label."""
    match target:
        case ValueTarget():
            return _value_agreement(model, target, checks)
        case ClassTarget():
            return _label_agreement(target.classes, checks)
        case _:
            assert_never(target)


def _label_agreement(classes: Sequence[str], checks: Sequence[LabCheck]) -> Agreement:
    first = {check.lab_value_id: check for check in reversed(checks)}.values()
    return class_agreement(
        [str(check.predicted_label) for check in first],
        [str(check.lab_label) for check in first],
        [bool(check.plausible) for check in first],
        classes,
    )


def _value_agreement(model: Model, target: ValueTarget, checks: Sequence[LabCheck]) -> Agreement:
    expected = target.validated_error
    rows = np.array(
        [
            (c.predicted_number, c.lab_number, c.half_width, c.standard_error or expected or 0)
            for c in checks
        ]
    ).reshape(-1, 4)
    samples = np.unique([check.lab_value_id for check in checks], return_inverse=True)[1]
    predicted, lab, half_widths, errors = (
        np.bincount(samples, column) / np.bincount(samples) for column in rows.T
    )
    return value_agreement(
        predicted,
        lab,
        half_widths,
        expected_error=math.sqrt(np.mean(errors**2)) if checks and expected else expected,
        expected_from=model.manifest.data.samples,
    )
