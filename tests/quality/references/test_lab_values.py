import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.history.lab_values import get_lab_value, lab_values_of, list_lab_values
from app.quality.references import candidate_samples as candidates
from app.quality.references.settling import (
    amend,
    confirm,
    describe_lab_value,
    restore,
    settle,
    withdraw,
)
from tests.quality.plant import ANN, hours


def counted(plant):
    return plant.performance().targets["moisture"]


def state_of(plant, value):
    return plant.read(get_lab_value, value.id).state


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
    assert plant.performance().waiting == {"unmatched": 1, "ambiguous": 0, "held": 0}
    plant.scan(12, "other")
    assert plant.read(get_lab_value, value.id).state == "unmatched"

    ids = []
    for _ in range(2):
        ids.append(plant.scan(12, "S-18").id)
        assert plant.read(describe_lab_value, value.id).prediction_ids == ids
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


@pytest.mark.parametrize("most_scans", [40, 3])
def test_a_lot_or_a_time_tells_reused_names_apart(plant, monkeypatch, most_scans):
    monkeypatch.setattr(candidates, "FEW_SCANS", most_scans)
    scans = [plant.scan(12, "1", hour=8 * shift, lot=f"L{shift}") for shift in range(6)]
    assert plant.lab_value(12.0, "1", lot="L0").anchor == scans[0].id
    assert plant.lab_value(12.0, "1", measured_at=hours(9)).anchor == scans[1].id
    assert plant.lab_value(12.0, prediction_id=scans[2].id).anchor == scans[2].id
    assert plant.lab_value(12.0, "1", lot="L9").state == "unmatched"
    assert plant.lab_value(12.0, "1").state == "ambiguous"


def test_a_value_sent_twice_is_kept_once_until_its_name_is_used_again(plant):
    plant.scan(12, "S-19")
    sent = {"sample_id": "S-19", "value": 12.0}
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda _: plant.lab(sent, sent | {"sample_id": "s-19"}), range(4)))
    assert sum(each.stored for each in receipts) == 1
    assert {each.stored + each.duplicates for each in receipts} == {2}

    plant.scan(12, "S-19", lot="another")
    assert plant.lab(sent).items[0].state == "ambiguous"  # It may be the new sample's.
    assert (plant.lab(sent).stored, counted(plant).n) == (0, 1)


def test_rival_values_hold_each_other_up_in_whatever_order_things_arrive(plant):
    for number, order in enumerate(permutations(["scan", 12.0, 13.0])):
        name = f"S-{number}"
        for step in order:
            plant.scan(12, name) if step == "scan" else plant.lab_value(step, name)
        values = plant.read(list_lab_values, sample_id=name, limit=9).items
        assert [value.state for value in values] == ["ambiguous"] * 2
    assert counted(plant).n == 0

    detail = plant.read(describe_lab_value, values[0].id)
    assert [each.value for each in detail.rivals] == [values[1].value]
    assert f"gives {values[1].value:g} for the moisture" in values[0].note
    settle(plant, ANN, values[0].id, detail.candidates[0].prediction_ids[:1])
    assert [state_of(plant, value) for value in values] == ["matched", "ambiguous"]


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


def test_a_file_sent_again_undoes_no_withdrawal_or_amendment(plant):
    sent = [{"sample_id": f"S-{row}", "value": 14.0} for row in range(2)]
    scans = [plant.scan(12, each["sample_id"]) for each in sent]
    withdrawn, amended = plant.lab(*sent).items
    withdraw(plant, ANN, withdrawn.id)
    amend(plant, ANN, amended.id, 12.0)
    again = plant.lab(*sent)
    assert (again.stored, again.duplicates, again.withdrawn, again.matched) == (0, 2, 1, 1)
    by_record = plant.lab(*({"prediction_id": each.id, "value": 14.0} for each in scans))
    assert [value.note.rpartition(" ")[2] for value in by_record.items] == [
        "withdrawn.",
        "amended.",
    ]
    assert [point.reference for point in plant.chart().points] == [12]

    assert restore(plant, ANN, withdrawn.id).reference.state == "matched"
    assert [point.reference for point in plant.chart().points] == [14, 12]


def test_a_twin_never_takes_over_and_its_own_withdrawal_changes_nothing(plant):
    for withdrawn, left in [(0, "repeat"), (1, "matched")]:
        scan = plant.scan(12, f"S-{withdrawn}")
        twins = [
            plant.lab_value(12.1, scan.sample_id),
            plant.lab_value(12.1, prediction_id=scan.id),
        ]
        withdraw(plant, ANN, twins.pop(withdrawn).id)
        assert state_of(plant, twins[0]) == left
    assert counted(plant).n == 1


def test_a_value_with_a_lot_waits_for_its_own_scan_and_not_an_old_one(plant):
    old = plant.scan(12, "7", measured=datetime.now(UTC) - timedelta(days=300))
    value = plant.lab_value(12.0, "7", lot="L2")
    assert (value.state, "too long ago" in value.note) == ("unmatched", True)
    assert [c.prediction_ids for c in plant.read(describe_lab_value, value.id).candidates] == [
        [old.id]
    ]
    without_lot = plant.scan(12, "7")
    assert plant.read(get_lab_value, value.id).anchor == without_lot.id
    own = plant.scan(12, "7", lot="l2 ")
    assert plant.read(get_lab_value, value.id).anchor == own.id
    assert [point.record_id for point in plant.chart().points] == [own.id]


def test_a_name_used_again_later_leaves_a_value_unless_its_scan_was_stale(plant):
    first = plant.scan(12, "A")
    plant.scan(12, "B", measured=datetime.now(UTC) - timedelta(days=300))
    kept, doubted = plant.lab_value(12.0, "A"), plant.lab_value(12.0, "B")
    for name in "AB":
        plant.scan(12, name, lot="later")
    assert (plant.read(get_lab_value, kept.id).anchor, state_of(plant, doubted)) == (
        first.id,
        "ambiguous",
    )


def test_matching_goes_on_past_a_names_hundreds_of_scans_and_a_clock_set_back(plant, monkeypatch):
    plant.measure(*(plant.spectrum(12, "1", hour=hour, lot=f"L{hour}") for hour in range(260)))
    early, waiting = (plant.lab_value(12.0, "1", lot=lot) for lot in ("L0", "L999"))
    assert (early.state, waiting.state) == ("matched", "unmatched")
    now = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now - 3600 * 10**9)
    late = plant.scan(12, "1", lot="L999")
    assert plant.read(get_lab_value, waiting.id).anchor == late.id


@pytest.mark.parametrize("name", ["999", "1000", "QC", "wheat 17"])
def test_how_a_name_is_spelled_decides_nothing(small_plant, name):
    for line in ("line-1", "line-2"):
        small_plant.scan(12, name, instrument_id=line)
    assert small_plant.lab_value(12.0, name).state == "ambiguous"
    assert small_plant.lab_value(12.1, name, instrument_id="LINE-2").state == "matched"


def test_an_unmatched_value_is_told_the_true_reason_and_offered_near_samples(plant):
    scan = plant.scan(12, "Wheat-17", lot="A", hour=0, instrument_id="line-1")
    for name, said, reason in [
        ("wheat-17", {"lot": "B"}, "scanned in the lot 'A', but not in 'B'"),
        ("wheat-17", {"measured_at": hours(30)}, "from the time given"),
        ("wheat-17", {"instrument_id": "line-2"}, "is from 'line-2'"),
        ("weat-17", {}, "has arrived yet"),
    ]:
        value = plant.lab_value(12.0, name, **said)
        assert (value.state, reason in value.note) == ("unmatched", True), value.note
        assert plant.read(describe_lab_value, value.id).candidates[0].prediction_ids == [scan.id]


def test_a_voided_scan_gives_up_its_value_to_the_rescan(plant):
    mistaken = plant.scan(15, "S-1")
    value = plant.lab_value(12.0, "S-1")
    plant.void(mistaken.id)
    assert "voided" in plant.read(get_lab_value, value.id).note
    assert plant.chart().points == []
    rescan = plant.scan(12, "S-1")
    assert [point.record_id for point in plant.chart().points] == [rescan.id]


@pytest.mark.parametrize("slip", [120.0, -5.0, 0.125])
def test_an_impossible_value_is_held_until_it_is_confirmed_or_amended(plant, slip):
    for name in "AB":
        plant.scan(12, name)
    first, second = (plant.lab_value(slip, name) for name in "AB")
    assert (first.state, "hardly possible" in first.note, plant.alarms()) == ("held", True, [])
    assert plant.performance().waiting["held"] == 2
    assert amend(plant, ANN, first.id, 1200.0).reference.state == "held"
    assert amend(plant, ANN, first.id, 12.0).reference.state == "matched"
    assert confirm(plant, ANN, second.id).reference.state == "matched"
    assert (counted(plant).n, len(plant.alarms("open"))) == (2, 1)


@pytest.mark.parametrize("values_first", [True, False])
def test_names_join_by_the_rules_that_training_uses(plant, values_first):
    sent = [{"sample_id": name, "value": 12.0} for name in ("LOT001", "123", "45", "6")]
    values = plant.lab(*sent).items if values_first else []
    names = ["LOT001-1.sam", "LOT001-2.sam", "LOT0011", "00123", "1234", "045", "45", "06", "006"]
    ids = {name: plant.scan(12, name).id for name in names}
    found = [plant.read(describe_lab_value, value.id) for value in values or plant.lab(*sent).items]
    assert [each.prediction_ids for each in found] == [
        [ids["LOT001-1.sam"], ids["LOT001-2.sam"]],
        [ids["00123"]],
        [ids["45"]],
        [],
    ]
    assert found[3].reference.state == "ambiguous"


def test_a_date_finds_that_days_sample_or_else_the_only_one_before_it(plant):
    first, second = (plant.scan(12, "1", hour=hour) for hour in (2, 50))
    dated = {"sample_id": "1", "value": 12.0, "whole_day": True}
    days = [hours(-8 + 24 * day) for day in (2, 1, 3, -1)]
    values = plant.lab(*(dated | {"measured_at": day} for day in days)).items
    assert [value.anchor for value in values] == [second.id, first.id, None, None]
    assert [value.state for value in values[2:]] == ["ambiguous", "unmatched"]


def test_candidates_come_in_pages_and_a_wrong_choice_can_be_moved(plant):
    scans = plant.measure(*(plant.spectrum(12, "1", hour=h, lot=f"L{h}") for h in range(60)))
    other = plant.scan(12, "Other", lot="X")
    value, taken = plant.lab_value(12.0, "1"), plant.lab_value(12.5, "1", lot="L0")
    first = plant.read(describe_lab_value, value.id)
    rest = plant.read(describe_lab_value, value.id, cursor=int(first.next))
    listed = [*first.candidates, *rest.candidates]
    assert ([each.lot for each in listed], rest.next) == (
        [f"L{h}" for h in range(59, -1, -1)],
        None,
    )
    assert (listed[-1].taken_by, listed[-1].taken_value) == (taken.id, 12.5)

    settle(plant, ANN, value.id, [scans[5].id])
    (found,) = plant.read(describe_lab_value, value.id, search="oth").candidates
    assert settle(plant, ANN, value.id, found.prediction_ids).prediction_ids == [other.id]
    assert [point.record_id for point in plant.chart().points] == [scans[0].id, other.id]
    assert [v.id for v in plant.read(list_lab_values, search="1", lot="l0", limit=9).items] == [
        taken.id
    ]


def test_a_grab_sample_is_compared_with_its_streams_window(plant):
    def flow(minute, moisture):
        times = [hours(0) + timedelta(minutes=minute, seconds=s) for s in (5, 25, 45)]
        return plant.measure(*(plant.spectrum(moisture, measured=t, stream="Belt") for t in times))

    flow(0, 10)
    value = plant.lab_value(14.0, "grab 1", stream="belt", measured_at=hours(0.025))
    assert (value.state, "has no scan from" in value.note) == ("unmatched", True)
    window = flow(1, 14)
    flow(2, 10)
    assert plant.read(describe_lab_value, value.id).prediction_ids == [each.id for each in window]
    assert (counted(plant).n, counted(plant).bias) == (1, pytest.approx(0, abs=0.15))
    with pytest.raises(InvalidInputError, match="at what time"):
        plant.lab_value(14.0, stream="belt")


def test_a_code_for_no_value_is_not_stored(small_plant):
    receipt = small_plant.lab({"sample_id": "A", "value": -999}, {"sample_id": "B", "value": 12})
    assert (receipt.stored, ["-999" in each.cause for each in receipt.skipped]) == (1, [True])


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


def test_withdrawing_the_wrong_value_lets_the_only_other_one_count(plant):
    predicted = plant.scan(12, "S-24").predictions["moisture"].value
    first, second, _ = (plant.lab_value(each, "S-24") for each in (21.0, 2.1, 12.0))
    withdraw(plant, ANN, first.id)
    assert counted(plant).n == 0
    withdraw(plant, ANN, second.id)
    assert (counted(plant).n, counted(plant).bias) == (1, pytest.approx(predicted - 12))


def test_a_read_takes_in_every_waiting_value_whose_scan_has_just_arrived(plant):
    plant.lab(*({"sample_id": f"S-{row}", "value": 12.0} for row in range(9)))
    for row in range(5):
        plant.scan(12, f"S-{row}")
    assert counted(plant).n == 5
