"""Finds the samples that a lab value could belong to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations

from sqlalchemy import Connection

from app.history.ids import id_boundary
from app.history.lab_values import SentValue, values_sent_for
from app.history.scans import LAST_ID, Scan, find_scans, scans_by_id, scans_named
from app.quality.references.checking import runs_of
from app.quality.release.replicates import (
    REPLICATE_WINDOW,
    REUSED_NAME,
    disputed_targets,
    group_replicates,
)

MOST_SCANS = 200
# How far from a scan the lab's `measured_at` may be. Shifts that reuse a name are further apart.
TIME_SLACK = timedelta(hours=2)
# Keeps the search for a much-used name off the rest of its history.
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Candidates:
    """Samples, each its scans, oldest first. `newest` is the id of the name's latest scan."""

    samples: list[list[Scan]]
    newest: str = ""
    incomplete: bool = False


class Finder:
    """For one pass over many lab values, several of which may name the same sample."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._named: dict[tuple[str, str], list[Scan]] = {}
        self._told_apart: dict[tuple[str, ...], bool] = {}

    def candidates(self, claim: SentValue) -> Candidates:
        if claim.prediction_id:
            return self.around(claim.task, claim.prediction_id)
        every = self._scans_named(claim.task, claim.sample_id or "")
        names = {scan.sample_id for scan in every}
        names = {claim.sample_id} if claim.sample_id in names else names
        scans = [scan for scan in every if scan.sample_id in names]
        when = claim.measured_at
        measured = (when - TIME_SLACK, when + TIME_SLACK) if when else None
        if len(scans) >= MOST_SCANS and (claim.lot or measured):
            scans = find_scans(
                self._connection,
                claim.task,
                sample_id=scans[0].sample_id,
                lot=claim.lot,
                measured=measured,
                ids=(id_boundary(when - DAY) if when else "", LAST_ID),
                limit=MOST_SCANS,
            )
        incomplete = len(scans) >= MOST_SCANS
        if measured:
            scans = [scan for scan in scans if measured[0] <= scan.measured_at <= measured[1]]
        if claim.lot:
            # Many instruments send no lot, though the lab's file has one.
            lot = claim.lot.casefold()
            in_lot = [scan for scan in scans if (scan.lot or "").casefold() == lot]
            scans = in_lot or [scan for scan in scans if not scan.lot]
        samples = [part for sample in group_replicates(scans) for part in self._split(sample)]
        return Candidates(samples, _newest(every), incomplete)

    def around(self, task: str, record_id: str) -> Candidates:
        """The one sample that this record is a scan of."""
        found = scans_by_id(self._connection, [record_id])
        if not found or not (anchor := found[0]).sample_id:
            return Candidates([found] if found else [])
        every = scans = self._scans_named(task, anchor.sample_id)
        if len(every) >= MOST_SCANS:
            reach = (anchor.measured_at - REPLICATE_WINDOW, anchor.measured_at + REPLICATE_WINDOW)
            ids = (id_boundary(anchor.received_at - DAY), id_boundary(anchor.received_at + DAY))
            scans = find_scans(
                self._connection,
                task,
                sample_id=anchor.sample_id,
                measured=reach,
                ids=ids,
                limit=MOST_SCANS,
            )
        sample = next((each for each in group_replicates(scans) if anchor in each), found)
        return Candidates([each for each in self._split(sample) if anchor in each], _newest(every))

    def _split(self, scans: list[Scan]) -> list[list[Scan]]:
        """Scans of one name that no single value could explain are taken for different samples."""
        if len(scans) > 1 and (_disagree(scans) or self._lab_tells_apart(scans)):
            return [[scan] for scan in scans]
        return [scans]

    def _lab_tells_apart(self, scans: Sequence[Scan]) -> bool:
        """Two scans named "QC" are two samples, if the lab gave each record a value of its own."""
        if not REUSED_NAME.fullmatch(scans[0].sample_id or ""):
            return False
        ids = tuple(scan.id for scan in scans)
        if ids not in self._told_apart:
            self._told_apart[ids] = any(
                one.target == other.target
                and one.value != other.value
                and one.prediction_id != other.prediction_id
                for one, other in combinations(values_sent_for(self._connection, ids), 2)
            )
        return self._told_apart[ids]

    def _scans_named(self, task: str, name: str) -> list[Scan]:
        if (task, name) not in self._named:
            scans = scans_named(self._connection, task, name, limit=MOST_SCANS)
            self._named[task, name] = sorted(scans, key=lambda scan: scan.id)
        return self._named[task, name]


def _newest(scans: Sequence[Scan]) -> str:
    return max((scan.id for scan in scans), default="")


def _disagree(scans: Sequence[Scan]) -> bool:
    return any(disputed_targets([scan.result for scan in run]) for run in runs_of(scans))
