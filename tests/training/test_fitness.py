"""What decides whether a target is fit for use: outliers, the test set and the lab."""

from dataclasses import replace

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.models.store import ModelStore
from tests.support.fixtures import public_folder
from tests.training.tables import fat_table, run_train, spectra, write_table
from tests.training.trust.mixtures import Served, band, mixtures, share
from training.data.dataset import Target
from training.data.loading import load_dataset
from training.recipe import Fit
from training.train import build_calibration, train
from training.trust.off_scale import without_off_scale

FAT = ("--target", "fat", "--recipe", "pls")
NAMES = [f"S{number}" for number in range(30)]


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "store")


def test_a_weak_target_leaves_a_good_one_fit_and_its_scans_answered():
    data = mixtures(60, seed=1)
    noise = Target("ash", np.random.default_rng(0).uniform(1, 2, 60))
    served = Served(replace(data, targets=(data.target, noise)))
    manifest = served.calibration.manifest
    assert [target.fit_for_use for target in manifest.targets] == [True, False]
    assert manifest.fitness.startswith("Fit for use for fat only")
    assert share(served(mixtures(100, seed=2)), "ok") >= 0.85


@pytest.mark.parametrize(
    ("lab_offset", "foreign", "words"),
    [
        (0, 0, "Fit for use."),
        (5, 0, "On the test scans that got a result, the error of fat is"),
        (1, 0, "where it should hold 95%"),
        (0, 0.1, "30 were rejected"),
    ],
)
def test_the_test_set_counts(lab_offset, foreign, words):
    test = mixtures(30, seed=2)
    test.target.values[:] += lab_offset
    test.spectra[:] += foreign * band(1540, 10)
    manifest = train(mixtures(60, seed=1), "pls", test=test).manifest
    assert words in manifest.fitness
    assert manifest.fit_for_use is manifest.targets[0].fit_for_use is (words == "Fit for use.")


def test_a_classifier_that_fails_its_test_set_is_unfit():
    kinds = ("cotton", "nylon", "wool")
    test = mixtures(30, seed=2, classes=kinds)
    test.target.values[:] = (test.target.values + 1) % 3
    assert not train(mixtures(30, seed=1, classes=kinds), "pls", test=test).manifest.fit_for_use


def test_an_outlier_that_the_fit_left_out_sets_neither_range_nor_interval_nor_fitness():
    data = mixtures(40, seed=1)
    held_out = data.target.values + np.random.default_rng(0).normal(0, 0.2, 40)
    data.target.values[7] *= 10
    fit = Fit(lambda x, _: (x[:, 12] - x[:, -1]) * 50, "One band", held_out, outliers=np.array([7]))
    calibration = build_calibration(data, {"fat": fit}, recipe="band")
    (target,) = calibration.manifest.targets
    assert target.fit_for_use
    assert target.high < 26
    assert max(target.metrics["rmse"], target.metrics["half_width"] / 3) < 0.25
    assert target.metrics["rmse_with_outliers"] > 5
    named, stated, *_ = map(str, calibration.targets[0].remarks(None))
    assert "sample-7" in named
    assert f"{target.metrics['rmse_with_outliers']:.4g} with them" in stated


def test_the_labs_criterion_replaces_rpd_and_is_kept_for_the_next_training(tmp_path, store):
    table = fat_table(tmp_path / "t.csv")
    strict = run_train(table, store.root, *FAT, "--accept", "Fat=0.001", "--lab-error", "fat=0.1")
    assert "the lab accepts up to 0.001" in strict.stdout
    assert "(SEL) is 0.1" in strict.stdout
    run_train(table, store.root)
    again = store.manifest("meat", 2).targets[0]
    assert (again.fit_for_use, again.accept, again.lab_error) == (False, 0.001, 0.1)


def test_a_lenient_criterion_passes_a_model_that_rpd_would_not(tmp_path, store):
    random = np.random.default_rng(0)
    fat = random.normal(15, 3, 150)
    table = write_table(tmp_path / "t.csv", spectra(fat), {"fat": fat + random.normal(0, 2, 150)})
    assert "Not fit for use" in run_train(table, store.root, *FAT).stdout
    assert "Fit for use." in run_train(table, store.root, "--accept", "fat=2.5").stdout


def test_an_excluded_sample_is_left_out_and_on_record(tmp_path, store):
    table = fat_table(tmp_path / "t.csv", sample_id=NAMES)
    run_train(table, store.root, *FAT, "--exclude", "s7 = Spilled, so w = 0")
    data = store.manifest("meat").data
    assert data.excluded == {"S7": "Spilled, so w = 0"}
    assert (data.samples, "S7" in data.sample_ids) == (29, False)


def test_excluding_a_classs_only_sample_removes_the_class(tmp_path, store):
    kinds = ["fat", *["lean", "rich"] * 14, "rich"]
    amounts = [20 if kind == "rich" else 8 for kind in kinds]
    table = write_table(tmp_path / "t.csv", spectra(amounts), {"fat": kinds, "sample_id": NAMES})
    run_train(table, store.root, *FAT, "--exclude", "S0=Mislabelled", "--test", table)
    target = store.manifest("meat").targets[0]
    assert (target.classes, target.test_metrics["accuracy"]) == (["lean", "rich"], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--exclude", "S77=Spilled"), "no sample 'S77' to exclude. Did you mean 'S7'"),
        (("--exclude", "S7"), "SAMPLE=REASON"),
        (("--exclude", "S7= "), "SAMPLE=REASON"),
        (("--accept", "oil=1"), "'oil', which is not a measured target"),
        (("--accept", "fat=0"), "above 0"),
        (("--lab-error", "fat=low"), "Write a number"),
    ],
)
def test_a_mistaken_option_is_refused_before_any_work(tmp_path, store, options, message):
    with pytest.raises(InvalidInputError, match=message):
        run_train(fat_table(tmp_path / "t.csv", sample_id=NAMES), store.root, *FAT, *options)
    assert not store.root.exists()


@pytest.mark.parametrize("factor", [100, 0.01, 10])
def test_scans_on_another_scale_are_named_and_stretch_no_limit(factor):
    data, new = mixtures(40, seed=1), mixtures(20, seed=2)
    data.spectra[[3, 11, 25]] *= factor
    served = Served(data)
    names = [name for name, _ in served.calibration.report.left_out]
    assert names == ["sample-3", "sample-11", "sample-25"]
    assert share(served(new, new.spectra * 3), "rejected") == 1


def test_blanks_and_weak_dilutions_are_not_taken_for_another_scale():
    data = mixtures(40, seed=1)
    data.spectra[:2] *= 0.01
    data.target.values[:2] *= 0.01
    data.spectra[2] = np.random.default_rng(0).normal(0, 1e-4, data.spectra.shape[1])
    assert not without_off_scale(data)[1]
    # The blank kept a sample's lab value, which is a gross error.
    assert [name for name, _ in train(data, "pls").report.left_out] == ["sample-2"]


@pytest.mark.parametrize(("unit", "content"), [("%", True), ("°C", False)])
def test_a_content_is_never_negative_but_a_temperature_may_be(unit, content):
    def traces(count, seed):
        data = mixtures(count, seed=seed)
        lab = np.maximum(data.target.values - 5, 0)
        return replace(data, targets=(Target("fat", lab, unit=unit),))

    served, blanks = Served(traces(60, 1)), traces(40, 2)
    spectra = blanks.spectra - 0.02 * (blanks.target.values[:, None] + 0.2) * band(1060)
    answers = [each.predictions["fat"] for each in served(blanks, spectra) if each.predictions]
    assert (min(each.interval[0] for each in answers) == 0) is content
    assert (np.mean([bool(each.below_detection_limit) for each in answers]) > 0.9) == content


@pytest.mark.parametrize(
    ("file", "named", "rmsecv"),
    [
        ("train-three-scans-in-percent.csv", ["S04", "S12", "S26"], 0.2),
        ("train-one-decimal-slip.csv", ["S08"], 0.15),
    ],
)
def test_a_labs_slips_are_named_in_the_terminal_and_spoil_nothing(store, file, named, rmsecv):
    options = ("--target", "moisture", "--recipe", "pls")
    said = run_train(public_folder("cases") / file, store.root, *options).stdout
    assert [name for name in named if name not in said] == []
    (target,) = store.manifest("meat").targets
    assert target.fit_for_use
    assert target.metrics["rmse"] <= rmsecv


def test_biscuit_dough_is_fit_despite_its_outlier_and_has_usable_intervals(public_data):
    data, test = (
        load_dataset(public_data / "biscuit-dough" / f"{part}.csv", targets=["sucrose"])[0]
        for part in ("train", "test")
    )
    calibration = train(data, "pls", test=test)
    assert [name for name, _ in calibration.report.left_out] == ["s022"]
    assert calibration.manifest.fit_for_use
    answered = calibration.evaluation.targets["sucrose"].answered
    assert answered["half_width"] <= 4 * answered["rmse"]
    assert answered["coverage"] >= 0.9
