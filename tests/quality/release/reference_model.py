"""A plain model of the release rules, which shares no code with the service.

It is told what each scan's result was, what the lab said, and which alarms are open.
"""

import math
import statistics
from dataclasses import dataclass, field
from datetime import datetime, timedelta

LOW, HIGH = 10, 13


def key(name):
    return (name or "").strip().lower()


@dataclass
class Scan:
    id: str
    name: str | None
    lot: str
    instrument: str
    measured_at: datetime
    version: str
    ok: bool
    interval: tuple[float, float] | None
    voided: bool = False


@dataclass
class Value:
    """For a record, or else for a name in a lot."""

    number: float
    record: Scan | None
    name: str | None
    lot: str | None

    def may_be_of(self, scan):
        if self.record:
            return scan is self.record
        return (key(self.name), key(self.lot)) == (key(scan.name), key(scan.lot))


@dataclass
class Model:
    scans: list[Scan] = field(default_factory=list)
    values: dict[int, Value] = field(default_factory=dict)

    def samples(self, lot):
        """Lists of the scans that are not voided."""
        samples, latest = [], {}
        for scan in sorted(self.scans, key=lambda each: (each.measured_at, each.id)):
            if key(scan.lot) == key(lot):
                name = key(scan.name) or scan.id
                if name not in latest or scan.measured_at - latest[name][0].measured_at > timedelta(
                    minutes=30
                ):
                    latest[name] = []
                    samples.append(latest[name])
                latest[name].append(scan)
        return [live for sample in samples if (live := [s for s in sample if not s.voided])]

    def values_in(self, lot):
        return [each for each in self.values.values() if key((each.record or each).lot) == key(lot)]

    def may_pass(self, lot, onsets):
        """Whether any reading of the facts passes the lot. `onsets` are (instrument, time)."""
        values, samples = self.values_in(lot), self.samples(lot)
        if not samples or any(not LOW <= value.number <= HIGH for value in values):
            return False
        return all(
            any(value.may_be_of(scan) for value in values for scan in sample)
            or (scanned_verdict(sample) == "pass" and not is_held(sample, onsets))
            for sample in samples
        )

    def verdict(self, lot, onsets):
        """The lot's verdict, or None where it is not plain which sample a lab value is for."""
        values, samples = self.values_in(lot), self.samples(lot)
        own = [[v for v in values if any(map(v.may_be_of, sample))] for sample in samples]
        if any(sum(any(v is value for v in each) for each in own) != 1 for value in values):
            return None
        verdicts = set()
        for sample, found in zip(samples, own, strict=True):
            if len(found) > 1 or (found and not agree(sample)):
                return None
            if found:
                verdicts.add("pass" if LOW <= found[0].number <= HIGH else "fail")
            else:
                verdict = scanned_verdict(sample)
                verdicts.add("review" if verdict == "pass" and is_held(sample, onsets) else verdict)
        return worst(verdicts)


def worst(verdicts):
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "review"


def is_held(sample, onsets):
    return any(
        key(s.instrument) == key(name) and s.measured_at >= at
        for s in sample
        for name, at in onsets
    )


def agree(scans):
    intervals = [scan.interval for scan in scans if scan.interval] or [(0, 0)]
    return max(low for low, _ in intervals) <= min(high for _, high in intervals)


def scanned_verdict(sample):
    verdicts = set()
    for version in {scan.version for scan in sample}:
        scans = [scan for scan in sample if scan.version == version]
        if not (all(scan.ok for scan in scans) and agree(scans)):
            verdicts.add("review")
            continue
        middles = [statistics.fmean(scan.interval) for scan in scans]
        half = statistics.fmean((scan.interval[1] - scan.interval[0]) / 2 for scan in scans)
        if len(scans) > 1:
            half = max(half, 1.959964 * statistics.stdev(middles) / math.sqrt(len(scans)))
        low, high = statistics.fmean(middles) - half, statistics.fmean(middles) + half
        is_outside = high < LOW or low > HIGH
        verdicts.add("fail" if is_outside else "pass" if low >= LOW and high <= HIGH else "review")
    return worst(verdicts)
