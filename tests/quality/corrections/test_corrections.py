import numpy as np
import pytest

from app.errors import InvalidInputError
from app.prediction.replay import replay
from app.prediction.specification import Specification
from app.quality.corrections.decisions import (
    add_adjustment,
    add_transfer,
    register,
    withdraw_correction,
)
from app.quality.corrections.deriving import recorded_pairs
from app.quality.task_settings import set_specification
from tests.quality.plant import ANN, reads_high, second_instrument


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
    assert plant.chart().state == "action"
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
