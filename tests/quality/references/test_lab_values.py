from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.history.lab_values import get_lab_value, lab_values_of, list_lab_values
from app.quality.references import candidate_samples as candidates
from app.quality.references.matching import catch_up, match_due
from app.quality.references.settling import amend, describe_lab_value, settle, withdraw
from tests.quality.plant import ANN, hours


def counted(plant):
    return plant.performance().targets["moisture"]


def test_replicates_share_one_lab_value_and_count_once(plant):
    scans = [plant.scan(12, "S-17") for _ in range(3)]
    value = plant.lab_value(11.9, "s-17", target="MOISTURE")
    assert (value.state, value.target) == ("matched", "moisture")
    assert set(plant.read(lab_values_of, [each.id for each in scans])) == {s.id for s in scans}
    mean = sum(each.predictions["moisture"].value for each in scans) / 3
    assert (counted(plant).n, counted(plant).bias) == (1, pytest.approx(mean - 11.9))

    assert plant.lab_value(11.9, prediction_id=scans[2].id).state == "repeat"
    assert counted(plant).n == 1


def test_a_value_waits_for_its_sample_and_gathers_later_replicates(plant):
    value = plant.lab_value(12.0, "s-18")
    assert plant.performance().waiting == {"unmatched": 1, "ambiguous": 0}
    plant.scan(12, "other")
    match_due(plant)
    assert plant.read(get_lab_value, value.id).state == "unmatched"

    ids = []
    for _ in range(2):
        ids.append(plant.scan(12, "S-18").id)
        match_due(plant)
        assert plant.read(describe_lab_value, value.id).prediction_ids == ids
    edits = plant.read(get_lab_value, value.id).edits
    match_due(plant)
    assert plant.read(get_lab_value, value.id).edits == edits
    assert counted(plant).n == 1


def test_a_reused_name_is_held_until_a_person_settles_it(plant):
    monday, tuesday = plant.scan(12, "1", hour=0), plant.scan(12, "1", hour=24)
    value = plant.lab_value(12.1, "1")
    assert (value.state, counted(plant).n) == ("ambiguous", 0)
    offered = plant.read(describe_lab_value, value.id).candidates
    assert [each.prediction_ids for each in offered] == [[tuesday.id], [monday.id]]

    assert settle(plant, ANN, value.id, [monday.id]).reference.state == "matched"
    assert [point.record_id for point in plant.chart().points] == [monday.id]
    other = plant.lab_value(12.3, "1")
    with pytest.raises(ConflictError, match=f"already has lab value {value.id}"):
        settle(plant, ANN, other.id, [monday.id])
    (change,) = plant.audit("lab_value.settle")
    assert (change.before["state"], change.after["prediction_ids"]) == ("ambiguous", [monday.id])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"lot": "A"}, {"lot": "B"}),
        ({"instrument_id": "line-1"}, {"instrument_id": "line-2"}),
        ({"moisture": 10}, {"moisture": 14}),
    ],
)
def test_scans_that_only_share_a_name_are_not_replicates(small_plant, first, second):
    scans = [small_plant.scan(name="QC", **fields) for fields in (first, second)]
    assert small_plant.lab_value(12.0, "QC").state == "ambiguous"
    for value, each in zip((11.0, 13.0), scans, strict=True):
        assert small_plant.lab_value(value, prediction_id=each.id).state == "matched"
    assert counted(small_plant).n == 2


@pytest.mark.parametrize("most_scans", [200, 3])
def test_a_lot_or_a_time_tells_reused_names_apart(plant, monkeypatch, most_scans):
    monkeypatch.setattr(candidates, "MOST_SCANS", most_scans)
    scans = [plant.scan(12, "1", hour=8 * shift, lot=f"L{shift}") for shift in range(6)]
    assert plant.lab_value(12.0, "1", lot="L0").anchor == scans[0].id
    assert plant.lab_value(12.0, "1", measured_at=hours(9)).anchor == scans[1].id
    assert plant.lab_value(12.0, prediction_id=scans[2].id).anchor == scans[2].id
    assert plant.lab_value(12.0, "1", lot="L9").state == "unmatched"
    assert plant.lab_value(12.0, "1").state == "ambiguous"


def test_a_value_sent_twice_is_kept_once_but_a_different_one_is_held(plant):
    plant.scan(12, "S-19", hour=0)
    sent = {"sample_id": "S-19", "value": 12.0}
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda _: plant.lab(sent, sent), range(4)))
    assert sum(each.stored for each in receipts) == 1
    assert plant.lab_value(12.5, "S-19").state == "ambiguous"
    assert counted(plant).n == 1

    plant.scan(12, "S-19", hour=24)
    assert plant.lab(sent).items[0].state == "ambiguous"  # It may be the new sample's.


def test_the_order_of_two_values_for_one_name_decides_nothing(small_plant):
    small_plant.scan(12, "S-20")
    receipt = small_plant.lab(*({"sample_id": "S-20", "value": each} for each in (12.0, 13.0)))
    assert receipt.ambiguous == 2
    early = [small_plant.lab_value(each, "S-21").id for each in (12.0, 13.0)]
    assert {small_plant.read(get_lab_value, each).state for each in early} == {"ambiguous"}


def test_amending_and_withdrawing_change_the_figures_and_are_audited(plant):
    predicted = plant.scan(12, "S-22").predictions["moisture"].value
    value = plant.lab_value(21.0, "S-22")
    amend(plant, ANN, value.id, 12.0)
    assert counted(plant).bias == pytest.approx(predicted - 12)
    (change,) = plant.audit("lab_value.amend")
    assert (change.actor, change.before["value"], change.after["value"]) == ("ann", 21, 12)

    withdraw(plant, ANN, value.id)
    assert counted(plant).n == 0
    with pytest.raises(ConflictError, match="withdrawn"):
        amend(plant, ANN, value.id, 12.0)
    assert plant.lab_value(12.0, "S-22").state == "matched"
    assert [each.after[0]["value"] for each in plant.audit("lab_value.enter")] == [12, 21]


@pytest.mark.parametrize(
    ("bad", "error", "says"),
    [
        ({"target": "fat"}, InvalidInputError, "no target 'fat'. Its targets are: moisture"),
        ({"value": "<0.1"}, InvalidInputError, "not a usable number"),
        ({"value": float("nan")}, InvalidInputError, "not a usable number"),
        ({"sample_id": " "}, InvalidInputError, "names no sample"),
        ({"sample_id": "a\0b"}, InvalidInputError, "NUL"),
        ({"task": "flour"}, NotFoundError, "no task"),
        ({"prediction_id": "nothing"}, NotFoundError, "no record"),
    ],
)
def test_one_bad_value_stores_nothing(small_plant, bad, error, says):
    good = {"sample_id": "S-1", "value": 12.0}
    with pytest.raises(error, match=says):
        small_plant.lab(good, good | bad)
    assert small_plant.read(list_lab_values, limit=1).items == []


@pytest.mark.parametrize("together", [True, False])
def test_records_under_a_reused_name_are_told_apart_by_their_own_values(plant, together):
    scans = [plant.scan(12, "QC") for _ in range(3)]
    values = (12.0, 12.0, 12.1)
    sent = [{"prediction_id": s.id, "value": v} for s, v in zip(scans, values, strict=True)]
    for part in [sent] if together else [[each] for each in sent]:
        plant.lab(*part)
    errors = [s.predictions["moisture"].value - v for s, v in zip(scans, values, strict=True)]
    assert (counted(plant).n, counted(plant).bias) == (3, pytest.approx(sum(errors) / 3))


def test_replicates_of_a_well_named_sample_stay_one_sample_whatever_the_lab_says(small_plant):
    first, second = (small_plant.scan(12, "S-23") for _ in range(2))
    small_plant.lab_value(12.0, prediction_id=first.id)
    assert small_plant.lab_value(12.1, prediction_id=second.id).state == "ambiguous"
    assert counted(small_plant).n == 1


def test_withdrawing_the_wrong_value_lets_the_only_other_one_count(plant):
    predicted = plant.scan(12, "S-24").predictions["moisture"].value
    first, second, _ = (plant.lab_value(each, "S-24") for each in (21.0, 1.2, 12.0))
    withdraw(plant, ANN, first.id)
    assert counted(plant).n == 0
    withdraw(plant, ANN, second.id)
    assert (counted(plant).n, counted(plant).bias) == (1, pytest.approx(predicted - 12))


def test_a_read_takes_in_every_waiting_value_whose_scan_has_just_arrived(plant, monkeypatch):
    monkeypatch.setattr("app.history.lab_values.RECENT", 2)
    plant.lab(*({"sample_id": f"S-{row}", "value": 12.0} for row in range(9)))
    for row in range(5):
        plant.scan(12, f"S-{row}")
    catch_up(plant)
    assert counted(plant).n == 5
