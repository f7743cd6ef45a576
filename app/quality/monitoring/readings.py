"""A reading: one sample's replicate scans by one version, instrument and correction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.history.samples import group_samples
from app.history.scans import Scan
from app.models.result import Result
from app.models.targets import ValuePrediction
from app.quality.release.replicates import combine
from app.text.names import name_key


@dataclass(frozen=True)
class Reading:
    scans: list[Scan]
    result: Result

    @property
    def first(self) -> Scan:
        return self.scans[0]

    @property
    def values(self) -> dict[str, float]:
        return {name: each.value for name, each in value_predictions(self.result).items()}


def readings_of(scans: Iterable[Scan]) -> list[Reading]:
    """Oldest first."""
    readings = [
        Reading(run, combine([scan.result for scan in run]))
        for sample in group_samples(scans)
        for run in split_by_origin(sample.scans)
    ]
    return sorted(readings, key=lambda reading: (reading.first.measured_at, reading.first.id))


def split_by_origin(scans: Sequence[Scan]) -> list[list[Scan]]:
    """A sample's scans, split by what made their results: version, instrument and correction."""
    if len(scans) == 1:
        return [list(scans)]
    runs: dict[tuple[object, ...], list[Scan]] = {}
    for scan in scans:
        origin = (scan.version, name_key(scan.instrument_id or ""), scan.result.correction)
        runs.setdefault(origin, []).append(scan)
    return list(runs.values())


def value_predictions(result: Result) -> dict[str, ValuePrediction]:
    predictions = result.predictions or {}
    return {name: each for name, each in predictions.items() if isinstance(each, ValuePrediction)}
