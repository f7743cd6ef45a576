"""A lot's verdict and summary. They are worked out from the stored facts whenever they are read."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import Connection

from app.errors import NotFoundError, TooLargeError
from app.history.certificates import Certificate, lot_certificates, supersede
from app.history.lots import LotDecision, latest_decision
from app.history.records import Void, records_by_id
from app.history.rows import encode_json
from app.history.samples import Sample, lot_samples, voided_in_lot
from app.history.scans import scans_by_id
from app.models.result import ModelIdentity
from app.models.targets import Prediction, Verdict
from app.prediction.site import Site
from app.prediction.verdicts import worst_verdict
from app.quality.monitoring_settings import get_monitoring
from app.quality.release.replicates import Spread, spreads
from app.quality.release.samples import (
    SEVERITY,
    SampleJudge,
    SampleResult,
    distinct_names,
    waiting_reason,
)
from app.quality.specifications import get_specification
from app.quality.upkeep import catch_up
from app.text.names import name_key

MOST_SAMPLES = 50_000
MOST_SHOWN = 500
SAMPLES_AT_A_TIME = 500


@dataclass(frozen=True)
class ValueSummary(Spread):
    unit: str | None


@dataclass(frozen=True)
class VoidedScan:
    id: str
    sample_id: str | None
    verdict: Verdict | None
    void: Void


@dataclass(frozen=True)
class DecisionOnLot(LotDecision):
    """A rejection always `stands`. A release does only until the lot's evidence changes."""

    stands: bool


@dataclass(frozen=True)
class Lot:
    """A lot fails with any sample. It passes only if all do, and `reasons` is empty.

    Counts and summaries are of samples, check samples aside, with lab values in place of the
    predictions. `samples` holds them all or, of a large lot, the 500 with the worst verdicts.
    `specifications` are by version. `evidence` is a digest of all that the verdict rests on.
    `alarms` and `waiting_values` are the ids of those that `reasons` name.
    """

    task: str
    lot: str
    product: str | None
    verdict: Verdict | None
    reasons: list[str]
    alarms: list[int]
    waiting_values: list[int]
    evidence: str
    decision: DecisionOnLot | None
    certificates: list[Certificate]
    sample_count: int
    scan_count: int
    first_measured_at: datetime
    last_measured_at: datetime
    verdicts: dict[str, int]
    statuses: dict[str, int]
    values: dict[str, ValueSummary]
    classes: dict[str, dict[str, int]]
    models: list[ModelIdentity]
    specifications: dict[str, dict[str, Any]]
    instrument_ids: list[str]
    corrections: list[int]
    samples: list[SampleResult]
    voided: list[VoidedScan]

    @property
    def certified_evidence(self) -> str:
        """A digest of all that a certificate states: the evidence, and the decision."""
        decision = self.decision
        return _digest([self.evidence, decision and (decision.decision, decision.at)])


def summarise_lot(site: Site, task: str, lot: str) -> Lot:
    """The lot as it is now. Raises rather than answer without an alarm that is still due."""
    catch_up(site)
    return judge_lot(site, task, lot)


def judge_lot(site: Site, task: str, lot: str) -> Lot:
    """The lot by the stored facts. A certificate that no longer holds is superseded, for good."""
    site.store.versions(task)
    with site.database.snapshot() as connection:
        found = _read_lot(site, connection, task, lot)
    current = found.certified_evidence
    outdated = [c.number for c in found.certificates if not c.superseded and c.evidence != current]
    if not outdated:
        return found
    with site.database.write() as connection:
        supersede(connection, outdated)
    marked = [
        replace(c, superseded=True) if c.number in outdated else c for c in found.certificates
    ]
    return replace(found, certificates=marked)


class _Tally:
    """What a lot's summary needs of its scans, gathered a few hundred samples at a time."""

    def __init__(self, judge: SampleJudge, lot: str) -> None:
        self._judge = judge
        self._lot = lot
        self.samples: list[SampleResult] = []
        self.waiting: set[int] = set()
        self.products: dict[str, str | None] = {}
        self.claims: set[str] = set()
        self.one_a_version: dict[int, str] = {}
        self.times: list[datetime] = []

    def add(self, samples: Sequence[Sample]) -> None:
        self.samples += self._judge.results(samples)
        scans = [scan for sample in samples for scan in sample.scans]
        for product in dict.fromkeys(scan.product for scan in scans):
            self.products.setdefault(name_key(product or ""), product)
        self.claims |= {name_key(each) for each in {scan.claimed for scan in scans} if each}
        self.one_a_version |= {scan.version: scan.id for scan in scans}
        self.times += [samples[0].measured_at, max(scan.measured_at for scan in scans)]
        self.waiting |= self._judge.contradicting_values(self._lot, scans)

    def alarms(self) -> list[int]:
        return sorted({number for sample in self.samples for number in sample.alarms})

    def waiting_values(self) -> list[int]:
        return sorted(self.waiting.union(*(sample.waiting_values for sample in self.samples)))

    def reasons(self) -> list[str]:
        """Why the lot cannot pass, beyond its samples' own verdicts."""
        reasons = [f"Alarm {number} puts results of this lot in doubt." for number in self.alarms()]
        reasons += map(waiting_reason, self.waiting_values())
        if len(self.products) > 1:
            reasons.append("The lot's scans do not all name the same product.")
        if len(self.claims - {""}) > 1:
            reasons.append("The lot's scans do not all claim the same material.")
        if not self.samples:
            reasons.append("No sample is left in this lot.")
        return reasons


def _read_lot(site: Site, connection: Connection, task: str, lot: str) -> Lot:
    judge = SampleJudge(site, connection, task)
    tally = _Tally(judge, lot)
    for part in _product_samples(connection, task, lot):
        tally.add(part)
    voided = scans_by_id(connection, voided_in_lot(connection, task, lot), voided_too=True)
    voided.sort(key=lambda scan: (scan.measured_at, scan.id))
    certificates = lot_certificates(connection, task, lot)
    if not (tally.samples or voided or certificates):
        raise NotFoundError(
            "{task} has no sample in the lot {lot!r}.",
            code="no_lot",
            field="lot",
            task=task,
            lot=lot,
        )
    if voided:  # Voiding a scan does not take back what the lab found.
        tally.waiting |= judge.contradicting_values(lot, voided)

    samples = _with_missing_verdicts(tally.samples)
    verdict = worst_verdict(sample.verdict for sample in samples)
    reasons = tally.reasons()
    if reasons and (verdict == "pass" or not samples):
        verdict = "review"
    facts = [[sample.evidence for sample in samples], [scan.id for scan in voided]]
    evidence = _digest([verdict, *facts, sorted(tally.waiting)])
    wanted = [*tally.one_a_version.values(), *(scan.id for scan in voided[:MOST_SHOWN])]
    records = records_by_id(connection, wanted, with_spectra=False)
    times = tally.times or [scan.measured_at for scan in voided] or [certificates[0].issued_at]
    values, classes = _summaries(samples)
    shown = {each.id for each in sorted(samples, key=lambda s: -SEVERITY[s.verdict])[:MOST_SHOWN]}
    return Lot(
        task=task,
        lot=(samples[0].lot if samples else None) or lot,
        product=next(iter(tally.products.values())) if len(tally.products) == 1 else None,
        verdict=verdict,
        reasons=reasons,
        alarms=tally.alarms(),
        waiting_values=tally.waiting_values(),
        evidence=evidence,
        decision=_standing(latest_decision(connection, task, lot), evidence),
        certificates=certificates,
        sample_count=len(samples),
        scan_count=sum(len(sample.prediction_ids) for sample in samples),
        first_measured_at=min(times),
        last_measured_at=max(times),
        verdicts=dict(Counter(sample.verdict or "none" for sample in samples)),
        statuses=dict(Counter(sample.status for sample in samples)),
        values=values,
        classes=classes,
        models=[records[record].model for _, record in sorted(tally.one_a_version.items())],
        specifications={
            str(version): found.model_dump(mode="json")
            for version in sorted({each.specification for each in samples if each.specification})
            if (found := get_specification(connection, task, version).specification)
        },
        instrument_ids=distinct_names(name for each in samples for name in each.instrument_ids),
        corrections=sorted({version for sample in samples for version in sample.corrections}),
        samples=[sample for sample in samples if sample.id in shown],
        voided=[
            VoidedScan(scan.id, scan.sample_id, scan.result.verdict, void)
            for scan in voided[:MOST_SHOWN]
            if (void := records[scan.id].void)
        ],
    )


def _product_samples(connection: Connection, task: str, lot: str) -> Iterator[list[Sample]]:
    """The lot's samples without its check samples, a part at a time."""
    monitoring = get_monitoring(connection, task)
    every = lot_samples(connection, task, lot)
    samples = (s for s in every if s.window or not monitoring.is_check_sample(s.sample_id))
    count = 0
    while part := list(islice(samples, SAMPLES_AT_A_TIME)):
        if (count := count + len(part)) > MOST_SAMPLES:
            every.close()
            raise TooLargeError(
                "The lot {lot!r} has more than {limit:,} samples.",
                "Export its records instead.",
                code="lot_too_large",
                lot=lot,
                limit=MOST_SAMPLES,
            )
        yield part


def _standing(made: LotDecision | None, evidence: str) -> DecisionOnLot | None:
    if made is None:
        return None
    return DecisionOnLot(
        **vars(made), stands=made.decision == "reject" or made.evidence == evidence
    )


def _with_missing_verdicts(samples: list[SampleResult]) -> list[SampleResult]:
    """Where some samples have a verdict, one that has none counts as `review`."""
    if not any(sample.verdict for sample in samples):
        return samples
    reason = "No specification was in force when this sample was scanned."
    return [
        each if each.verdict else replace(each, verdict="review", reasons=[*each.reasons, reason])
        for each in samples
    ]


def _summaries(
    samples: Sequence[SampleResult],
) -> tuple[dict[str, ValueSummary], dict[str, dict[str, int]]]:
    """Where a target's unit changed within the lot, only the values in the last one count."""
    found: dict[str, list[Prediction]] = defaultdict(list)
    for sample in samples:
        for target, prediction in sample.reported.items():
            found[target].append(prediction)
    units = {target: predictions[-1].cells().unit for target, predictions in found.items()}
    alike = {
        name: [x for x in found[name] if x.cells().unit == unit] for name, unit in units.items()
    }
    values = {
        target: ValueSummary(**vars(spread), unit=units[target])
        for target, spread in spreads(alike).items()
    }
    return values, {
        target: dict(Counter(str(each.estimate or "–") for each in predictions).most_common())
        for target, predictions in found.items()
        if target not in values
    }


def _digest(facts: object) -> str:
    return hashlib.sha256(encode_json(facts)).hexdigest()[:32]
