"""A version beside the serving one, on stored spectra and against their lab values."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Literal

import numpy as np
from sqlalchemy import Connection

from app.history.lab_checks import LabCheck
from app.history.lab_values import LabValue, list_lab_values, scans_of
from app.history.records import Record
from app.history.scans import Scan, find_scans, records_by_id, scans_by_id
from app.models.model import Model
from app.models.result import Result
from app.models.targets import ValuePrediction
from app.prediction.correction import Correction, Instruments, Versioned
from app.prediction.replay import as_measured, predict_readable
from app.prediction.rules import TaskRules, load_task_rules
from app.prediction.site import Site, find_target
from app.quality.corrections.decisions import instrument_settings
from app.quality.monitoring.agreement import Agreement, t_test
from app.quality.monitoring.lab_performance import LeftOut, agreement, sift
from app.quality.monitoring_settings import Monitoring, get_monitoring
from app.quality.references.checking import CalibrationSamples, lab_check
from app.quality.restating import unit_changes
from app.quality.versions.carry_over import Carried, Choice, plan_carry_over
from app.spectra.spectrum import Spectrum
from app.text.names import name_key

DEFAULT_SPECTRA = 300
MOST_LAB_VALUES = 3000
MOST_REPLICATES = 10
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
    trained on or corrected with. `better` is set where a paired t-test of the errors tells them
    apart (p < 0.05).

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


@dataclass(frozen=True)
class Side:
    """How one version fares on the replayed spectra. `unreadable` counts those it cannot take."""

    version: str
    statuses: dict[str, int]
    verdicts: dict[str, int]
    unreadable: int
    unreadable_cause: str | None


@dataclass(frozen=True)
class Comparison:
    """`corrections` says what a promotion with the same choice would do; nothing is stored."""

    task: str
    spectra: int
    serving: Side
    candidate: Side
    changed_verdicts: int
    corrections: list[Carried]
    targets: dict[str, TargetComparison]
    notes: list[str]


@dataclass(frozen=True)
class Evidence:
    """Lab values, oldest first, each with its scans on one instrument; and every record."""

    values: list[tuple[LabValue, list[Scan]]]
    records: dict[str, Record]


def compare(
    site: Site,
    task: str,
    version: int,
    *,
    limit: int = DEFAULT_SPECTRA,
    since: datetime | None = None,
    corrections: Choice = "refit",
) -> Comparison:
    """Replays the latest `limit` spectra, and those of as many lab values for each target."""
    models = serving, candidate = site.model(task), site.model(task, version)
    kinds = {(each.name, each.kind) for each in serving.manifest.targets}
    units = unit_changes(site, candidate)
    shared = [
        each.name
        for each in candidate.manifest.targets
        if (each.name, each.kind) in kinds and each.name not in units
    ]
    with site.database.read() as connection:
        evidence = _gather(connection, task, limit, limit * len(kinds), since)
        stored = instrument_settings(connection, task)
        rules = load_task_rules(connection, task)
        monitoring = get_monitoring(connection, task)
    plan = plan_carry_over(site, candidate, stored, corrections, units)
    before = rules.instruments
    after = _after_promotion(before, candidate, plan.corrections)
    fitted_to = {
        value_id
        for model, instruments in ((serving, before), (candidate, after))
        for (sha256, _), correction in instruments.corrections.items()
        if sha256 == model.identity.sha256
        for value_id in correction.rule.lab_values
    }

    spectra = as_measured(site, list(evidence.records.values()))
    serving_side, old = _replay(serving, spectra, evidence.records, rules, before)
    candidate_side, new = _replay(candidate, spectra, evidence.records, rules, after)
    both = {each: (old[each], new[each]) for each in old if each in new}
    checks = _checks(models, evidence, spectra, both)
    results = list(both.values())
    return Comparison(
        task,
        len(spectra),
        serving_side,
        candidate_side,
        changed_verdicts=sum(one.verdict != other.verdict for one, other in results),
        corrections=plan.carried,
        targets={
            name: _compare_target(
                models, name, checks.get(name, []), results, monitoring, fitted_to
            )
            for name in shared
        },
        notes=[
            f"The two versions give {name} in different units, so it is not compared."
            for name in units
        ],
    )


def _after_promotion(
    now: Instruments, model: Model, changes: Mapping[str, Correction | None]
) -> Instruments:
    changed = {(model.identity.sha256, name_key(name)): each for name, each in changes.items()}
    kept = {slot: each for slot, each in now.corrections.items() if slot not in changed}
    made = {slot: Versioned(0, each) for slot, each in changed.items() if each}
    return replace(now, corrections=kept | made)


def _gather(
    connection: Connection, task: str, spectra: int, values: int, since: datetime | None
) -> Evidence:
    most = min(values, MOST_LAB_VALUES)
    matched = list_lab_values(connection, task=task, state="matched", limit=most).items
    linked = scans_of(connection, [value.id for value in matched])
    ids = {each for own in linked.values() for each in own[:MOST_REPLICATES]}
    scans = {s.id: s for s in scans_by_id(connection, ids) if not since or s.received_at >= since}
    runs: dict[tuple[int, str], tuple[LabValue, list[Scan]]] = {}
    for value in reversed(matched):
        for scan in (scans[each] for each in linked.get(value.id, ()) if each in scans):
            key = (value.id, name_key(scan.instrument_id or ""))
            runs.setdefault(key, (value, []))[1].append(scan)
    latest = find_scans(connection, task, received=(since, None), limit=spectra)
    ids = scans.keys() | {scan.id for scan in latest}
    return Evidence(list(runs.values()), records_by_id(connection, ids))


def _replay(
    model: Model,
    spectra: Mapping[str, Spectrum],
    records: Mapping[str, Record],
    rules: TaskRules,
    instruments: Instruments,
) -> tuple[Side, dict[str, Result]]:
    """A scan from before its instrument was corrected is replayed without a correction too."""
    corrected = {each for each in spectra if records[each].result.correction is not None}
    results: dict[str, Result] = {}
    causes: list[str] = []
    for ids, own in [(corrected, instruments), (spectra.keys() - corrected, Instruments())]:
        chosen = {each: spectra[each] for each in sorted(ids)}
        found, unread = predict_readable(model, chosen, replace(rules, instruments=own, drifts={}))
        results |= found
        causes += unread
    side = Side(
        model.identity.version,
        statuses=dict(Counter(result.status for result in results.values())),
        verdicts=dict(Counter(result.verdict or "none" for result in results.values())),
        unreadable=len(causes),
        unreadable_cause=causes[0] if causes else None,
    )
    return side, results


def _checks(
    models: Sequence[Model],
    evidence: Evidence,
    spectra: Mapping[str, Spectrum],
    results: Mapping[str, tuple[Result, Result]],
) -> dict[str, list[tuple[LabCheck, LabCheck]]]:
    """By target. A version that was retrained on history must not be judged on that history."""
    calibrations = [CalibrationSamples(model) for model in models]
    learnt = cache(lambda each: any(samples.has_scan(spectra[each]) for samples in calibrations))
    found: dict[str, list[tuple[LabCheck, LabCheck]]] = {}
    for value, scans in evidence.values:
        if ids := [scan.id for scan in scans if scan.id in results]:
            named = (each.has_value(value, scans[0].sample_id) for each in calibrations)
            known = any(named) or any(map(learnt, ids))
            old, new = (
                lab_check(value, scans[0], side, in_calibration=known)
                for side in zip(*(results[each] for each in ids), strict=True)
            )
            if old and new:
                found.setdefault(value.target, []).append((old, new))
    return found


def _compare_target(
    models: tuple[Model, Model],
    target: str,
    checks: Sequence[tuple[LabCheck, LabCheck]],
    results: Sequence[tuple[Result, Result]],
    monitoring: Monitoring,
    fitted_to: Collection[int],
) -> TargetComparison:
    """Each pair is the serving version's, then the candidate's."""
    # What either rejects is left out of both, or the stricter would have the easier samples.
    marked = (new if new.status == "rejected" else old for old, new in checks)
    sifted, left_out = sift(marked, monitoring.check_keys)
    old = [each for each in sifted if each.lab_value_id not in fitted_to]
    flattered = {each.lab_value_id for each in sifted} & set(fitted_to)
    left_out = replace(left_out, correction=len(flattered))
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
        elif old and new:
            changes.append(new.estimate != old.estimate)
    if moves:
        return float(np.mean(moves)), float(np.sqrt(np.mean(np.square(moves)))), None
    return None, None, float(np.mean(changes)) if changes else None
