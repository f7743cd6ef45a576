"""A sample's combined result, from its replicate scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from sqlalchemy import Connection

from app.errors import NotFoundError, excerpt
from app.history.scans import Scan, find_scans
from app.models.result import Result, Status
from app.models.targets import Prediction, Verdict
from app.prediction.site import Site
from app.quality.release.replicates import Spread, by_target, combine, group_replicates, spreads
from app.quality.task_settings import get_specification

MOST_SCANS = 1000


@dataclass(frozen=True)
class SampleResult:
    """`spread` is that of the scans' values. The verdict is by the last scan's specification."""

    sample_id: str | None
    lot: str | None
    measured_at: datetime
    version: str
    instrument_ids: list[str]
    prediction_ids: list[str]
    corrections: list[int]
    status: Status
    reasons: list[str]
    predictions: dict[str, Prediction] | None
    spread: dict[str, Spread]
    verdict: Verdict | None
    specification: int | None


@dataclass(frozen=True)
class Samples:
    """Every sample of that name, newest first."""

    items: list[SampleResult]


def samples_named(site: Site, task: str, sample_id: str, lot: str | None = None) -> Samples:
    site.store.versions(task)
    with site.database.read() as connection:
        scans = find_scans(connection, task, sample_id=sample_id, lot=lot, limit=MOST_SCANS)
        samples = combine_samples(site, connection, task, scans)
    if not samples:
        raise NotFoundError(f"{task} has no scan of {excerpt(sample_id)}.", field="sample_id")
    # At the limit, the oldest sample may lack some of its scans.
    whole = samples[1:] if len(scans) == MOST_SCANS and len(samples) > 1 else samples
    return Samples(whole[::-1])


def combine_samples(
    site: Site, connection: Connection, task: str, scans: Sequence[Scan]
) -> list[SampleResult]:
    """Oldest first. Results of different versions are never averaged."""
    decides = cache(lambda version: site.store.manifest(task, version).decides)
    specifications = cache(lambda version: get_specification(connection, task, version))

    def verdict(version: int, results: Sequence[Result], combined: Result) -> Verdict | None:
        last = results[-1]
        if len(results) == 1 or last.specification is None:
            return last.verdict
        specification = specifications(last.specification).specification
        return specification.verdict(combined) if specification and decides(version) else "review"

    samples = []
    for sample in group_replicates(sorted(scans, key=lambda scan: scan.id)):
        for version in dict.fromkeys(scan.version for scan in sample):
            own = [scan for scan in sample if scan.version == version]
            results = [scan.result for scan in own]
            combined = combine(results)
            samples.append(_sample(own, results, combined, verdict(version, results, combined)))
    return samples


def _sample(
    scans: Sequence[Scan], results: Sequence[Result], combined: Result, verdict: Verdict | None
) -> SampleResult:
    return SampleResult(
        sample_id=scans[0].sample_id,
        lot=scans[0].lot,
        measured_at=scans[0].measured_at,
        version=str(scans[0].version),
        instrument_ids=sorted({scan.instrument_id for scan in scans if scan.instrument_id}),
        prediction_ids=[scan.id for scan in scans],
        corrections=sorted({result.correction for result in results if result.correction}),
        status=combined.status,
        reasons=combined.reasons,
        predictions=combined.predictions,
        spread=spreads(by_target(results)),
        verdict=verdict,
        specification=results[-1].specification,
    )
