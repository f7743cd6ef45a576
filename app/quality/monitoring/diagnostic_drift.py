"""Each instrument's outlier diagnostics by day, from a bounded number of its scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from statistics import median

from sqlalchemy import Connection

from app.history.ids import id_boundary
from app.history.scans import Scan, find_scans, recorded_instruments
from app.models.manifest import Check
from app.models.model import Model
from app.models.result import Result
from app.prediction.site import version_of
from app.quality.monitoring.control_chart import ChartState

DEFAULT_DAYS = 30
MOST_INSTRUMENTS = 30
LATEST_SCANS = 100
SCANS_A_DAY = 12
RECENT = 20
FEWEST = 5
# Chance alone leaves about one scan in ten suspect, and half of them hardly ever.
DRIFTING_SHARE = 0.5
# A check's usual score warns once it has grown this much and is this near its limit.
RISE, NEAR = 1.5, 0.8


@dataclass(frozen=True)
class DriftDay:
    """The scans sampled from one day (UTC), and each check's median score among them."""

    day: date
    scans: int
    suspect: int
    rejected: int
    diagnostics: dict[str, float]


@dataclass(frozen=True)
class InstrumentDrift:
    """`checks_at_fault` are those behind a warning or a call for action."""

    instrument_id: str | None
    state: ChartState
    recent_scans: int
    recent_not_ok: int
    checks_at_fault: list[str]
    days: list[DriftDay]


@dataclass(frozen=True)
class Drift:
    """`limits` has the score of each check above which a spectrum is suspect."""

    task: str
    version: str
    limits: dict[str, float]
    instruments: list[InstrumentDrift]


def drift(
    connection: Connection, model: Model, instrument_id: str | None = None, days: int = DEFAULT_DAYS
) -> Drift:
    """Over the last `days` on which each instrument was used."""
    task, checks = model.identity.task, model.manifest.checks
    names: list[str | None] = [instrument_id or None]
    if instrument_id is None:
        names += recorded_instruments(connection, task, limit=MOST_INSTRUMENTS)
    found = []
    for name in names:
        # Sifted here, as the database would read on through every mismatch to fill its limit.
        scans = [
            scan
            for scan in _sampled(connection, task, name, days)
            if scan.instrument_id == name and scan.version == version_of(model)
        ]
        scans.sort(key=lambda scan: (scan.measured_at, scan.id))
        dated = [(scan.measured_at.date(), scan.result) for scan in scans]
        if dated := [(day, result) for day, result in dated if result.diagnostics]:
            found.append(_instrument_drift(name, dated, checks))
    limits = {check.name: check.suspect_above for check in checks}
    return Drift(task, model.identity.version, limits, found)


def _sampled(connection: Connection, task: str, instrument_id: str | None, days: int) -> list[Scan]:
    """The latest scans, and then the last few of each earlier day."""
    scans = batch = find_scans(connection, task, instrument_id=instrument_id, limit=LATEST_SCANS)
    for _ in range(days - 1):
        # Scans that name no instrument are followed back only for as long as they turn up.
        if not any(scan.instrument_id == instrument_id for scan in batch):
            break
        midnight = datetime.combine(batch[-1].received_at.date(), time(), UTC)
        earlier = ("", id_boundary(midnight))
        batch = find_scans(
            connection, task, instrument_id=instrument_id, ids=earlier, limit=SCANS_A_DAY
        )
        batch = [scan for scan in batch if scan.received_at.date() == batch[0].received_at.date()]
        scans = scans + batch
    return scans


def _instrument_drift(
    instrument_id: str | None, scans: Sequence[tuple[date, Result]], checks: Sequence[Check]
) -> InstrumentDrift:
    """Compares the latest of `scans` (oldest first) with the limits and with the earliest."""
    by_day: dict[date, list[Result]] = {}
    for day, result in scans:
        by_day.setdefault(day, []).append(result)
    recent = [result for _, result in scans[-RECENT:]]
    now = _medians(recent, checks)
    then = _medians([result for _, result in scans[:-RECENT][:RECENT]], checks)
    not_ok = sum(result.status != "ok" for result in recent)
    at_fault = [
        check.name
        for check in checks
        if (score := now.get(check.name, 0)) > check.suspect_above
        or score > max(NEAR * check.suspect_above, RISE * then.get(check.name, score))
    ]
    state: ChartState = "warning" if at_fault else "in_control"
    if len(recent) < FEWEST:
        state, at_fault = "no_data", []
    elif not_ok >= DRIFTING_SHARE * len(recent):
        state = "action"
    days = [
        DriftDay(
            day,
            scans=len(results),
            suspect=sum(result.status == "suspect" for result in results),
            rejected=sum(result.status == "rejected" for result in results),
            diagnostics=_medians(results, checks),
        )
        for day, results in by_day.items()
    ]
    return InstrumentDrift(instrument_id, state, len(recent), not_ok, at_fault, days)


def _medians(results: Sequence[Result], checks: Sequence[Check]) -> dict[str, float]:
    scores = {
        check.name: [r.diagnostics[check.name] for r in results if check.name in r.diagnostics]
        for check in checks
    }
    return {name: median(values) for name, values in scores.items() if values}
