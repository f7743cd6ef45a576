"""A stream's recent windows, as they count for its lots."""

from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from app.errors import NotFoundError
from app.history.samples import Sample, stream_samples
from app.models.result import Status
from app.models.targets import Prediction, Verdict
from app.prediction.site import Site
from app.quality.release.samples import SampleJudge, SampleResult
from app.quality.specifications import get_specification
from app.quality.streams.live import LiveValue, LiveValues

LONGEST_MINUTES = 720


class TrendPoint(msgspec.Struct, kw_only=True):
    """One window. `rejected` of its `scans` were left out of the average."""

    start: datetime
    end: datetime
    scans: int
    rejected: int
    lot: str | None
    product: str | None
    status: Status
    reasons: list[str]
    predictions: dict[str, Prediction] | None
    verdict: Verdict | None


class Trend(msgspec.Struct, kw_only=True):
    """`points` are oldest first. `specification` is the one in force for the present product."""

    stream: str
    window_seconds: int
    live: LiveValue
    specification: dict[str, Any] | None
    points: list[TrendPoint]


def stream_trend(site: Site, task: str, stream: str, minutes: int) -> Trend:
    since = datetime.now(UTC) - timedelta(minutes=minutes)
    with site.database.snapshot() as connection:
        values = LiveValues(site, connection, task)
        if (live := values.of_stream(stream)) is None or live.stream is None:
            raise NotFoundError(
                "{task} has no stream {stream!r}.",
                code="no_stream",
                field="stream",
                task=task,
                stream=stream,
            )
        samples = stream_samples(connection, task, stream, measured=(since, None))
        results = SampleJudge(site, connection, task).results(samples)
        limits = get_specification(connection, task, product=live.product).specification
        return Trend(
            stream=live.stream,
            window_seconds=values.settings.window_seconds,
            live=values.or_stale(live),
            specification=limits.model_dump(mode="json") if limits else None,
            points=list(map(trend_point, samples, results)),
        )


def trend_point(sample: Sample, judged: SampleResult) -> TrendPoint:
    start, end = sample.window or (sample.measured_at, sample.measured_at)
    return TrendPoint(
        start=start,
        end=end,
        scans=len(sample.scans),
        rejected=sum(scan.result.status == "rejected" for scan in sample.scans),
        lot=judged.lot,
        product=judged.product,
        status=judged.status,
        reasons=judged.reasons,
        predictions=judged.predictions,
        verdict=judged.verdict,
    )
