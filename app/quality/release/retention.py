"""Which spectra stay in the database when their records are archived."""

from collections.abc import Collection
from functools import cache

from sqlalchemy import Connection

from app.history.lab_values import lab_values_of, waiting_values
from app.history.scans import Scan, find_scans, scans_by_id
from app.quality.monitoring_settings import get_monitoring
from app.text.names import name_key

# As many as a comparison of versions replays by default, and more than any check of drift.
LATEST_KEPT = 300


def spectra_in_use(connection: Connection, record_ids: Collection[str]) -> set[str]:
    """Those that a refit, a baseline or a comparison may still need.

    They are of samples with a lab value, matched or waiting, of check samples, and each
    instrument's latest.
    """
    scans = scans_by_id(connection, record_ids)
    monitoring = cache(lambda task: get_monitoring(connection, task))

    @cache
    def latest(task: str, instrument: str) -> set[str]:
        return {
            scan.id
            for by in ("received", "measured")
            for scan in find_scans(
                connection, task, instrument_id=instrument, by=by, limit=LATEST_KEPT
            )
        }

    @cache
    def awaited(task: str) -> set[str]:
        own = [scan for scan in scans if scan.task == task]
        names = {scan.sample_id for scan in own if scan.sample_id}
        return {
            value.prediction_id or name_key(value.sample_id or "")
            for lot in {scan.lot for scan in own}
            for value in waiting_values(
                connection, task, lot=lot, sample_ids=names, record_ids=record_ids
            )
        } - {""}

    def in_use(scan: Scan) -> bool:
        return (
            monitoring(scan.task).is_check_sample(scan.sample_id)
            or scan.id in latest(scan.task, name_key(scan.instrument_id or ""))
            or not awaited(scan.task).isdisjoint((scan.id, name_key(scan.sample_id or "")))
        )

    return {*lab_values_of(connection, record_ids), *(scan.id for scan in scans if in_use(scan))}
