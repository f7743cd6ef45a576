import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.errors import ConflictError
from app.history.alarms import holding_alarms
from app.history.scans import scans_by_id
from app.history.schema import open_database
from app.quality.corrections.decisions import add_adjustment
from app.quality.monitoring.attention import attention
from app.quality.monitoring.chart_alarms import close_alarm
from app.quality.monitoring.control_chart import broken_rules
from app.quality.references.settling import amend, withdraw
from tests.quality.plant import ANN, Plant, hours, reads_high


def references(plant, scores, instrument_id="line-1", first=0):
    """Scan a sample an hour, and return lab values that its results miss by so many SEPs."""
    sep = plant.model("moisture").manifest.targets[0].validated_error
    results = plant.measure(
        *(
            plant.spectrum(9 + hour % 7, f"S-{hour}", hour=hour, instrument_id=instrument_id)
            for hour in range(first, first + len(scores))
        )
    )
    return [
        {"prediction_id": each.id, "value": each.predictions["moisture"].value - score * sep}
        for each, score in zip(results, scores, strict=True)
    ]


def held(plant, results):
    alarms = plant.read(holding_alarms, "moisture")
    scans = {scan.id: scan for scan in plant.read(scans_by_id, [each.id for each in results])}
    return [any(alarm.holds(scans[each.id]) for alarm in alarms) for each in results]


@pytest.mark.parametrize(
    "files", [[slice(400)], [slice(at, at + 65) for at in range(390, -1, -65)]]
)
def test_a_stretch_deep_in_a_large_file_raises_one_alarm_however_it_is_split(plant, files):
    sent = references(plant, [8 if 50 <= row < 80 else (-1) ** row * 0.5 for row in range(400)])
    for part in files:
        plant.lab(*sent[part])
    (alarm,) = plant.alarms()
    assert (alarm.state, alarm.sample_id, alarm.onset) == ("open", "S-50", hours(50))
    assert "under version 1" in alarm.message


@settings(max_examples=8, suppress_health_check=list(HealthCheck), derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([-2.5, -0.5, 0.5, 0.5, 0.5, 0.5, 2.5, 4]), min_size=12, max_size=40),
    st.randoms(),
)
def test_open_alarms_are_the_charts_stretches_in_any_order(
    trained_store, tmp_path_factory, scores, random
):
    with open_database(f"sqlite:///{tmp_path_factory.mktemp('order')}/history.db") as database:
        plant = Plant(trained_store, database)
        sent = references(plant, scores)
        wrong, gone = random.sample(range(len(sent)), 2)
        true_value, sent[wrong]["value"] = sent[wrong]["value"], 17.0
        ids = {}
        for part in np.array_split(random.sample(sent, len(sent)), 6):
            ids |= {value.prediction_id: value.id for value in plant.lab(*part).items}
        amend(plant, ANN, ids[sent[wrong]["prediction_id"]], true_value)
        withdraw(plant, ANN, ids[sent[gone]["prediction_id"]])
        found = sorted(alarm.measured_at for alarm in plant.alarms("open"))
    rows = [row for row in range(len(scores)) if row != gone]
    acting = [bool(rules) for rules in broken_rules([scores[row] for row in rows])]
    assert found == [
        hours(row)
        for row, now, last in zip(rows, acting, [False, *acting], strict=False)
        if now and not last
    ]


def test_an_alarm_holds_its_instruments_results_from_the_start_of_the_run(plant):
    plant.lab(*references(plant, [-0.5, *[0.5] * 9]))
    (alarm,) = plant.alarms("open")
    assert (alarm.rule, alarm.onset, alarm.measured_at) == ("nine_on_one_side", hours(1), hours(9))
    results = [
        plant.scan(hour=hour, instrument_id=name)
        for hour, name in [(0.5, "line-1"), (1.5, " LINE-1"), (99, "line-1"), (99, "line-2")]
    ]
    assert held(plant, results) == [False, True, True, False]


def test_a_person_closes_an_alarm_and_only_new_evidence_raises_another(plant):
    first = plant.lab(*references(plant, [5, 5, 5])).items[0]
    (alarm,) = plant.alarms()
    closed = close_alarm(plant, ANN, alarm.id)
    assert (closed.state, closed.closed_by, closed.closed_with) == ("closed", "ann", "decision")
    assert (plant.audit("alarm.close")[0].reason, plant.read(holding_alarms, "moisture")) == (
        "a test",
        [],
    )
    with pytest.raises(ConflictError, match="not open"):
        close_alarm(plant, ANN, alarm.id)

    withdraw(plant, ANN, first.id)
    plant.lab(*references(plant, [2.5], first=3))
    assert [each.state for each in plant.alarms()] == ["closed"]
    plant.lab(*references(plant, [5], first=4))
    assert [(each.state, each.onset) for each in plant.alarms()[1:]] == [("open", hours(3))]


@pytest.mark.parametrize("undo", ["amend", "withdraw", "void"])
def test_an_alarm_is_retracted_with_what_it_rested_on(plant, undo):
    result = plant.scan(12, "S-1")
    value = plant.lab_value(14.0, "S-1")
    assert held(plant, [result]) == [True]
    if undo == "amend":
        amend(plant, ANN, value.id, 12.0)
    else:
        withdraw(plant, ANN, value.id) if undo == "withdraw" else plant.void(result.id)
    assert [alarm.state for alarm in plant.alarms()] == ["retracted"]
    assert (plant.read(holding_alarms, "moisture"), len(plant.audit("alarm.retract"))) == ([], 1)


def test_a_correction_closes_the_alarm_but_mends_only_later_results(plant):
    drifted = {"like": reads_high, "instrument_id": "line-1"}
    late = plant.scan(12, "late", hour=0, **drifted)
    plant.checked_run(5, 3, instrument_id="line-1")
    before, _ = plant.checked_run(10, 12, **drifted)
    plant.checked_run(10, 2, like=reads_high, instrument_id="line-2")
    add_adjustment(plant, ANN, "moisture", "line-1")
    after = plant.scan(12, hour=30, **drifted)
    assert held(plant, [late, before[0], after]) == [False, True, False]

    plant.lab_value(12.0, "late")  # Its alarm is about the instrument as it was.
    ends = [(each.instrument_id, each.state, each.closed_by_correction) for each in plant.alarms()]
    assert ends == [("line-1", "closed", 1), ("line-2", "open", None), ("line-1", "closed", 1)]
    assert held(plant, [late, after]) == [True, False]


def test_a_shift_lead_sees_what_needs_a_person(plant, monkeypatch):
    start = time.time_ns() - 5 * 3600 * 10**9
    with monkeypatch.context() as patch:
        for step in range(12):
            for name, minutes in [("hourly", 1 if step < 11 else 15), ("busy", 1)]:
                patch.setattr(time, "time_ns", lambda at=step * minutes: start + at * 60 * 10**9)
                plant.scan(instrument_id=name)
    plant.scan(12, "S-1", instrument_id="now")
    plant.lab(*({"sample_id": n, "value": v} for n, v in [("S-1", 14), ("S-2", 12), ("S-3", 120)]))
    found = plant.read(attention)
    assert [alarm.instrument_id for alarm in found.alarms] == ["now"]
    assert [(each.unmatched, each.ambiguous, each.held) for each in found.lab_values] == [(1, 0, 1)]
    (silent,) = found.silent_instruments
    assert silent.instrument_id == "busy"
    assert datetime.now(UTC) - silent.last_received_at > timedelta(hours=4)
