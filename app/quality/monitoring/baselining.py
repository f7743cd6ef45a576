"""Decides what a check sample should read on one instrument.

The first baseline is the mean of its first readings. Every later one is carried over, by running
the scans of the baseline before it through the new version or correction, so that drift up to
then is never taken for the new normal.
"""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import Connection

from app.errors import BrokenModelError, NotFoundError
from app.history.baselines import Baseline
from app.history.samples import REPLICATE_WINDOW
from app.history.scans import records_by_id
from app.history.settings import Setting, setting_version
from app.models.result import Result
from app.models.targets.value import NORMAL_95
from app.prediction.correction import CORRECTION, Correction
from app.prediction.replay import as_measured, predict_readable
from app.prediction.rules import named_settings, task_rules
from app.prediction.site import Site
from app.quality.monitoring.control_chart import ACTION_LIMIT
from app.quality.monitoring.readings import Reading, value_predictions
from app.quality.release.replicates import combine

BASELINE_READINGS = 3

Errors = Callable[[int], dict[str, float]]  # A version's standard error for each target.
Setup = tuple[int, int | None, int | None]  # The versions of the model, correction and formulas.


def setup_of(reading: Reading) -> Setup:
    result = reading.first.result
    return reading.first.version, result.correction, result.calculated


def form_baselines(
    site: Site,
    connection: Connection,
    readings: Sequence[Reading],
    errors: Errors,
    stored: Sequence[Baseline],
    changed: datetime,
) -> list[Baseline]:
    """One for each setup that made any of `readings`, which are all of one instrument's.

    A stored baseline stands unless its readings have changed, from the time `changed` on.
    """
    known = {each.setup: each for each in stored}
    kept = {each.setup: each for each in stored if each.formed_at < changed and not each.cause}
    formed: dict[Setup, Baseline] = {}
    for index, reading in enumerate(readings):
        if (setup := setup_of(reading)) in formed:
            continue
        own = [each for each in readings[index:] if setup_of(each) == setup]
        used = dict.fromkeys(setup_of(each) for each in reversed(readings[:index]))
        if setup in kept:
            formed[setup] = kept[setup]
        elif earlier := [formed[each] for each in used if formed[each].values]:
            carrier = _Carrier(site, connection, own, errors(setup[0]))
            new, old = carrier.carry(earlier, readings[:index]), known.get(setup)
            # Its scans cannot be run again once their model has left the store.
            formed[setup] = old if old and old.values and not new.values else new
        else:
            formed[setup] = _first_baseline(own, errors(setup[0]))
    return list(formed.values())


def _first_baseline(readings: Sequence[Reading], errors: dict[str, float]) -> Baseline:
    """From the first `ok` readings that agree with the very first to give values."""
    start = next((reading.values for reading in readings if reading.values), {})
    good = [reading for reading in readings if reading.result.status == "ok"]
    members = [each for each in good if _distance(each.values, start, errors) <= ACTION_LIMIT]
    members = members[:BASELINE_READINGS]
    cause = None
    if not good:
        reasons = " ".join(readings[-1].result.reasons[:2])
        cause = f"No reading of the check sample has been ok. {reasons}".strip()
    elif not members:
        cause = (
            "The ok readings contradict an earlier one that was suspect. "
            "Void the wrong scans, or start the baseline again."
        )
    elif len(members) < BASELINE_READINGS:
        cause = (
            f"It has {len(members)} of the {BASELINE_READINGS} ok readings that it needs. "
            "Scans within 30 minutes are one reading."
        )
    result = combine([each.result for each in members]) if members else None
    baseline = _baseline(readings[0], result, [scan.id for each in members for scan in each.scans])
    last = (readings if cause else members)[-1]
    return baseline.model_copy(update={"cause": cause, "formed_at": _end(last)})


class _Carrier:
    """Carries a baseline over to the setup that made `own`."""

    def __init__(
        self, site: Site, connection: Connection, own: Sequence[Reading], errors: dict[str, float]
    ) -> None:
        self._site, self._connection, self._errors = site, connection, errors
        self._first = next((reading for reading in own if reading.values), own[-1])
        self._task = self._first.first.task
        self._settings = named_settings(connection, self._task, self._first.first.result)

    def carry(self, earlier: Sequence[Baseline], before: Sequence[Reading]) -> Baseline:
        """`earlier` are the baselines of the readings `before`, the latest in use first."""
        first = self._first
        origin, correction = self._origin(first.result.correction)
        alike = [each for each in earlier if self._origin(each.correction)[0] == origin]
        previous = (alike or earlier)[0]
        baseline = self._replayed(previous.prediction_ids, self._settings)
        if correction and not alike and first.values:
            baseline = self._corrected(baseline, previous, before, correction)
        cause = None
        if not baseline.values:
            cause = (
                f"Version {first.first.version} cannot run the scans of the earlier baseline. "
                "Start the baseline again."
            )
        source = "correction" if previous.version == first.first.version else "promotion"
        return baseline.model_copy(update={"source": source, "cause": cause})

    def _corrected(
        self,
        replayed: Baseline,
        previous: Baseline,
        before: Sequence[Reading],
        correction: Correction,
    ) -> Baseline:
        """The baseline under a new correction, as the first reading under it bears out.

        The correction was derived for the instrument as it was at the baseline, or at its last
        reading; or else it undoes a drift since then, and restores the baseline's values.
        """
        first = self._first
        last = next(reading for reading in reversed(before) if reading.values)
        shifted = self._replayed([scan.id for scan in last.scans], self._settings)
        if previous.version == first.first.version:
            values = previous.values
        else:
            uncorrected = [each for each in self._settings if each.kind != CORRECTION]
            values = self._replayed(previous.prediction_ids, uncorrected).values
        anchors = [scan.id for scan in first.scans]
        restored = replayed.model_copy(update={"values": values, "prediction_ids": anchors})
        best = min(
            (each for each in (restored, replayed, shifted) if each.values),
            key=lambda each: _distance(first.values, each.values, self._errors),
            default=replayed,
        )
        # It excuses no drift in a target that it leaves alone.
        untouched = {
            name: value
            for name, value in replayed.values.items()
            if name in self._errors and not corrects(correction, name)
        }
        return best.model_copy(update={"values": best.values | untouched})

    def _replayed(self, record_ids: Sequence[str], settings: Sequence[Setting]) -> Baseline:
        records = records_by_id(self._connection, record_ids).values()
        try:
            model = self._site.model(self._task, self._first.first.version)
        except (NotFoundError, BrokenModelError):
            return _baseline(self._first, None, record_ids)
        spectra = as_measured(self._site, list(records))
        results = list(predict_readable(model, spectra, task_rules(settings))[0].values())
        return _baseline(self._first, combine(results) if results else None, record_ids)

    def _origin(self, version: int | None) -> tuple[int | None, Correction | None]:
        """The version of the correction that a person derived, which its refits share."""
        setting = version and setting_version(self._connection, CORRECTION, self._task, version)
        correction = Correction.model_validate(setting.body) if setting else None
        if correction is None or correction.changes_nothing:
            return None, None
        return correction.origin or version, correction


def corrects(correction: Correction, target: str) -> bool:
    return correction.transfer is not None or target in correction.adjustments


def _baseline(reading: Reading, result: Result | None, record_ids: Sequence[str]) -> Baseline:
    version, correction, calculated = setup_of(reading)
    predictions = value_predictions(result) if result else {}
    return Baseline(
        instrument_id=reading.first.instrument_id,
        version=version,
        correction=correction,
        calculated=calculated,
        values={name: each.value for name, each in predictions.items()},
        standard_errors={name: each.half_width / NORMAL_95 for name, each in predictions.items()},
        source="first_readings",
        prediction_ids=list(record_ids),
        formed_at=_end(reading),
    )


def _end(reading: Reading) -> datetime:
    return reading.first.measured_at + REPLICATE_WINDOW


def _distance(one: dict[str, float], other: dict[str, float], errors: dict[str, float]) -> float:
    """The largest difference between two readings, in standard errors."""
    shared = one.keys() & other.keys() & errors.keys()
    return max((abs(one[name] - other[name]) / errors[name] for name in shared), default=0.0)
