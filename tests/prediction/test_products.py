from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import ConflictError, InvalidInputError
from app.history.settings import Slot, save_setting
from app.prediction.replay import replay
from app.quality.specifications import get_specification, needed_targets, restate_settings
from tests.prediction.mill import ANN, edited

WET, DRY = {"moisture": {"high": 14}}, {"moisture": {"high": 10}}


def test_each_product_is_judged_by_its_own_limits_and_an_unknown_one_by_none(mill):
    assert mill.scan(product="Layer 16").verdict is None
    layer, starter = mill.specify("Layer 16", limits=WET), mill.specify("Starter", limits=DRY)
    passed, failed = mill.scan(product=" LAYER  \uff11\uff16"), mill.scan(product="starter")
    assert (passed.verdict, passed.specification) == ("pass", layer.version)
    assert (failed.verdict, failed.specification) == ("fail", starter.version)
    unnamed = mill.scan()
    assert (unnamed.verdict, "names none" in unnamed.reasons[0]) == ("review", True)

    mill.specify(limits=WET)
    assert mill.scan().verdict == "pass"
    mill.specify("STARTER")
    for product in ("Layer 61", "Starter"):
        unknown = mill.scan(product=product)
        assert (unknown.status, unknown.verdict, unknown.specification) == ("ok", "review", None)
        assert f"{product!r} has no specification" in unknown.reasons[0]
    assert mill.assess(unknown, moisture=12.0).verdict == "review"
    assert mill.assess(unknown, passed).verdict == "review"
    assert mill.assess(failed, passed).verdict == "review"
    mill.specify("Starter", limits=WET)
    assert all(replay(mill, each.id).same for each in (passed, failed, unnamed, unknown))


def test_a_bias_shifts_one_product_under_the_model_that_it_was_set_for(mill, feed_files):
    mill.specify("plain", limits=WET)
    mill.specify("molasses", limits=WET, bias={"Moisture": 3})
    plain, biased = mill.scan(product="plain"), mill.scan(product="molasses")
    assert plain.predictions["moisture"].value == pytest.approx(12, abs=0.3)
    assert biased.predictions["moisture"].value == pytest.approx(15, abs=0.3)
    assert (plain.verdict, biased.verdict) == ("pass", "fail")
    assert replay(mill, biased.id).same

    with mill.database.write() as connection:  # As it is after another model's promotion.
        body = {"limits": WET, "bias": {"moisture": 3}, "bias_sha256": "other", "bias_version": 7}
        save_setting(connection, ANN, Slot("specification", "feed", "molasses"), body)
    stale = mill.scan(product="molasses")
    assert (stale.verdict, "set for version 7" in stale.reasons[0]) == ("review", True)
    assert mill.assess(stale, moisture=12.0).verdict == "pass"
    for product, bias in [(None, 0.1), ("plain", 30)]:
        with pytest.raises(InvalidInputError, match="bias"):
            mill.specify(product, limits=WET, bias={"moisture": bias})


def test_of_two_admins_who_read_the_same_version_only_one_saves(mill):
    first = mill.specify(limits=WET, based_on=0)

    def save(high):
        try:
            return mill.specify(limits={"protein": {"high": high}}, based_on=first.version)
        except ConflictError:
            return None

    with ThreadPoolExecutor(4) as pool:
        (saved,) = filter(None, pool.map(save, [21, 22, 23, 24]))
    with mill.database.read() as connection:
        assert get_specification(connection, "feed") == saved
    for stale in (0, first.version):
        with pytest.raises(ConflictError):
            mill.specify(limits=DRY, based_on=stale)
    with pytest.raises(ConflictError):
        mill.specify(based_on=first.version)
    mill.specify("another product", limits=DRY, based_on=0)
    mill.specify(based_on=saved.version)


def test_a_lab_value_outranks_the_prediction_of_its_target_alone(mill):
    mill.specify(limits=WET | {"protein": {"low": 18}})
    good, wet, foreign = mill.scan(), mill.scan(15.5), mill.scan(90)
    assert [each.verdict for each in (good, wet, foreign)] == ["pass", "fail", "review"]
    found = mill.assess(good, moisture=14.01)
    assert (found.verdict, found.from_lab) == ("fail", ["moisture"])
    assert found.targets == {"moisture": "fail", "protein": "pass"}
    assert mill.assess(wet, moisture=14.0).verdict == "pass"
    assert mill.assess(foreign, moisture=12.0).verdict == "review"
    assert mill.assess(foreign, moisture=12.0, protein=20.0).verdict == "pass"
    assert mill.assess(good, version=9).verdict == "review"


def test_an_unfit_target_blocks_only_the_verdicts_that_rest_on_it(mill, feed_files):
    weak = mill.store.publish("feed", edited(feed_files, "protein", fit_for_use=False))
    mill.calculate("dry", "100 * protein / (100 - moisture)")
    mill.specify("a", limits=WET)
    mill.specify("b", limits=WET | {"dry": {"low": 10}})
    assert mill.scan(product="a", version=weak).verdict == "pass"
    held = mill.scan(product="b", version=weak)
    assert (held.verdict, "protein was found unfit" in held.reasons[0]) == ("review", True)
    assert mill.scan(15.5, product="b", version=weak).verdict == "fail"
    assert mill.assess(held, version=weak, protein=20.0).verdict == "pass"


def test_limits_and_formulas_hold_only_in_the_unit_that_they_were_stated_in(mill, feed_files):
    other = mill.store.publish("feed", edited(feed_files, "moisture", unit="g/kg"))
    mill.specify("a", limits={"moisture": {"low": 3.9, "high": 14}}, bias={"moisture": 0.1})
    mill.calculate("solids", "100 - moisture")
    pinned = mill.scan(product="a", version=other)
    assert (pinned.verdict, "solids" in pinned.predictions) == ("review", False)
    assert mill.assess(pinned, version=other, moisture=12.0).verdict == "review"

    with pytest.raises(ConflictError, match="solids"), mill.database.write() as connection:
        restate_settings(connection, ANN, "feed", "moisture", 10, "g/kg")
    with mill.database.write() as connection:
        save_setting(connection, ANN, Slot("calculated", "feed"), None)
        restate_settings(connection, ANN, "feed", "moisture", 10, "g/kg")
        restated = get_specification(connection, "feed", product="A")
        assert needed_targets(connection, "feed") == ["moisture"]
    assert restated.specification.limits["moisture"].model_dump() == {"low": 39, "high": 140}
    assert (restated.specification.bias, restated.units) == ({"moisture": 1}, {"moisture": "g/kg"})
    assert mill.scan(product="a").verdict == "review"


def test_a_streams_scan_has_no_verdict_but_its_average_has(mill):
    mill.specify("a", limits=DRY)
    scan = mill.scan(product="a", stream="belt")
    assert (scan.verdict, mill.assess(scan).verdict) == (None, "fail")
    assert mill.scan(product="b", stream="belt").verdict == "review"


def test_an_open_drift_alarm_widens_and_doubts_one_instrument_and_replays(mill):
    mill.specify(limits=WET)
    slot = Slot("spectral_drift", "feed", "line 1", mill.model("feed").identity.sha256)

    def set_drift(body):
        with mill.database.write() as connection:
            save_setting(connection, ANN, slot, body)

    before = mill.scan(instrument_id="Line 1")
    set_drift({"alarm": 7, "offsets": {"moisture": 0.5}})
    during, other = mill.scan(instrument_id="Line 1"), mill.scan(instrument_id="Line 2")
    set_drift(None)
    after = mill.scan(instrument_id="Line 1")

    assert (during.status, during.verdict) == ("suspect", "review")
    assert "alarm 7" in during.reasons[0]
    widths = [each.predictions["moisture"].half_width for each in (before, during)]
    assert widths[1] - widths[0] == pytest.approx(0.5, abs=0.1)
    assert [each.verdict for each in (before, other, after)] == ["pass"] * 3
    assert all(replay(mill, each.id).same for each in (before, during, other, after))
