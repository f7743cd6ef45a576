"""Two versions' results for one target, against each other and against the lab."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.history.lab_checks import LabCheck
from app.models.model import Model
from app.models.result import ClassPrediction, Result, ValuePrediction
from app.prediction.site import find_target
from app.quality.monitoring.agreement import Agreement, t_test
from app.quality.monitoring.lab_performance import LeftOut, agreement, sift

FEWEST_FOR_A_TEST = 5


@dataclass(frozen=True)
class ComparedSample:
    record_id: str
    sample_id: str | None
    instrument_id: str | None
    lab: float | str | None
    serving: float | str | None
    candidate: float | str | None


@dataclass(frozen=True)
class TargetComparison:
    """Against the lab, on the same samples: those that both give a result for and neither was
    trained on. `better` is set where a paired t-test of the errors tells them apart (p < 0.05).

    On all spectra: candidate - serving as a mean and a root mean square, or the share of
    changed labels.
    """

    serving: Agreement
    candidate: Agreement
    better: Literal["serving", "candidate"] | None
    p: float | None
    left_out: LeftOut
    mean_difference: float | None
    rms_difference: float | None
    changed_labels: float | None
    samples: list[ComparedSample]


def compare_target(
    models: tuple[Model, Model],
    target: str,
    checks: Sequence[tuple[LabCheck, LabCheck]],
    results: Sequence[tuple[Result, Result]],
    check_names: Collection[str],
) -> TargetComparison:
    """Each pair is the serving version's, then the candidate's."""
    # What either rejects is left out of both, or the stricter would have the easier samples.
    marked = (new if new.status == "rejected" else old for old, new in checks)
    old, left_out = sift(marked, check_names)
    partners = {(each.lab_value_id, each.record_id): each for _, each in checks}
    new = [partners[each.lab_value_id, each.record_id] for each in old]
    serving, candidate = (
        agreement(model, find_target(model, target), side)
        for model, side in zip(models, (old, new), strict=True)
    )
    samples = [
        ComparedSample(
            one.record_id,
            one.sample_id,
            one.instrument_id or None,
            lab=one.lab_label or one.lab_number,
            serving=one.predicted_label or one.predicted_number,
            candidate=other.predicted_label or other.predicted_number,
        )
        for one, other in zip(old, new, strict=True)
    ]
    better, p = _paired_test(old, new)
    return TargetComparison(
        serving, candidate, better, p, left_out, *_differences(target, results), samples
    )


def _loss(check: LabCheck) -> float:
    if check.predicted_number is None or check.lab_number is None:
        return float(check.predicted_label != check.lab_label)
    return abs(check.predicted_number - check.lab_number)


def _paired_test(
    old: Sequence[LabCheck], new: Sequence[LabCheck]
) -> tuple[Literal["serving", "candidate"] | None, float | None]:
    by_sample: dict[int, list[float]] = {}
    for one, other in zip(old, new, strict=True):
        by_sample.setdefault(one.lab_value_id, []).append(_loss(one) - _loss(other))
    if (n := len(by_sample)) < FEWEST_FOR_A_TEST:
        return None, None
    gains = np.array([np.mean(each) for each in by_sample.values()])
    test = t_test(float(gains.mean()), float(gains.std(ddof=1)) / n**0.5, n - 1)
    if not test.significant:
        return None, test.p
    return "candidate" if gains.mean() > 0 else "serving", test.p


def _differences(
    target: str, results: Sequence[tuple[Result, Result]]
) -> tuple[float | None, float | None, float | None]:
    moves, changes = [], []
    for pair in results:
        old, new = ((result.predictions or {}).get(target) for result in pair)
        if isinstance(old, ValuePrediction) and isinstance(new, ValuePrediction):
            moves.append(new.value - old.value)
        elif isinstance(old, ClassPrediction) and isinstance(new, ClassPrediction):
            changes.append(new.label != old.label)
    if moves:
        return float(np.mean(moves)), float(np.sqrt(np.mean(np.square(moves)))), None
    return None, None, float(np.mean(changes)) if changes else None
