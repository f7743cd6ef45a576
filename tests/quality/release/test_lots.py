import numpy as np
import pytest
from msgspec.structs import replace

from app.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from app.history.audit import Author
from app.history.ids import new_ids
from app.history.records import RecordFilter, get_record, list_records, records_by_id
from app.history.writing import Entry, other_row, spectrum_rows, write_entry
from app.models.result import LinkedResult
from app.quality.corrections.decisions import add_adjustment
from app.quality.monitoring.chart_alarms import close_alarm
from app.quality.monitoring_settings import Monitoring, set_monitoring
from app.quality.references.settling import amend, withdraw
from app.quality.release import retention
from app.quality.release.certificate import current_certificate
from app.quality.release.disposition import decide_lot, listed_lots, void_scan
from app.quality.release.samples import samples_named
from app.quality.upkeep import catch_up
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN, reads_high
from tests.quality.release.steps import archive_all, held, lot_of, specify
from tests.support.calibrations import scan


def test_a_lot_passes_only_if_every_sample_does(plant):
    plant.scan(12, "A", lot="before")
    specify(plant)
    for lot, moistures in {"good": [11, 12], "close": [11, 13], "wet": [13, 15]}.items():
        for row, moisture in enumerate(moistures * 2):
            plant.scan(moisture, f"bag {row % 2}", lot=lot)
    assert held(plant) == {"close": "review", "wet": "fail"}
    first = listed_lots(plant, "moisture", limit=3)
    listed = first.items + listed_lots(plant, "moisture", cursor=first.next).items
    assert [each.verdict for each in listed] == ["fail", "review", "pass", None]

    specify(plant, limits={"moisture": {"high": 9}})
    lot = lot_of(plant, "good")
    assert (lot.verdict, lot.sample_count, lot.scan_count) == ("pass", 2, 4)
    assert lot.values["moisture"].mean == pytest.approx(11.5, abs=0.1)
    with pytest.raises(NotFoundError):
        lot_of(plant, "none such")


def test_a_lot_that_is_not_yet_judged_is_listed_as_held(small_plant):
    specify(small_plant)
    small_plant.scan(12, lot="L")
    catch_up(small_plant)
    (listed,) = listed_lots(small_plant, None, held=True, seconds=0).items
    assert (listed.verdict, listed.sample_count) == ("review", None)
    assert held(small_plant) == {}


@pytest.mark.parametrize("spelling", ["CASE1 ", "case1", "ＣＡＳＥ１"])
def test_a_lot_is_one_lot_however_it_is_spelled(plant, spelling):
    specify(plant)
    plant.scan(12, "A", lot="CASE1", instrument_id="Line 1")
    plant.scan(15, "B", lot=spelling, instrument_id="line  1")
    lot = lot_of(plant, spelling)
    assert (lot.lot, lot.verdict, lot.instrument_ids) == ("CASE1", "fail", ["Line 1"])
    assert [sample.lot for sample in lot.samples] == ["CASE1", spelling]
    assert held(plant) == {"CASE1": "fail"}


def test_a_lab_value_outranks_the_prediction(plant):
    specify(plant)
    plant.scan(12, "A", lot="L")
    assert held(plant) == {}
    value = plant.lab_value(14.0, "A")
    lot = lot_of(plant, "L")
    assert (lot.verdict, lot.samples[0].from_lab) == ("fail", ["moisture"])
    assert lot.values["moisture"].mean == 14
    assert lot.samples[0].predictions["moisture"].value == pytest.approx(12, abs=0.2)
    assert held(plant) == {"L": "fail"}

    # The lab and the scan now differ enough for an alarm, but the lab's value needs no scan.
    amend(plant, ANN, value.id, 12.9)
    assert (lot_of(plant, "L").verdict, len(plant.alarms("open"))) == ("pass", 1)
    assert held(plant) == {}


def test_a_failing_lab_value_holds_a_lot_until_it_is_settled(plant):
    specify(plant)
    scans = [plant.scan(12, "1", lot="L", hour=hour) for hour in (0, 8)]
    for fields in [{"name": "1"}, {"name": "never scanned", "lot": "l"}]:
        value = plant.lab_value(14.0, **fields)
        lot = lot_of(plant, "L")
        assert (lot.verdict, held(plant)) == ("review", {"L": "review"})
        assert lot.reasons == [
            f"Lab value {value.id} does not meet the specification, and has not been settled."
        ]
        withdraw(plant, ANN, value.id)
        assert (lot_of(plant, "L").verdict, held(plant)) == ("pass", {})

    plant.lab_value(14.0, prediction_id=scans[1].id)
    void_scan(plant, ANN, scans[1].id)
    assert lot_of(plant, "L").verdict == "review"


def test_one_scans_lab_value_does_not_pass_a_namesake_that_disagrees(small_plant):
    specify(small_plant)
    dry, _ = (small_plant.scan(moisture, "1", lot="L") for moisture in (12, 15))
    small_plant.lab_value(12.0, prediction_id=dry.id)
    assert lot_of(small_plant, "L").verdict == "fail"


def test_an_open_alarm_holds_its_instruments_results_since_its_onset(plant):
    specify(plant)
    plant.scan(12, "early", lot="early", hour=0, instrument_id="one")
    plant.scan(11, "drifted", hour=1, instrument_id="one")
    plant.scan(12, "late", lot="late", hour=2, instrument_id="ONE")
    plant.scan(12, "other", lot="other", hour=2, instrument_id="two")
    assert held(plant) == {}
    plant.lab_value(12.0, "drifted")
    (alarm,) = plant.alarms("open")
    assert held(plant) == {"late": "review"}
    assert lot_of(plant, "late").samples[0].alarms == [alarm.id]
    close_alarm(plant, ANN, alarm.id)
    assert held(plant) == {}


def test_archiving_changes_no_verdict_chart_or_refit(plant, tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "LATEST_KEPT", 1)
    specify(plant)
    set_monitoring(plant, ANN, "moisture", Monitoring(check_samples=[{"sample_id": "QC"}]))
    for hour, moisture in enumerate([12, 12, 12, 12, 13]):
        plant.scan(moisture, "QC", hour=hour, instrument_id="one")
    failing = plant.scan(15, "A", lot="L", hour=0, instrument_id="two")
    plant.checked_run(10, 20, instrument_id="two", like=reads_high)
    awaited = plant.scan(12, "W", lot="other", hour=1, instrument_id="two")
    plant.scan(12, "newest", hour=40, instrument_id="two")
    plant.lab_value(1200.0, "w", lot="other")
    before = (plant.chart(), plant.check_charts(), plant.alarms())

    assert archive_all(plant, tmp_path / "old.jsonl.gz") == 28
    assert plant.read(list_records, RecordFilter(), limit=9).items == []
    records = plant.read(records_by_id, [failing.id, awaited.id])
    assert [each.id for each in records.values() if each.spectrum] == [awaited.id]
    with pytest.raises(NotFoundError, match="archived"):
        plant.read(get_record, failing.id)
    assert (plant.chart(), plant.check_charts(), plant.alarms()) == before
    plant.scan(12, "B", lot="L", hour=1, instrument_id="three")
    assert lot_of(plant, "L").verdicts == {"fail": 1, "pass": 1}
    add_adjustment(plant, ANN, "moisture", "two")
    corrected = plant.scan(12, instrument_id="two", like=reads_high)
    assert corrected.predictions["moisture"].value == pytest.approx(12, abs=0.15)


def test_a_voided_scan_stays_in_history_and_leaves_its_lot(plant):
    specify(plant)
    good, bad = (plant.scan(moisture, "A", lot="L") for moisture in (12, 15))
    assert held(plant) == {"L": "review"}
    with pytest.raises(ForbiddenError):
        void_scan(plant, ANN, bad.id, own_only=True)
    void_scan(plant, Author("test", "Wrong cup."), bad.id, own_only=True)
    with pytest.raises(ConflictError):
        void_scan(plant, ANN, bad.id)

    lot = lot_of(plant, "L")
    assert (lot.verdict, lot.scan_count, held(plant)) == ("pass", 1, {})
    assert [(each.id, each.verdict) for each in lot.voided] == [(bad.id, "fail")]
    assert plant.read(get_record, bad.id).void.reason == "Wrong cup."
    assert [change.subject for change in plant.audit("scan.void")] == [bad.id]
    void_scan(plant, ANN, good.id)
    assert (lot_of(plant, "L").verdict, held(plant)) == ("review", {})


def test_a_release_lapses_when_the_lot_changes_and_a_rejection_does_not(plant):
    specify(plant)
    plant.scan(13, "A", lot="L")
    seen = lot_of(plant, "L")
    lot = decide_lot(plant, ANN, "moisture", "l", "release", evidence=seen.evidence)
    assert (lot.verdict, lot.decision.stands, held(plant)) == ("review", True, {})

    plant.scan(15, "B", lot="L")
    assert (lot_of(plant, "L").decision.stands, held(plant)) == (False, {"L": "fail"})
    with pytest.raises(ConflictError, match="has changed"):
        decide_lot(plant, ANN, "moisture", "L", "release", evidence=seen.evidence)
    decide_lot(plant, ANN, "moisture", "L", "reject")
    plant.scan(12, "C", lot="L")
    assert (lot_of(plant, "L").decision.stands, held(plant)) == (True, {})
    assert plant.audit("lot.reject")[0].after == {"decision": "reject", "verdict": "fail"}


def test_a_lot_passes_only_as_one_known_product(small_plant):
    specify(small_plant)
    specify(small_plant, product="Wet feed", limits={"moisture": {"high": 16}})
    lots = {"one": ["Wet feed", "WET FEED"], "mixed": ["Wet feed", None], "new": ["Dry feed"]}
    for lot, products in lots.items():
        for product in products:
            small_plant.scan(12, lot=lot, product=product)
    assert held(small_plant) == {"mixed": "review", "new": "review"}
    assert lot_of(small_plant, "one").product == "Wet feed"


def test_a_streams_scans_join_a_lot_only_as_their_averages(plant):
    specify(plant)
    moistures = [11, 12, 14, 12, 12, 11.5]  # The third is over the limit on its own.
    plant.measure(
        *(
            plant.spectrum(each, lot="L", stream="belt", hour=at / 180)
            for at, each in enumerate(moistures)
        )
    )
    lot = lot_of(plant, "L")
    assert (lot.sample_count, lot.scan_count, lot.samples[1].verdict) == (2, 6, "pass")
    assert lot.samples[0].reported["moisture"].value == pytest.approx(37 / 3, abs=0.2)
    assert lot.verdict != "fail"


def test_a_routed_scan_counts_with_the_lab_values_of_the_task_that_it_reached(plant):
    specify(plant)
    specify(plant, "grain", classes={"kind": ["oats"]})
    sent = Spectrum(scan(kind="oats"), sample_id="A", lot="L")
    (identified,) = plant.measure(sent, task="grain")
    quantified = plant.scan(12, "A")
    now, (identified.id, quantified.id) = new_ids(2)
    sent = replace(sent, sample_id="B", lot="routed")
    first, second = (plant.model(task).identity for task in ("grain", "moisture"))
    identified.linked = LinkedResult(second, quantified)
    rows, _ = spectrum_rows(now, first, "test", "json", [sent], [identified])
    more, _ = spectrum_rows(
        now, second, "test", "json", [sent], [quantified], linked_ids=[identified.id]
    )
    write_entry(plant.database, Entry(rows + more, b""))
    assert (lot_of(plant, "routed", "grain").verdict, held(plant)) == ("pass", {})

    for name, verdict in [("never scanned", "review"), ("B", "fail")]:
        plant.lab_value(14.0, name, lot="routed")
        catch_up(plant)
        assert [each.verdict for each in listed_lots(plant, "grain", held=True).items] == [verdict]
    assert "14 lab" in current_certificate(plant, "ann", "grain", "routed")
    void_scan(plant, ANN, quantified.id)
    assert lot_of(plant, "routed", "grain").sample_count == 0


def test_a_cube_keeps_the_verdict_that_it_was_given(small_plant):
    model = small_plant.model("grain").identity
    for lot, verdicts in {"pure": ["pass", "pass"], "mixed": ["fail", "pass"]}.items():
        for verdict in verdicts:
            now, (record_id,) = new_ids(1)
            result = {"id": record_id, "status": "ok", "verdict": verdict, "reasons": []}
            result |= {"predictions": None, "diagnostics": {}}
            row = other_row(
                now, model, "test", "cube", result=result, request={"sample_id": "A", "lot": lot}
            )
            write_entry(small_plant.database, Entry([row], b""))
    assert held(small_plant) == {"mixed": "fail"}
    assert lot_of(small_plant, "pure", "grain").statuses == {"ok": 1}
    assert "PASS" in current_certificate(small_plant, "ann", "grain", "pure")


def test_each_use_of_a_name_has_its_own_combined_result(small_plant):
    values = [small_plant.scan(11, "1", hour=0).predictions["moisture"].value for _ in range(3)]
    small_plant.scan(14, "1", hour=8)
    later, first = samples_named(small_plant, "moisture", "1").items
    assert (len(later.prediction_ids), later.spread["moisture"].sd) == (1, None)
    assert first.predictions["moisture"].value == pytest.approx(np.mean(values))
    assert first.spread["moisture"].sd == pytest.approx(np.std(values, ddof=1))


@pytest.mark.parametrize(
    ("task", "specification", "says"),
    [
        ("moisture", {"limits": {"fat": {"low": 1}}}, "no target 'fat'"),
        ("moisture", {"classes": {"moisture": ["dry"]}}, "is a value"),
        ("moisture", {"limits": {"moisture": {"low": 1}, "MOISTURE": {"high": 2}}}, "twice"),
        ("grain", {"limits": {"kind": {"low": 1}}}, "is a class"),
        ("grain", {"classes": {"kind": ["wheat"]}}, "no class 'wheat'"),
    ],
)
def test_a_specification_must_suit_the_model(small_plant, task, specification, says):
    with pytest.raises(InvalidInputError, match=says):
        specify(small_plant, task, **specification)
