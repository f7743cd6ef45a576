"""Each instrument's drift, from a bounded sample of its scans on each day."""

from dataclasses import dataclass
from datetime import UTC, datetime, time

from sqlalchemy import Connection

from app.history.ids import id_boundary
from app.history.scans import Scan, find_scans, recorded_instruments
from app.models.model import Model
from app.prediction.site import version_of
from app.quality.monitoring.diagnostic_drift import InstrumentDrift, instrument_drift

DEFAULT_DAYS = 30
MOST_INSTRUMENTS = 30
LATEST_SCANS = 100
SCANS_A_DAY = 12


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
            found.append(instrument_drift(name, dated, checks))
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
