"""Each instrument's outlier diagnostics by day, from a bounded number of its scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from statistics import median

from sqlalchemy import Connection

from app.history.alarms import open_alarms
from app.history.scans import Scan, find_scans, latest_scan_ids
from app.models.manifest import Check
from app.models.model import Model
from app.models.result import Result
from app.models.targets import IdentityTarget
from app.prediction.correction import retired_instruments
from app.prediction.site import version_of
from app.quality.monitoring.control_chart import ChartState
from app.text.names import name_key
from app.text.times import at_site

DEFAULT_DAYS = 30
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
    """The scans sampled from one day at the site, and each check's median score among them."""

    day: date
    scans: int
    suspect: int
    rejected: int
    diagnostics: dict[str, float]


@dataclass(frozen=True)
class InstrumentDrift:
    """`checks_at_fault` are those behind a warning or a call for action.

    `alarm` is the instrument's open alarm for spectral drift.
    """

    instrument_id: str | None
    state: ChartState
    recent_scans: int
    recent_not_ok: int
    checks_at_fault: list[str]
    days: list[DriftDay]
    alarm: int | None = None


@dataclass(frozen=True)
class DiagnosticDrift:
    """`limits` has the score of each check above which a spectrum is suspect.

    `watched` says whether the model's runs of samples are watched for spectral drift too, and
    `note` why not.
    """

    task: str
    version: str
    limits: dict[str, float]
    instruments: list[InstrumentDrift]
    watched: bool
    note: str | None


def drift(
    connection: Connection, model: Model, instrument_id: str | None = None, days: int = DEFAULT_DAYS
) -> DiagnosticDrift:
    """Over the last `days` on which each instrument was used. Retired ones are left out."""
    task, version, checks = model.identity.task, version_of(model), model.manifest.checks
    names = [instrument_id]
    if instrument_id is None:
        retired = retired_instruments(connection, task)
        names = [
            name for name in latest_scan_ids(connection, task) if name_key(name) not in retired
        ]
    alarms = {
        alarm.series.instrument_key: alarm.id
        for alarm in open_alarms(connection, task)
        if alarm.chart == "spectra" and alarm.version == version
    }
    found = []
    for name in names:
        scans = _sampled(connection, task, version, name or "", days)
        scans.sort(key=lambda scan: (scan.measured_at, scan.id))
        dated = [(at_site(scan.measured_at).date(), scan.result) for scan in scans]
        if dated := [(day, result) for day, result in dated if result.diagnostics]:
            own = _instrument_drift(name or None, dated, checks)
            alarm = alarms.get(name_key(name or ""))
            found.append(replace(own, state="action", alarm=alarm) if alarm else own)
    limits = {check.name: check.suspect_above for check in checks}
    watched, note = model.manifest.drift is not None, None
    if any(isinstance(target, IdentityTarget) for target in model.manifest.targets):
        note = "An identity model is not watched for spectral drift."
    elif not watched:
        note = (
            f"{task} version {version} cannot be watched for spectral drift until it is retrained."
        )
    return DiagnosticDrift(task, model.identity.version, limits, found, watched, note)


def _sampled(
    connection: Connection, task: str, version: int, instrument_id: str, days: int
) -> list[Scan]:
    """The latest scans, and then the last few of each earlier day."""
    latest = partial(find_scans, connection, task, instrument_id=instrument_id, version=version)
    scans = batch = latest(limit=LATEST_SCANS)
    for _ in range(days - 1):
        if not batch:
            break
        batch = latest(received=(None, _midnight(batch[-1].received_at)), limit=SCANS_A_DAY)
        batch = [scan for scan in batch if scan.received_at >= _midnight(batch[0].received_at)]
        scans = scans + batch
    return scans


def _midnight(moment: datetime) -> datetime:
    return at_site(moment).replace(hour=0, minute=0, second=0, microsecond=0)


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
