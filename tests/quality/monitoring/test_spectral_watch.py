import json

import numpy as np
import pytest
from msgspec.structs import replace

from app.prediction.replay import replay
from app.quality.corrections.decisions import add_adjustment
from app.quality.monitoring.chart_alarms import close_alarm
from app.quality.monitoring.diagnostic_drift import drift
from app.quality.references.settling import amend
from app.quality.upkeep import catch_up
from tests.quality.plant import ANN, new_lamp
from tests.support.calibrations import body, scan
from tests.support.server import Server, eventually


def run(plant, count, like=scan, line="line-1", *, replicates=1, **fields):
    """Samples of any moisture. Returns the first result of each, by its true moisture."""
    results = {}
    for moisture in np.random.default_rng(next(plant.seeds)).uniform(9, 15, count).tolist():
        name = f"S-{moisture:.6f}"
        scans = [
            plant.spectrum(moisture, name, like=like, instrument_id=line, **fields)
            for _ in range(replicates)
        ]
        results[moisture] = plant.measure(*scans)[0]
    catch_up(plant)
    return results


def drift_alarms(plant):
    return [alarm for alarm in plant.alarms() if alarm.rule == "spectral_drift"]


def is_doubted(result):
    return result.drift is not None


def send_to_lab(plant, alarm, results, offset=0.0):
    """Lab values that lie `offset` from the results of the samples that the alarm lists."""
    predicted = {each.id: each.predictions["moisture"].value for each in results.values()}
    ids = [each.record_id for each in alarm.drift.samples_for_lab]
    return plant.lab(*({"prediction_id": i, "value": predicted[i] + offset} for i in ids)).items


def test_a_stream_is_watched_by_its_windows(plant):
    def send(hour, like):
        """Thirty scans of one window, which are looked at as they arrive."""
        moisture, names = 9 + hour * 2.3 % 6, {"stream": "belt", "instrument_id": "probe"}
        for _ in range(3):
            plant.measure(
                *(plant.spectrum(moisture, hour=hour, like=like, **names) for _ in range(10))
            )
            catch_up(plant)

    for hour in range(10):
        send(hour, scan)
    assert plant.alarms() == []
    for hour in range(10, 22):
        send(hour, new_lamp)
    (alarm,) = drift_alarms(plant)
    assert alarm.instrument_id == "probe"
    close_alarm(plant, ANN, alarm.id)
    for hour in range(22, 34):
        send(hour, new_lamp)
    assert [each.state for each in plant.alarms()] == ["closed"]


def test_a_drift_widens_that_instruments_results_and_replay_stays_true(plant):
    steady = run(plant, 15)
    assert plant.alarms() == []
    drifted = run(plant, 15, new_lamp)
    (alarm,) = plant.alarms()
    assert (alarm.state, alarm.rule, alarm.instrument_id) == ("open", "spectral_drift", "line-1")
    assert alarm.drift.bands
    assert 0.15 < alarm.drift.offsets["moisture"] < 0.5
    assert {each.record_id for each in alarm.drift.samples_for_lab} <= {
        r.id for r in drifted.values()
    }
    assert plant.read(drift, plant.model("moisture")).instruments[0].alarm == alarm.id

    later = run(plant, 3, new_lamp)
    assert {each.status for each in later.values()} == {"suspect"}
    assert all(each.predictions["moisture"].covers(truth) for truth, each in later.items())
    assert not any(map(is_doubted, run(plant, 3, line="line-2").values()))
    close_alarm(plant, ANN, alarm.id)
    assert not any(map(is_doubted, run(plant, 35, new_lamp).values()))
    assert [each.state for each in plant.alarms()] == ["closed"]
    for results in (steady, drifted, later):
        assert replay(plant, next(iter(results.values())).id).same


def test_the_alarm_is_the_same_whether_scans_come_singly_or_together(small_plant):
    spectra = [
        small_plant.spectrum(9 + row * 5 % 7, f"S-{row}", like=new_lamp if row > 11 else scan)
        for row in range(30)
    ]
    small_plant.measure(*(replace(each, instrument_id="together") for each in spectra))
    for each in spectra:
        small_plant.measure(replace(each, instrument_id="singly"))
        catch_up(small_plant)
    together, singly = small_plant.alarms()
    assert (together.sample_id, together.drift.offsets) == (singly.sample_id, singly.drift.offsets)


@pytest.mark.parametrize("same", [{"count": 4, "replicates": 10}, {"count": 40, "lot": "one lot"}])
def test_replicates_count_once_and_a_long_lot_is_no_drift(small_plant, same):
    run(small_plant, like=new_lamp, **same)
    assert small_plant.alarms() == []


def test_agreeing_lab_values_make_the_drift_the_new_normal_until_one_is_amended(plant):
    results = run(plant, 12, new_lamp)
    (alarm,) = plant.alarms()
    values = send_to_lab(plant, alarm, results, offset=0.01)
    assert [(each.state, each.closed_with) for each in plant.alarms()] == [("closed", "lab_values")]
    assert not any(map(is_doubted, run(plant, 35, new_lamp).values()))
    assert len(plant.alarms()) == 1

    amend(plant, ANN, values[0].id, values[0].value + 1)
    assert [each.state for each in drift_alarms(plant)] == ["open"]
    assert all(map(is_doubted, run(plant, 1, new_lamp).values()))


def test_lab_values_that_disagree_leave_it_open_for_a_correction_to_close(plant):
    results = run(plant, 12, new_lamp)
    plant.lab(*({"prediction_id": each.id, "value": truth} for truth, each in results.items()))
    assert [each.state for each in drift_alarms(plant)] == ["open"]
    add_adjustment(plant, ANN, "moisture", "line-1")
    later = run(plant, 35, new_lamp)
    assert not any(map(is_doubted, later.values()))
    assert {(each.state, each.closed_with) for each in drift_alarms(plant)} == {
        ("closed", "correction")
    }
    run(plant, 30)  # The old lamp is back, and the bias is now wrong.
    assert drift_alarms(plant)[-1].state == "open"


def test_voiding_the_scans_retracts_the_alarm(plant):
    results = run(plant, 10, new_lamp)
    assert [each.state for each in plant.alarms()] == ["open"]
    for each in results.values():
        plant.void(each.id)
    assert [each.state for each in plant.alarms()] == ["retracted"]
    assert not any(map(is_doubted, run(plant, 2).values()))


def test_a_model_of_the_released_format_says_that_it_cannot_be_watched(small_plant, store):
    path = store / "moisture" / "1" / "manifest.json"
    manifest = json.loads(path.read_text())
    del manifest["drift"]
    path.write_text(json.dumps(manifest))
    run(small_plant, 12, new_lamp)
    found = small_plant.read(drift, small_plant.model("moisture"))
    assert (found.watched, "until it is retrained" in found.note) == (False, True)
    assert small_plant.alarms() == []


def test_with_nobody_asking_every_worker_follows_one_alarm(store, database_url, tmp_path):
    with Server(tmp_path, store, database_url, workers=2) as server:

        def measure(row):
            sent = body(values=new_lamp(9 + row * 5 % 7, row).tolist(), instrument_id="line-1")
            reply = server.predict("moisture", sent, headers={"Connection": "close"})
            return reply.json()["results"][0]

        for row in range(12):
            measure(row)
        rows = iter(range(12, 10**6))
        eventually(lambda: measure(next(rows)).get("drift"))
        assert {measure(next(rows))["status"] for _ in range(10)} == {"suspect"}
        (alarm,) = server.client.get("/api/v1/alarms").json()["items"]
        assert (alarm["state"], alarm["rule"]) == ("open", "spectral_drift")
