from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Barrier

import numpy as np
import pytest

from app.errors import ConflictError, UnavailableError
from app.quality.corrections.decisions import add_adjustment, register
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


def test_a_dropped_correction_returns_with_its_model(small_plant):
    plant = small_plant
    plant.transfer("line-2")
    publish_data(plant, second_instruments_data())
    with pytest.raises(ConflictError, match="cannot be refitted"):
        promote(plant, ANN, "moisture", 2, corrections="refit")
    assert outcomes(promote(plant, ANN, "moisture", 2, corrections="drop"))["line-2"] == "dropped"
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
    both_ready, plan = Barrier(2), versions.plan_corrections
    monkeypatch.setattr(versions, "plan_corrections", lambda *a: (both_ready.wait(30), plan(*a))[1])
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
