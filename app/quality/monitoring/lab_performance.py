"""A version's agreement with the lab, overall and by instrument."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, assert_never

import numpy as np
from sqlalchemy import Connection

from app.history.due_charts import Series
from app.history.lab_checks import LabCheck, Window, latest_checks
from app.history.lab_values import WAITING, count_waiting
from app.history.settings import current_settings, setting_version
from app.models.model import Model
from app.models.targets import ClassTarget, IdentityTarget, Target, ValueTarget
from app.prediction.correction import CORRECTION, Instruments
from app.prediction.site import Site, version_of
from app.quality.monitoring.agreement import Agreement, class_agreement, value_agreement
from app.quality.monitoring_settings import all_targets, get_monitoring
from app.text.names import name_key

DEFAULT_SAMPLES = 1000
MOST_SAMPLES = 20_000


@dataclass(frozen=True)
class LeftOut:
    """Samples with a lab value that do not count.

    `correction` counts those measured under another correction or, in a comparison of versions,
    those that a correction was fitted to.
    """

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


def performance(
    site: Site, model: Model, window: Window, *, corrections: Literal["current", "all"] = "current"
) -> Performance:
    """By default, of the results that were made with each instrument's present correction."""
    task = model.identity.task
    with site.database.read() as connection:
        monitoring = get_monitoring(connection, task)
        waiting = count_waiting(connection, task).get(task, dict.fromkeys(WAITING, 0))
        found = [
            (target, latest_checks(connection, task, version_of(model), target.name, window))
            for target in all_targets(connection, model)
        ]
        every = [check for _, checks in found for check in checks]
        outdated = outdated_series(connection, model, every) if corrections == "current" else set()
    targets, left_out = {}, {}
    instruments: dict[str, dict[str, Agreement]] = {}
    names = {check.instrument_key: check.instrument_id for check in every}
    for target, checks in found:
        counted, left_out[target.name] = sift(checks, monitoring.check_keys, outdated=outdated)
        targets[target.name] = agreement(model, target, counted)
        for key in sorted({check.instrument_key for check in counted}):
            own = [check for check in counted if check.instrument_key == key]
            instruments.setdefault(names[key], {})[target.name] = agreement(model, target, own)
    truncated = any(len(checks) == window.limit for _, checks in found)
    version = model.identity.version
    return Performance(task, version, targets, instruments, left_out, truncated, waiting)


def outdated_series(
    connection: Connection, model: Model, checks: Iterable[LabCheck]
) -> set[Series]:
    """The series whose target the instrument's present correction treats otherwise."""
    task = model.identity.task
    instruments = Instruments.of(current_settings(connection, kind=CORRECTION, task=task))

    def effect(version: int | None, target: str) -> object:
        setting = version and setting_version(connection, CORRECTION, task, version)
        body = (setting.body if setting else None) or {}
        return body.get("transfer"), body.get("adjustments", {}).get(target)

    outdated = set()
    for series in {check.series for check in checks}:
        found = instruments.correction(model.identity.sha256, series.instrument_key)
        now, then = found.version if found else None, series.correction
        if now != then and effect(now, series.target) != effect(then, series.target):
            outdated.add(series)
    return outdated


def sift(
    checks: Iterable[LabCheck],
    check_samples: Iterable[str],
    *,
    outdated: Collection[Series] = (),
    rescans_replace: bool = True,
) -> tuple[list[LabCheck], LeftOut]:
    """The checks that count, and how many samples do not.

    With `rescans_replace`, a sample that was scanned again after a correction counts once.
    """
    checks, check_keys = list(checks), set(map(name_key, check_samples))
    if rescans_replace:
        checks = list({(c.lab_value_id, c.instrument_key): c for c in checks}.values())
    learnt = {check.lab_value_id for check in checks if check.in_calibration}
    counted = []
    reasons: dict[int, str] = {}
    for check in checks:
        if check.sample_key in check_keys:
            reasons[check.lab_value_id] = "check_sample"
        elif check.lab_value_id in learnt:
            reasons[check.lab_value_id] = "calibration"
        elif check.status == "rejected":
            reasons[check.lab_value_id] = "rejected"
        elif outdated and check.series in outdated:
            reasons[check.lab_value_id] = "correction"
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
        case ClassTarget() | IdentityTarget():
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
