"""History's filters, as a query's parameters."""

from typing import Annotated

from fastapi import Depends, Query

from app.history.filters import RecordFilter, read_bound
from app.models.result import Status
from app.models.targets import Verdict


def _time(meaning: str) -> object:
    return Query(description=f"{meaning} A time, or a date at the site.", examples=["2027-01-02"])


async def _record_filter(
    task: str | None = None,
    instrument_id: str | None = None,
    lot: str | None = None,
    sample_id: str | None = None,
    sample_prefix: Annotated[str | None, Query(description="The start of a sample's name.")] = None,
    product: str | None = None,
    claimed: str | None = None,
    stream: str | None = None,
    status: Status | None = None,
    verdict: Verdict | None = None,
    voided: bool | None = None,
    since: Annotated[str | None, _time("Received at or after.")] = None,
    until: Annotated[str | None, _time("Received before, or on that day.")] = None,
    measured_since: Annotated[str | None, _time("Measured at or after.")] = None,
    measured_until: Annotated[str | None, _time("Measured before, or on that day.")] = None,
) -> RecordFilter:
    return RecordFilter(
        task=task,
        instrument_id=instrument_id,
        lot=lot,
        sample_id=sample_id,
        sample_prefix=sample_prefix,
        product=product,
        claimed=claimed,
        stream=stream,
        status=status,
        verdict=verdict,
        voided=voided,
        since=read_bound(since, "since"),
        until=read_bound(until, "until", end=True),
        measured_since=read_bound(measured_since, "measured_since"),
        measured_until=read_bound(measured_until, "measured_until", end=True),
    )


Filter = Annotated[RecordFilter, Depends(_record_filter)]
