"""A lot's summary, over its samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from app.errors import NotFoundError, TooLargeError, excerpt
from app.history.scans import find_scans, records_by_id
from app.models.result import ModelIdentity
from app.models.targets import Prediction, Verdict
from app.prediction.site import Site
from app.quality.monitoring_settings import get_monitoring
from app.quality.release.replicates import Spread, spreads
from app.quality.release.samples import SampleResult, combine_samples
from app.quality.task_settings import get_specification

MOST_SCANS = 50_000
MOST_SHOWN = 500
SCANS_FOR_RECENT_LOTS = 2000


@dataclass(frozen=True)
class ValueSummary(Spread):
    unit: str | None


@dataclass(frozen=True)
class Lot:
    """A lot fails with any sample, and passes only if every sample does.

    Counts and summaries are of samples, check samples aside. `samples` holds them all or, of a
    large lot, 500, with those that did not pass taken first. `specifications` are by version.
    """

    task: str
    lot: str
    verdict: Verdict | None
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


@dataclass(frozen=True)
class RecentLot:
    lot: str
    last_measured_at: datetime


@dataclass(frozen=True)
class RecentLots:
    """Those named by the task's latest 2,000 records, newest first."""

    items: list[RecentLot]


def recent_lots(site: Site, task: str) -> RecentLots:
    site.store.versions(task)
    with site.database.read() as connection:
        scans = find_scans(connection, task, limit=SCANS_FOR_RECENT_LOTS)
    last: dict[str, datetime] = {}
    for scan in scans:
        if scan.lot:
            last[scan.lot] = max(scan.measured_at, last.get(scan.lot, scan.measured_at))
    return RecentLots([RecentLot(*each) for each in last.items()])


def summarise_lot(site: Site, task: str, lot: str) -> Lot:
    site.store.versions(task)
    with site.database.read() as connection:
        scans = find_scans(connection, task, lot=lot, limit=MOST_SCANS + 1)
        if len(scans) > MOST_SCANS:
            raise TooLargeError(
                f"The lot {excerpt(lot)} has more than {MOST_SCANS:,} scans.",
                "Export its records instead.",
            )
        check_names = get_monitoring(connection, task).check_names
        scans = [scan for scan in scans if scan.sample_id not in check_names]
        if not scans:
            raise NotFoundError(f"{task} has no sample in the lot {excerpt(lot)}.", field="lot")
        samples = combine_samples(site, connection, task, scans)
        one_a_version = {scan.version: scan.id for scan in scans}.values()
        records = records_by_id(connection, one_a_version, with_spectra=False).values()
        specifications = {
            str(version): found.model_dump(mode="json")
            for version in sorted({each.specification for each in samples if each.specification})
            if (found := get_specification(connection, task, version).specification)
        }
    values, classes = _summaries(samples)
    shown = sorted(samples, key=lambda each: (each.verdict != "fail", each.verdict != "review"))
    return Lot(
        task=task,
        lot=lot,
        verdict=_verdict({sample.verdict for sample in samples}),
        sample_count=len(samples),
        scan_count=len(scans),
        first_measured_at=min(scan.measured_at for scan in scans),
        last_measured_at=max(scan.measured_at for scan in scans),
        verdicts=dict(Counter(sample.verdict or "none" for sample in samples)),
        statuses=dict(Counter(sample.status for sample in samples)),
        values=values,
        classes=classes,
        models=sorted((record.model for record in records), key=lambda each: int(each.version)),
        specifications=specifications,
        instrument_ids=sorted({name for sample in samples for name in sample.instrument_ids}),
        corrections=sorted({version for sample in samples for version in sample.corrections}),
        samples=sorted(shown[:MOST_SHOWN], key=lambda s: (s.measured_at, s.prediction_ids[0])),
    )


def _verdict(verdicts: set[Verdict | None]) -> Verdict | None:
    if "fail" in verdicts:
        return "fail"
    return verdicts.pop() if len(verdicts) == 1 else "review"


def _summaries(
    samples: Sequence[SampleResult],
) -> tuple[dict[str, ValueSummary], dict[str, dict[str, int]]]:
    found: dict[str, list[Prediction]] = {}
    for sample in samples:
        for target, prediction in (sample.predictions or {}).items():
            found.setdefault(target, []).append(prediction)
    values = {
        target: ValueSummary(**vars(spread), unit=found[target][0].cells().unit)
        for target, spread in spreads(found).items()
    }
    return values, {
        target: dict(Counter(str(each.estimate) for each in predictions).most_common())
        for target, predictions in found.items()
        if target not in values
    }
