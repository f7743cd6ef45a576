import numpy as np
import pytest
from scipy import stats

from app.quality.calculated_values import CalculatedValue, set_calculated
from app.quality.corrections.decisions import add_adjustment, register
from app.quality.monitoring.diagnostic_drift import drift
from app.quality.monitoring.lab_performance import LeftOut
from app.quality.monitoring_settings import CheckSample, Monitoring, set_monitoring
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN, hours, reads_high, second_instrument
from tests.support.calibrations import KINDS, dataset, publish, scan


def test_stored_results_give_the_figures_that_scipy_does(plant):
    lab = np.linspace(9, 15, 12)
    predicted = [
        np.mean(
            [plant.scan(m, f"S-{row}").predictions["moisture"].value for _ in range(row % 3 + 1)]
        )
        for row, m in enumerate(lab + 0.1)
    ]
    plant.lab(*({"sample_id": f"S-{row}", "value": m} for row, m in enumerate(lab.tolist())))
    found = plant.performance().targets["moisture"]
    assert (found.n, found.bias_test.significant) == (12, True)
    assert (found.bias, found.sep, found.slope) == pytest.approx(
        (np.mean(predicted - lab), stats.tstd(predicted - lab), stats.linregress(predicted, lab)[0])
    )
    assert found.bias_test.p == pytest.approx(stats.ttest_rel(predicted, lab).pvalue)


def test_calibration_check_and_rejected_samples_are_left_out(small_plant):
    plant = small_plant
    set_monitoring(plant, ANN, "moisture", Monitoring(check_samples=[CheckSample(sample_id="QC")]))
    plant.measure(Spectrum(dataset("moisture").spectra[0], sample_id="renamed"))
    plant.measure(Spectrum(np.linspace(0, 9, 71), sample_id="empty cup"))
    known = dataset("moisture").target.values[5]
    plant.scan(known, "calibration-5")
    plant.lab_value(float(known), "calibration-5")
    names = ["calibration-6", "QC"]  # With another value, it is a new sample under an old name.
    for name in names:
        plant.scan(12, name)
    plant.lab(*({"sample_id": name, "value": 12.0} for name in ["renamed", "empty cup", *names]))
    found = plant.performance()
    assert found.left_out["moisture"] == LeftOut(calibration=2, check_sample=1, rejected=1)
    assert [point.sample_id for point in plant.chart().points] == ["calibration-6"]


def test_a_sample_on_two_instruments_is_either_counted_or_left_out(small_plant):
    plant, own = small_plant, dataset("moisture")
    moisture = float(own.target.values[0])
    for name, values in [("renamed", own.spectra[0]), ("S-1000", np.linspace(0, 9, 71))]:
        plant.measure(Spectrum(values, sample_id=name, lot="ring", instrument_id="line-1"))
        plant.scan(moisture, name, lot="ring", instrument_id="line-2")
        plant.lab_value(moisture, name)
    found = plant.performance()
    assert (found.targets["moisture"].n, found.left_out["moisture"]) == (1, LeftOut(calibration=1))


def test_figures_are_kept_apart_by_instrument_and_version(plant, store):
    publish(store, "moisture", seed=2)
    for row in range(4):
        plant.scan(10 + row, f"S-{row}", lot="ring", instrument_id="line-1")
        plant.scan(10 + row, f"S-{row}", lot="ring", instrument_id="line-2", like=reads_high)
    plant.scan(10, "S-0", lot="ring", instrument_id="line-1", version=2)
    plant.lab(*({"sample_id": f"S-{row}", "value": 10.0 + row} for row in range(4)))
    found = plant.performance()
    biases = {name: each["moisture"].bias for name, each in found.instruments.items()}
    assert biases == pytest.approx({"line-1": 0, "line-2": 0.6}, abs=0.1)
    assert found.targets["moisture"].n == 4
    assert plant.performance(version=2).targets["moisture"].n == 1
    assert plant.chart().instruments == {"line-1": "in_control", "line-2": "action"}
    assert plant.performance(limit=3).truncated


def test_classes_get_a_confusion_matrix(plant):
    spectra = [Spectrum(scan(kind=kind, seed=5), sample_id=f"sack {kind}") for kind in KINDS]
    plant.measure(*spectra, task="grain")
    labels = dict(zip(KINDS, ["Barley", "rye", "rye"], strict=True))
    plant.lab(*({"sample_id": f"sack {k}", "value": v} for k, v in labels.items()), task="grain")
    found = plant.performance("grain").targets["kind"]
    assert found.confusion["rye"] == {"barley": 0, "oats": 1, "rye": 1}
    assert (found.n, found.accuracy) == (3, 2 / 3)


def test_a_drift_raises_one_alarm_against_limits_that_it_cannot_move(plant):
    validated = plant.model("moisture").manifest.targets[0].metrics["rmse"]
    drifted, _ = plant.checked_run(100, 6, like=reads_high)
    plant.checked_run(0, 6)  # Entered later, but measured before.
    chart = plant.chart()
    assert [point.state == "action" for point in chart.points] == [False] * 6 + [True] * 6
    assert (chart.warning_limit, chart.action_limit) == (2 * validated, 3 * validated)
    assert [alarm.record_id for alarm in plant.alarms()] == [drifted[0].id]
    assert plant.chart(until=hours(100)).state != "action"

    set_monitoring(plant, ANN, "moisture", Monitoring(standard_errors={"Moisture": 0.5}))
    chart = plant.chart()
    assert (chart.action_limit, chart.points[-1].score) == (1.5, pytest.approx(1.2, abs=0.3))


def test_diagnostics_show_which_instrument_has_drifted(plant):
    for day in range(3):
        for like, name in [(scan, "line-1"), (second_instrument if day == 2 else scan, "line-2")]:
            spectra = [
                Spectrum(like(12, seed=[day, row]), instrument_id=name, measured_at=hours(24 * day))
                for row in range(12)
            ]
            plant.measure(*spectra)
    steady, drifted = plant.read(drift, plant.model("moisture")).instruments
    assert (steady.state, drifted.state) == ("in_control", "action")
    assert "residual" in drifted.checks_at_fault
    assert [day.diagnostics["residual"] > 1 for day in drifted.days] == [False, False, True]


def test_drift_lists_every_instrument(plant):
    for number in range(40):
        like = second_instrument if number == 39 else scan
        plant.measure(
            *(plant.spectrum(like=like, instrument_id=f"line-{number:02}") for _ in range(5))
        )
    found = plant.read(drift, plant.model("moisture")).instruments
    assert (len(found), found[-1].instrument_id, found[-1].state) == (40, "line-39", "action")


def test_figures_are_those_of_the_correction_in_force(plant):
    plant.checked_run(0, 12, like=reads_high, instrument_id="line-1")
    plant.checked_run(50, 4, instrument_id="line-2")
    add_adjustment(plant, ANN, "moisture", "line-1")
    register(plant, ANN, "moisture", "line-2")  # Which changes none of its results.
    plant.checked_run(100, 6, like=reads_high, instrument_id="Line-1")
    found = plant.performance()
    assert (found.targets["moisture"].n, found.left_out["moisture"]) == (10, LeftOut(correction=12))
    assert found.targets["moisture"].bias == pytest.approx(0, abs=0.06)
    every = plant.performance(corrections="all")
    assert (every.targets["moisture"].n, len(every.instruments)) == (22, 2)
    assert every.targets["moisture"].bias > 0.25


def test_charts_and_figures_can_be_of_one_product(plant):
    plant.checked_run(0, 3, product="Layer mash")
    plant.checked_run(10, 2, product="Broiler", like=reads_high)
    assert plant.performance(product="BROILER").targets["moisture"].n == 2
    chart = plant.chart(product="layer  mash")
    assert (len(chart.points), chart.state, plant.chart().state) == (3, "in_control", "action")


def test_a_calculated_value_takes_lab_values_and_has_its_charts(plant):
    dry = CalculatedValue(name="dry_matter", formula="100 - moisture", unit="%")
    set_calculated(plant, ANN, "moisture", dry)
    set_monitoring(plant, ANN, "moisture", Monitoring(check_samples=[CheckSample(sample_id="QC")]))
    for hour, moisture in enumerate((10, 12, 14)):
        plant.scan(moisture, f"S-{hour}", hour=hour)
        plant.scan(12, "QC", hour=hour)
        plant.lab_value(100.0 - moisture + (hour == 2), f"S-{hour}", target="Dry_Matter")
    assert plant.performance().targets["dry_matter"].bias == pytest.approx(-1 / 3, abs=0.1)
    assert [p.state == "action" for p in plant.chart("dry_matter").points] == [False, False, True]
    assert [alarm.target for alarm in plant.alarms()] == ["dry_matter"]
    chart = plant.check_charts()[1]
    assert (chart.state, chart.points[0].reference) == ("in_control", pytest.approx(88, abs=0.2))
