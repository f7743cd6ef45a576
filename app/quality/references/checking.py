"""Sets a lab value beside the results of its sample's scans."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from sqlalchemy import Connection

from app.errors import OvertoneError
from app.history.lab_checks import LabCheck
from app.history.lab_values import LabValue
from app.history.records import Record
from app.history.scans import Scan
from app.history.settings import setting_version
from app.models.manifest import reference_digest
from app.models.model import Model
from app.models.result import Result
from app.models.targets import ValuePrediction
from app.prediction.correction import Correction
from app.prediction.site import Site
from app.quality.release.replicates import REUSED_NAME, combine
from app.spectra.spectrum import Spectrum, scan_digest


class CalibrationSamples:
    """Knows a model's own samples, by their very scans, or by their names and lab values together.

    A name alone would not do: where names come round again, no sample would ever count.
    """

    def __init__(self, model: Model) -> None:
        self._aligner = model.aligner
        data = model.manifest.data
        self._digests = set(data.scan_digests)
        self._references = set(data.reference_digests)

    def has_value(self, value: LabValue, name: str | None) -> bool:
        if not name or REUSED_NAME.fullmatch(name):
            return False
        return reference_digest(name, value.target, value.value) in self._references

    def has_scan(self, spectrum: Spectrum) -> bool:
        with suppress(OvertoneError):
            return scan_digest(self._aligner.values(spectrum)) in self._digests
        return False


def lab_check(
    value: LabValue,
    first: Scan,
    results: Sequence[Result],
    *,
    in_calibration: bool = False,
    standard_error: float | None = None,
) -> LabCheck | None:
    """`results` are one instrument's replicates. None if they do not predict the value's target."""
    result = combine(results)
    prediction = (result.predictions or {}).get(value.target)
    check = LabCheck(
        *(value.id, first.id, value.task, first.version, value.target, first.instrument_id or ""),
        *(first.measured_at, first.sample_id, results[0].correction, result.status, in_calibration),
    )
    if prediction is None:
        return check if result.status == "rejected" else None
    if isinstance(prediction, ValuePrediction) and not isinstance(value.value, str):
        return check._replace(
            lab_number=value.value,
            predicted_number=prediction.value,
            half_width=prediction.half_width,
            standard_error=standard_error,
        )
    if isinstance(label := prediction.estimate, str) and isinstance(value.value, str):
        covered = prediction.covers(value.value)
        return check._replace(lab_label=value.value, predicted_label=label, plausible=covered)
    return None


def runs_of(scans: Sequence[Scan]) -> list[list[Scan]]:
    """A sample's scans, split by what made their results: version, instrument and correction."""
    runs: dict[tuple[object, ...], list[Scan]] = {}
    for scan in scans:
        runs.setdefault((scan.version, scan.instrument_id, scan.result.correction), []).append(scan)
    return list(runs.values())


class Checker:
    """For one pass over many lab values, in which each model and correction is read once."""

    def __init__(self, site: Site, connection: Connection) -> None:
        self._site = site
        self._connection = connection
        self._model = cache(self._load_model)
        self._correction = cache(self._load_correction)

    def __call__(
        self, value: LabValue, scans: Sequence[Scan], records: Mapping[str, Record]
    ) -> list[LabCheck]:
        checks = (self._check(value, run, records) for run in runs_of(scans))
        return [check for check in checks if check]

    def _check(
        self, value: LabValue, run: Sequence[Scan], records: Mapping[str, Record]
    ) -> LabCheck | None:
        results = [scan.result for scan in run]
        if (loaded := self._model(value.task, run[0].version)) is None:
            return lab_check(value, run[0], results)
        errors, calibration = loaded
        error = errors.get(value.target)
        if error and (correction := self._correction(value.task, results[0].correction)):
            error = correction.standard_error(value.target, error)
        spectra = (records[scan.id].spectrum for scan in run if scan.id in records)
        known = calibration.has_value(value, run[0].sample_id) or any(
            calibration.has_scan(spectrum) for spectrum in spectra if spectrum is not None
        )
        return lab_check(value, run[0], results, in_calibration=known, standard_error=error)

    def _load_model(
        self, task: str, version: int
    ) -> tuple[dict[str, float | None], CalibrationSamples] | None:
        try:
            model = self._site.model(task, version)
        except OvertoneError:
            return None  # A version that has left the store must not hold up the lab's values.
        errors = {target.name: target.validated_error for target in model.manifest.targets}
        return errors, CalibrationSamples(model)

    def _load_correction(self, task: str, version: int | None) -> Correction | None:
        setting = version and setting_version(self._connection, "correction", task, version)
        return Correction.model_validate(setting.body) if setting else None
