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
from app.history.units import unit_conversions
from app.models.manifest import reference_digest
from app.models.model import Model
from app.models.result import Result
from app.models.targets import ValuePrediction
from app.models.targets.value import NORMAL_95
from app.prediction.correction import Correction
from app.prediction.site import Site
from app.quality.monitoring.readings import split_by_origin
from app.quality.release.replicates import combine, combine_scans
from app.spectra.spectrum import Spectrum, scan_digest
from app.text.names import name_key

NO_ONE_MATERIAL = "(not identified)"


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
        """Whether the scan's name, or the lab's, went into the calibration with this value."""
        names = filter(None, {name, value.sample_id})
        return any(
            reference_digest(n, value.target, value.value) in self._references for n in names
        )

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
        instrument_key=name_key(first.instrument_id or ""),
        sample_key=name_key(first.sample_id or ""),
        product_key=name_key(first.product or ""),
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
    label = NO_ONE_MATERIAL if prediction.estimate is None else prediction.estimate
    if isinstance(label, str) and isinstance(value.value, str):
        covered = prediction.covers(value.value)
        return check._replace(lab_label=value.value, predicted_label=label, plausible=covered)
    return None


class Checker:
    """For one pass over many lab values, in which each model and correction is read once."""

    def __init__(self, site: Site, connection: Connection) -> None:
        self._site = site
        self._connection = connection
        self._model = cache(self._load_model)
        self._correction = cache(self._load_correction)
        self._units = cache(lambda task: unit_conversions(connection, task))

    def __call__(
        self, value: LabValue, scans: Sequence[Scan], records: Mapping[str, Record]
    ) -> list[LabCheck]:
        """One check for each version, instrument and correction that measured the sample."""
        checks = [
            check for run in split_by_origin(scans) if (check := self._check(value, run, records))
        ]
        learnt = {check.version for check in checks if check.in_calibration}
        return [check._replace(in_calibration=check.version in learnt) for check in checks]

    def _check(
        self, value: LabValue, run: Sequence[Scan], records: Mapping[str, Record]
    ) -> LabCheck | None:
        first, result = run[0], combine_scans(self._connection, run)
        errors, calibration = self._model(value.task, first.version)
        error = errors.get(value.target)
        prediction = (result.predictions or {}).get(value.target)
        if isinstance(prediction, ValuePrediction):
            units = self._units(value.task)
            value = value.changed(value=units.lab_value(value.target, value.value, prediction.unit))
            if error and (correction := self._correction(value.task, result.correction)):
                error = correction.standard_error(value.target, error)
            # A calculated value has no cross-validation of its own.
            error = error or prediction.half_width / NORMAL_95
        spectra = (records[scan.id].spectrum for scan in run if scan.id in records)
        known = calibration is not None and (
            calibration.has_value(value, first.sample_id)
            or any(calibration.has_scan(each) for each in spectra if each is not None)
        )
        return lab_check(value, first, [result], in_calibration=known, standard_error=error)

    def _load_model(
        self, task: str, version: int
    ) -> tuple[dict[str, float | None], CalibrationSamples | None]:
        try:
            model = self._site.model(task, version)
        except OvertoneError:
            return {}, None  # A version that has left the store must not hold up lab values.
        errors = {target.name: target.validated_error for target in model.manifest.targets}
        return errors, CalibrationSamples(model)

    def _load_correction(self, task: str, version: int | None) -> Correction | None:
        setting = version and setting_version(self._connection, "correction", task, version)
        return Correction.model_validate(setting.body) if setting else None
