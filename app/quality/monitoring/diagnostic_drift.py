"""An instrument's drift, seen in its spectra's diagnostics without any lab value."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median

from app.models.manifest import Check
from app.models.result import Result
from app.quality.monitoring.run_rules import ChartState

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


def instrument_drift(
    instrument_id: str | None, scans: Sequence[tuple[date, Result]], checks: Sequence[Check]
) -> InstrumentDrift:
    """`scans` are oldest first. The latest are held against the limits, and against the first."""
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
