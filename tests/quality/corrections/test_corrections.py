import numpy as np
import pytest

from app.errors import InvalidInputError
from app.history.alarms import get_alarm, list_alarms
from app.prediction.replay import replay
from app.prediction.specification import Specification
from app.quality.corrections.advice import advise
from app.quality.corrections.decisions import (
    add_adjustment,
    add_transfer,
    register,
    withdraw_correction,
)
from app.quality.corrections.deriving import LabChoice, recorded_pairs
from app.quality.corrections.slope_bias import BEFORE_STEP, OUTLIER
from app.quality.specifications import set_specification
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN, reads_high, second_instrument
from tests.support.calibrations import band, scan


def test_a_transfer_from_history_applies_to_its_instrument_alone(plant):
    before = plant.scan(12, instrument_id="line-2", like=second_instrument)
    plant.scan(12, instrument_id="line-3")
    found = plant.transfer("line-2")
    assert [each.instrument_id for each in found.items] == ["line-1", "line-2"]
    assert found.unknown_instruments == ["line-3"]

    after = plant.scan(12, instrument_id="line-2", like=second_instrument)
    assert (before.status, after.status) == ("rejected", "ok")
    assert after.correction == found.items[1].version
    assert after.predictions["moisture"].value == pytest.approx(12, abs=0.1)
    assert plant.scan(12, instrument_id="line-1").status == "ok"
    assert plant.scan(12, instrument_id="line-3").status == "suspect"
    assert "arrays" not in plant.audit("correction.set")[0].after["transfer"]


def test_a_bias_is_fitted_only_to_the_samples_since_the_drift(plant):
    plant.checked_run(0, 14, instrument_id="line-1")
    plant.checked_run(100, 3, instrument_id="line-1", like=reads_high)
    with pytest.raises(InvalidInputError, match="Only 3 samples"):
        add_adjustment(plant, ANN, "moisture", "line-1")
    plant.checked_run(200, 5, instrument_id="line-1", like=reads_high)
    plant.scan(12, "mistyped", hour=150, instrument_id="line-1", like=reads_high)
    plant.lab_value(21.0, "mistyped")
    for _ in range(2):  # Fitting again must not add to the first correction.
        (found,) = add_adjustment(plant, ANN, "moisture", "line-1").items
        line = found.adjustments["moisture"]
        assert (line.samples, line.slope, line.intercept) == (8, 1, pytest.approx(-0.6, abs=0.06))
    left_out = {each.sample_id: each.cause for each in found.left_out}
    assert (left_out.pop("mistyped"), set(left_out.values())) == (OUTLIER, {BEFORE_STEP})
    assert (len(left_out), found.kinds) == (11, ["bias"])
    assert len(plant.audit("correction.set")[0].after["left_out"]) == 12
    plant.checked_run(300, 3, instrument_id="line-1", like=reads_high)
    assert plant.chart().state == "in_control"


def test_lab_values_alone_bring_back_an_instrument_that_the_model_rejects(small_plant):
    how = {"instrument_id": "line-2", "like": second_instrument}
    rejected, _ = small_plant.checked_run(0, 20, **how)
    assert {result.status for result in rejected} == {"rejected"}
    add_adjustment(small_plant, ANN, "moisture", "line-2")
    results, _ = small_plant.checked_run(100, 40, **how)
    found = small_plant.performance().targets["moisture"]
    assert np.mean([result.status == "ok" for result in results]) >= 0.85
    assert (found.n, found.rmsep < 0.1, found.coverage >= 0.9) == (40, True, True)


def test_an_instrument_made_like_a_biased_one_shares_its_correction(small_plant):
    plant = small_plant
    plant.checked_run(0, 8, instrument_id="line-1", like=reads_high)
    add_adjustment(plant, ANN, "moisture", "line-1")
    plant.transfer("line-2", reference=reads_high)
    result = plant.scan(12, instrument_id="line-2", like=second_instrument)
    assert result.predictions["moisture"].value == pytest.approx(12, abs=0.15)


def test_transfer_samples_must_be_named_and_scanned(small_plant):
    with pytest.raises(InvalidInputError, match="No transfer samples"):
        recorded_pairs(small_plant, "moisture", "line-1", "line-2", [], None)
    small_plant.scan(12, instrument_id="line-1")
    with pytest.raises(InvalidInputError, match=r"the instrument 'lime-1'.* are: 'line-1'"):
        recorded_pairs(small_plant, "moisture", "lime-1", "line-2", [], "transfer")
    with pytest.raises(InvalidInputError, match="'line-1' has no scan of 'T-1'"):
        recorded_pairs(small_plant, "moisture", "line-1", "line-2", ["T-1"], None)
    with pytest.raises(InvalidInputError, match="Only 0 samples"):
        add_transfer(small_plant, ANN, "moisture", ([], []), instrument_id="b", reference_id="a")


def test_records_replay_as_they_were_whatever_has_changed_since(plant):
    def specify(high):
        set_specification(
            plant, ANN, "moisture", Specification(limits={"moisture": {"high": high}})
        )

    results = [plant.scan(12, instrument_id="line-3")]
    specify(13)
    plant.transfer("line-2")
    results.append(plant.scan(12, instrument_id="line-2", like=second_instrument))
    results.append(plant.scan(12, instrument_id="line-3"))
    specify(10)
    register(plant, ANN, "moisture", "line-3")
    withdraw_correction(plant, ANN, "moisture", "line-2")
    assert [result.verdict for result in results] == [None, "pass", "review"]
    for result in results:
        again = replay(plant, result.id)
        assert (again.same, again.replayed) == (True, result)


def test_a_replay_notices_an_altered_record(small_plant):
    result = small_plant.scan(12)
    with small_plant.database.write() as connection:
        other = reads_high(12, seed=0).tobytes()
        connection.exec_driver_sql("UPDATE predictions SET spectrum = ?", (other,))
    assert replay(small_plant, result.id).differences == ["moisture"]


def reads_steep(moisture, seed):
    return scan(12 + 0.8 * (moisture - 12), seed=seed)


def reads_by_oil(moisture, seed):
    """A second constituent that the calibration never saw, and partly takes for water."""
    oil = np.random.default_rng([seed, 5]).uniform(0, 1)
    return scan(moisture + oil, seed=seed) + 0.0012 * oil * band(1650, 25)


def upload(plant, instrument_id, truths, order, like=reads_steep):
    """One file of scans with no times, and then their lab values."""
    names = [f"{instrument_id}-{row:02}" for row in order]
    plant.measure(
        *(
            Spectrum(like(truths[row], seed=int(row)), sample_id=name, instrument_id=instrument_id)
            for row, name in zip(order, names, strict=True)
        )
    )
    plant.lab(
        *({"sample_id": n, "value": truths[row]} for row, n in zip(order, names, strict=True))
    )


def test_a_slope_and_bias_does_not_depend_on_the_order_of_an_uploads_rows(plant):
    truths = np.linspace(8.5, 15.5, 30).tolist()
    orders = {"a": range(30), "b": range(29, -1, -1), "c": np.random.default_rng(0).permutation(30)}
    for name, order in orders.items():
        upload(plant, name, truths, order)
        found = add_adjustment(plant, ANN, "moisture", name).items
    first, *others = (each.adjustments["moisture"].model_dump() for each in found)
    assert others == [pytest.approx(first, rel=1e-4)] * 2
    assert (first["samples"], first["slope"]) == (30, pytest.approx(1.25, abs=0.02))
    assert [(each.kinds, each.left_out) for each in found] == [(["slope_and_bias"], [])] * 3


def test_an_adjustment_that_gains_nothing_is_refused(plant):
    plant.checked_run(0, 20, instrument_id="line-1")
    with pytest.raises(InvalidInputError, match="no gain"):
        add_adjustment(plant, ANN, "moisture", "line-1")
    assert plant.audit("correction.set") == []

    plant.checked_run(100, 20, instrument_id="line-1", like=reads_high)
    add_adjustment(plant, ANN, "moisture", "line-1")
    plant.checked_run(200, 20, instrument_id="line-1", like=reads_high)
    with pytest.raises(InvalidInputError, match="no gain"):
        add_adjustment(plant, ANN, "moisture", "line-1")
    plant.checked_run(300, 20, instrument_id="line-1")  # The old lamp is back.
    (found,) = add_adjustment(plant, ANN, "moisture", "line-1").items
    assert found.adjustments["moisture"].intercept == pytest.approx(0, abs=0.05)


def test_a_products_own_bias_is_not_counted_twice(small_plant):
    plant = small_plant
    limits = Specification(limits={"moisture": {"high": 20.0}}, bias={"moisture": -0.2})
    set_specification(plant, ANN, "moisture", limits, product="flour")
    how = {"instrument_id": "line-1", "product": "flour", "like": reads_high}
    plant.checked_run(0, 10, **how)
    add_adjustment(plant, ANN, "moisture", "line-1")
    assert plant.scan(12, **how).predictions["moisture"].value == pytest.approx(12, abs=0.1)


@pytest.mark.parametrize(
    ("like", "remedy"),
    [
        (scan, "nothing"),
        (reads_high, "bias"),
        (reads_steep, "slope_and_bias"),
        (reads_by_oil, "extend"),
    ],
)
def test_the_simplest_remedy_that_mends_a_drift_is_recommended(small_plant, like, remedy):
    small_plant.checked_run(100, 20, instrument_id="line-1", like=like)
    found = advise(small_plant, "moisture", LabChoice("LINE-1"))
    errors = found.targets["moisture"].rmsep
    assert (found.recommended, small_plant.audit("correction.set")) == (remedy, [])
    assert errors[remedy] < 1.2 * min(errors.values())


def test_an_alarms_lab_values_give_the_advice_and_the_correction_that_closes_it(plant):
    plant.checked_run(0, 14, instrument_id="line-1")
    plant.checked_run(100, 12, instrument_id="line-1", like=reads_high)
    plant.checked_run(200, 6, instrument_id="line-2", like=reads_high)
    other, alarm = (each.id for each in plant.read(list_alarms, limit=10).items)
    found = advise(plant, "moisture", LabChoice(alarm=alarm))
    assert (found.instrument_id, found.recommended) == ("line-1", "bias")
    assert found.targets["moisture"].samples == 12
    with pytest.raises(InvalidInputError, match="is about the instrument 'line-2'"):
        add_adjustment(plant, ANN, "moisture", "line-1", alarm=other)
    (made,) = add_adjustment(plant, ANN, "moisture", "line-1", alarm=alarm).items
    assert made.adjustments["moisture"].after == found.targets["moisture"].rmsep["bias"]
    register(plant, ANN, "moisture", "line-2")
    assert [plant.read(get_alarm, each).state for each in (alarm, other)] == ["closed", "open"]
