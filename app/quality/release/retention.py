"""Which spectra stay in the database when their records are archived."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import get_args

from sqlalchemy import Connection

from app.history.filters import Clock, RecordFilter, matching_ids
from app.history.lab_values import lab_values_of, waiting_values
from app.history.scans import Scan, scans_by_id
from app.quality.monitoring_settings import get_monitoring
from app.text.names import name_key

# As many as a comparison of versions replays by default, and more than any check of drift.
LATEST_KEPT = 300


def spectra_in_use(connection: Connection, record_ids: Collection[str]) -> set[str]:
    """Those that a refit, a baseline or a comparison may still need.

    They are of samples with a lab value, matched or waiting, of check samples, and each
    instrument's latest.
    """
    by_task: dict[str, list[Scan]] = defaultdict(list)
    for scan in scans_by_id(connection, record_ids):
        by_task[scan.task].append(scan)
    kept = set(lab_values_of(connection, record_ids))
    for task, scans in by_task.items():
        needed = _awaited(connection, task, scans).union(
            get_monitoring(connection, task).check_keys
        )
        kept.update(s.id for s in scans if needed & {s.id, name_key(s.sample_id or "")})
        for instrument in {name_key(scan.instrument_id or "") for scan in scans}:
            own = RecordFilter(task, instrument, voided=False)
            for clock in get_args(Clock):
                kept.update(
                    matching_ids(connection, own, by=clock, limit=LATEST_KEPT, archived=None)
                )
    return kept


def _awaited(connection: Connection, task: str, scans: Sequence[Scan]) -> set[str]:
    """The record ids and name keys that unmatched lab values have in common with the scans."""
    names = {scan.sample_id for scan in scans if scan.sample_id}
    values = waiting_values(
        connection, task, sample_ids=names, record_ids={scan.id for scan in scans}
    )
    return {value.prediction_id or name_key(value.sample_id or "") for value in values} - {""}
