from datetime import UTC, datetime
from functools import partial

import pytest

from app.errors import ConflictError, InvalidInputError
from app.history.archiving import archive
from app.history.filters import RecordFilter
from app.quality.corrections.decisions import add_adjustment
from app.quality.monitoring_settings import Monitoring, get_monitoring, set_monitoring
from app.quality.release.retention import spectra_in_use
from app.quality.versions.promotion import promote
from tests.quality.plant import ANN, hours, reads_high
from tests.support.calibrations import band, publish, scan


def name_check_sample(plant, based_on=None, **fields):
    monitoring = Monitoring(check_samples=[{"sample_id": "QC", **fields}])
    return set_monitoring(plant, ANN, "moisture", monitoring, based_on)


def read_daily(plant, days, like=scan, instrument_id="line-1", name="QC"):
    return [plant.scan(12, name, hour=24 * d, like=like, instrument_id=instrument_id) for d in days]


def chart(plant, version=None):
    (found,) = plant.check_charts(version)
    return found


def check_alarms(plant, state=None):
    return [alarm for alarm in plant.alarms(state) if alarm.chart == "check_sample"]


def dirty_window(moisture, seed):
    return scan(moisture, seed=seed) + 0.003 * band(1620, 20)


def test_a_check_sample_shows_drift_without_any_lab_value(plant):
    read_daily(plant, range(12))
    name_check_sample(plant)
    read_daily(plant, range(10), instrument_id="line-2")
    read_daily(plant, range(10, 12), reads_high, "Line-2 ", "qc")
    assert chart(plant).instruments == {"line-1": "in_control", "Line-2 ": "action"}
    (alarm,) = plant.alarms()
    assert (alarm.chart, alarm.measured_at) == ("check_sample", hours(240))


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ([(0, dirty_window), (24, dirty_window)], "has been ok"),
        ([(0, scan), (0.1, scan), (0.2, partial(reads_high, by=3))], "scans disagree"),
        ([(0, scan), (0.1, scan), (0.2, scan)], "1 of the 3"),
    ],
)
def test_without_a_baseline_the_chart_says_why_and_is_never_green(plant, first, cause):
    name_check_sample(plant)
    for hour, like in first:
        plant.scan(12, "QC", hour=hour, like=like, instrument_id="line-1")
    found = chart(plant)
    assert (found.state, cause in found.baselines[0].cause) == ("no_baseline", True)
    read_daily(plant, range(2, 6), partial(reads_high, by=3))
    assert {point.state for point in chart(plant).points} <= {"no_baseline", "action"}


def test_a_baseline_is_the_first_readings_whenever_they_arrive_and_follows_a_void(plant):
    name_check_sample(plant)
    read_daily(plant, range(4, 7), reads_high)
    assert chart(plant).state == "in_control"
    first = read_daily(plant, range(4))
    assert chart(plant).baselines[0].prediction_ids == [each.id for each in first[:3]]
    assert [alarm.measured_at for alarm in plant.alarms("open")] == [hours(96)]
    plant.void(first[0].id)
    assert chart(plant).baselines[0].prediction_ids == [each.id for each in first[1:]]


@pytest.mark.parametrize("biased_from", [0, 3, 5])
def test_a_baseline_follows_a_correction_and_then_its_refit(plant, store, biased_from):
    """The instrument always read high, or began to before or after the last check reading."""
    name_check_sample(plant)
    read_daily(plant, range(biased_from))
    read_daily(plant, range(biased_from, 5), reads_high)
    plant.checked_run(100, 12, like=reads_high, instrument_id="line-1")
    add_adjustment(plant, ANN, "moisture", "line-1")
    read_daily(plant, [6], reads_high)
    assert (chart(plant).state, check_alarms(plant, "open")) == ("in_control", [])
    assert chart(plant).points[-1].reference == pytest.approx(12, abs=0.15)

    promote(plant, ANN, "moisture", publish(store, "moisture", seed=2), corrections="refit")
    read_daily(plant, [7], reads_high)
    read_daily(plant, [8], partial(reads_high, by=1.2))
    assert [point.state for point in chart(plant).points] == ["in_control", "action"]


def test_a_promotion_does_not_make_a_drifted_reading_the_reference(plant, store):
    name_check_sample(plant)
    read_daily(plant, range(3))
    promote(plant, ANN, "moisture", publish(store, "moisture", seed=2))
    read_daily(plant, range(3, 7), reads_high)
    found = chart(plant)
    assert (found.state, found.baselines[0].source) == ("action", "promotion")
    assert [(alarm.version, alarm.measured_at) for alarm in plant.alarms()] == [(2, hours(72))]
    assert (chart(plant, version=1).state, len(chart(plant, version=1).points)) == ("in_control", 3)


def test_new_material_starts_a_baseline_and_never_silently_drops_a_certified_value(plant):
    name_check_sample(plant, values={"Moisture": 11.0})
    read_daily(plant, range(3))
    assert (chart(plant).state, chart(plant).certified) == ("action", 11)
    assert name_check_sample(plant).check_samples[0].values == {"moisture": 11}
    with pytest.raises(InvalidInputError, match="has certified values"):
        name_check_sample(plant, since=hours(72))
    with pytest.raises(ConflictError):
        name_check_sample(plant, based_on=1, values={"moisture": 12.0})
    name_check_sample(plant, based_on=2, values={"moisture": 12.0})
    assert [alarm.state for alarm in plant.alarms()] == ["retracted"]

    name_check_sample(plant, since=hours(72), values={})
    read_daily(plant, range(3, 6), reads_high)
    assert [point.state for point in chart(plant).points] == ["in_control"] * 3
    name_check_sample(plant)
    assert plant.read(get_monitoring, "moisture").check_samples[0].since == hours(72)


def test_a_steady_offset_is_one_alarm_however_long_the_chart_grows(plant):
    sep = plant.model("moisture").manifest.targets[0].validated_error
    like = {"line-1": scan(12, seed=1), "line-2": scan(12 + 1.5 * sep, seed=1)}
    (usual,) = plant.measure(plant.spectrum(like=lambda *_, **__: like["line-1"]))
    name_check_sample(plant, values={"moisture": usual.predictions["moisture"].value})
    for days in [range(405), *([day] for day in range(405, 409))]:
        plant.measure(
            *(
                plant.spectrum(
                    12, "QC", hour=24 * day, instrument_id=name, like=lambda *_, v=v, **__: v
                )
                for day in days
                for name, v in like.items()
            )
        )
        (alarm,) = plant.alarms()
        assert (alarm.instrument_id, alarm.onset) == ("line-2", hours(0))
    assert chart(plant).truncated


def test_archiving_changes_no_chart_baseline_or_alarm(plant, store, tmp_path):
    name_check_sample(plant)
    read_daily(plant, range(3))
    plant.checked_run(0, 6, instrument_id="line-1")
    unvalued = plant.scan(12, "late", hour=7, instrument_id="line-1")
    cut = datetime.now(UTC)
    read_daily(plant, range(3, 7), reads_high)
    before = chart(plant), plant.chart(), plant.alarms()
    old = RecordFilter(until=cut)
    assert archive(plant.database, ANN, old, tmp_path / "old.gz", int, spectra_in_use) == 10
    name_check_sample(plant)  # Which judges everything again.
    assert (chart(plant), plant.chart(), plant.alarms()) == before
    assert plant.lab_value(12.0, "late").anchor == unvalued.id

    promote(plant, ANN, "moisture", publish(store, "moisture", seed=2))
    read_daily(plant, [8], reads_high)
    assert chart(plant).state == "action"
