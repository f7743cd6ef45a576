from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Barrier

import numpy as np
import pytest

from app.errors import ConflictError, InvalidInputError, UnavailableError
from app.history.lab_values import list_lab_values
from app.prediction.specification import Specification
from app.quality.corrections.decisions import add_adjustment, register
from app.quality.specifications import set_specification
from app.quality.versions import promotion as versions
from app.quality.versions.comparison import compare
from app.quality.versions.promotion import list_versions, promote, rollback
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN, reads_high, second_instrument
from tests.support.calibrations import AXIS, dataset, publish
from training.train import train


def outcomes(change):
    return {each.instrument_id: each.outcome for each in change.corrections}


def publish_data(plant, data):
    return plant.store.publish("moisture", train(data, "pls").files)


def second_instruments_data():
    data = dataset("moisture", seed=3)
    spectra = [second_instrument(m, seed=row) for row, m in enumerate(data.target.values)]
    return replace(data, spectra=np.array(spectra), sample_ids=tuple(f"new-{n}" for n in range(90)))


def on_line_2(plant):
    return plant.scan(12, instrument_id="line-2", like=second_instrument)


def test_promotion_needs_a_decision_on_corrections_and_rollback_restores_them(plant, store):
    plant.transfer("line-2")
    original = on_line_2(plant).correction
    data = dataset("moisture", seed=2)
    publish_data(plant, replace(data, axis=AXIS[3:-3], spectra=data.spectra[:, 3:-3]))
    with pytest.raises(ConflictError, match="'line-2' belong to the serving model"):
        promote(plant, ANN, "moisture", 2)

    change = promote(plant, ANN, "moisture", 2, corrections="refit")
    assert outcomes(change) == {"line-1": "needs_none", "line-2": "refitted"}
    result = plant.scan(12, instrument_id="line-2", like=second_instrument, axis=AXIS)
    assert (result.status, result.correction > original) == ("ok", True)
    assert result.predictions["moisture"].value == pytest.approx(12, abs=0.1)

    assert outcomes(rollback(plant, ANN, "moisture")) == {"line-1": "kept", "line-2": "kept"}
    assert on_line_2(plant).correction == original
    (entry,) = plant.audit("model.rollback")
    assert (entry.before["version"], entry.after["version"]) == (2, 1)
    assert entry.subject == "version 2 to version 1"


def test_a_dropped_correction_returns_with_its_model(small_plant):
    plant = small_plant
    plant.transfer("line-2")
    publish_data(plant, second_instruments_data())
    with pytest.raises(ConflictError, match="cannot be refitted"):
        promote(plant, ANN, "moisture", 2, corrections="refit")
    on_line_2(plant)
    change = promote(plant, ANN, "moisture", 2, corrections="drop")
    assert outcomes(change) == {"line-1": "unknown", "line-2": "dropped"}
    for _ in range(2):
        assert on_line_2(plant).predictions["moisture"].value == pytest.approx(12, abs=0.15)
        if list_versions(plant.store, "moisture").previous:
            rollback(plant, ANN, "moisture")


def test_a_rollback_refits_a_correction_that_is_newer_than_the_old_models(small_plant, store):
    plant = small_plant
    register(plant, ANN, "moisture", "line-1")
    promote(plant, ANN, "moisture", publish(store, "moisture", seed=2))
    plant.checked_run(0, 8, instrument_id="line-1", like=reads_high)
    add_adjustment(plant, ANN, "moisture", "line-1")
    assert outcomes(rollback(plant, ANN, "moisture")) == {"line-1": "refitted"}
    result = plant.scan(12, instrument_id="line-1", like=reads_high)
    assert result.predictions["moisture"].value == pytest.approx(12, abs=0.1)


def test_a_rollback_does_not_vouch_for_an_instrument_that_only_the_newer_model_knew(small_plant):
    plant = small_plant
    promote(plant, ANN, "moisture", publish_data(plant, second_instruments_data()))
    register(plant, ANN, "moisture", "line-2")
    assert "ok" in {on_line_2(plant).status for _ in range(3)}
    assert outcomes(rollback(plant, ANN, "moisture")) == {"line-2": "unknown"}


def test_of_two_promotions_at_once_the_second_is_told(plant, store, monkeypatch):
    candidates = [publish(store, "moisture", seed=seed) for seed in (2, 3)]
    both_ready, plan = Barrier(2), versions.plan_carry_over
    monkeypatch.setattr(versions, "plan_carry_over", lambda *a: (both_ready.wait(30), plan(*a))[1])
    with ThreadPoolExecutor(2) as pool:
        attempts = [pool.submit(promote, plant, ANN, "moisture", each) for each in candidates]
    (won,) = [each.result() for each in attempts if not each.exception()]
    assert any("meanwhile" in str(each.exception()) for each in attempts)
    found = list_versions(plant.store, "moisture")
    assert (found.serving, found.previous, len(plant.audit("model.promote"))) == (
        won.serving,
        "1",
        1,
    )


def test_a_promotion_that_cannot_load_or_be_audited_changes_nothing(
    small_plant, store, monkeypatch
):
    plant, publish_twice = small_plant, [publish(store, "moisture", seed=2) for _ in range(2)]
    (store / "moisture/2/model.onnx").write_bytes(b"half written")
    with pytest.raises(ConflictError, match="version 2 cannot serve"):
        promote(plant, ANN, "moisture", publish_twice[0])

    write = plant.database.write

    @contextmanager
    def failing_at_commit():
        with write() as connection:
            yield connection
            raise UnavailableError("The disk is full.")

    monkeypatch.setattr(plant.database, "write", failing_at_commit)
    with pytest.raises(UnavailableError):
        promote(plant, ANN, "moisture", publish_twice[1])
    assert (plant.store.pointer("moisture").version, plant.audit("model.promote")) == (1, [])


def test_a_comparison_holds_both_versions_to_samples_that_neither_was_trained_on(plant):
    data = dataset("moisture", seed=2)
    (target,) = data.targets
    publish_data(plant, replace(data, targets=(replace(target, values=target.values - 0.6),)))
    plant.checked_run(0, 12, like=reads_high)
    (learnt,) = plant.measure(Spectrum(data.spectra[0]))
    plant.lab_value(target.values[0] - 0.6, prediction_id=learnt.id)

    found = compare(plant, "moisture", 2)
    moisture = found.targets["moisture"]
    assert (found.spectra, moisture.candidate.n, moisture.left_out.calibration) == (13, 12, 1)
    assert (moisture.better, moisture.mean_difference) == (
        "candidate",
        pytest.approx(-0.6, abs=0.05),
    )
    assert (moisture.serving.bias, moisture.candidate.bias) == pytest.approx((0.6, 0), abs=0.06)


def test_a_comparison_says_what_the_candidate_cannot_read(small_plant):
    small_plant.scan(12)
    publish_data(small_plant, dataset("oven"))
    side = compare(small_plant, "moisture", 2).candidate
    assert (side.unreadable, "temperature" in side.unreadable_cause) == (1, True)


def test_a_comparison_leaves_out_the_lab_values_that_a_correction_was_fitted_to(plant, store):
    how = {"instrument_id": "line-1", "like": reads_high}
    plant.checked_run(0, 8, **how)
    add_adjustment(plant, ANN, "moisture", "line-1")
    results, _ = plant.checked_run(100, 6, **how)
    found = compare(plant, "moisture", publish(store, "moisture", seed=2)).targets["moisture"]
    assert {each.record_id for each in found.samples} == {each.id for each in results}
    assert (found.left_out.correction, abs(found.candidate.bias) < 0.1) == (8, True)


def in_grams(plant):
    data = dataset("moisture", seed=2)
    target = replace(data.target, values=10 * data.target.values, unit="g/kg")
    return publish_data(plant, replace(data, targets=(target,)))


def test_a_change_of_unit_waits_until_limits_and_lab_values_are_restated(plant):
    def verdicts():
        return [plant.scan(each, **how).verdict for each in (12, 14)]

    def lab_numbers():
        return [each.value for each in plant.read(list_lab_values, limit=100).items]

    how = {"instrument_id": "line-1", "like": reads_high}
    set_specification(plant, ANN, "moisture", Specification(limits={"moisture": {"low": 13.0}}))
    plant.checked_run(0, 8, **how)
    add_adjustment(plant, ANN, "moisture", "line-1")
    version, percentages = in_grams(plant), lab_numbers()
    assert compare(plant, "moisture", version).targets == {}
    with pytest.raises(ConflictError, match=r"in 'g/kg', but .* in '%'"):
        promote(plant, ANN, "moisture", version, corrections="drop")
    with pytest.raises(ConflictError, match="in 'g/kg'"):
        add_adjustment(plant, ANN, "moisture", "line-1", version=version)
    for wrong in (0.1, 1, 0, -10):
        with pytest.raises(InvalidInputError):
            promote(plant, ANN, "moisture", version, restating={"moisture": wrong})
    assert (lab_numbers(), verdicts()) == (percentages, ["fail", "pass"])

    promote(plant, ANN, "moisture", version, corrections="refit", restating={"Moisture": 10})
    assert lab_numbers() == pytest.approx([10 * each for each in percentages])
    assert plant.scan(12, **how).predictions["moisture"].value == pytest.approx(120, abs=1)
    assert verdicts() == ["fail", "pass"]
    assert plant.scan(12, version=1, **how).verdict == "review"

    assert [each.factor for each in rollback(plant, ANN, "moisture").restated] == [0.1]
    assert (lab_numbers(), verdicts()) == (pytest.approx(percentages), ["fail", "pass"])
    with pytest.raises(InvalidInputError, match="nothing to restate"):
        promote(
            plant,
            ANN,
            "moisture",
            publish_data(plant, dataset("moisture")),
            restating={"moisture": 10},
        )


def test_a_unit_may_change_freely_while_nothing_is_stated_in_it(small_plant):
    promote(small_plant, ANN, "moisture", in_grams(small_plant))
    small_plant.lab_value(120.0, "S-1")
    with pytest.raises(ConflictError, match=r"in '%', but .* in 'g/kg'"):
        rollback(small_plant, ANN, "moisture")
