from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import BrokenModelError, InvalidInputError, NotFoundError
from app.models.store import ModelStore
from tests.training.tables import fat_table, run_train, spectra, write_table
from tests.training.trust.mixtures import Served, band, covered, mixtures, share
from training.extension import extend
from training.job import TrainingJob, run_training
from training.manifest_parts import fingerprint
from training.stored_data import read_calibration, serialize

FAT = ("--target", "fat", "--recipe", "pls")


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "store")


def new_season(samples, seed):
    """A band that the calibration never saw, and a lab that is less precise."""
    data = mixtures(samples, seed=seed, lab_error=lambda fat: 0.6)
    amounts = np.random.default_rng(seed).normal(0.08, 0.01, (samples, 1))
    return replace(data, spectra=data.spectra + amounts * band(1090, 25))


def test_after_extending_the_new_kind_of_scan_is_ok_and_both_kinds_are_covered():
    base, old, new = mixtures(250, seed=1), mixtures(300, seed=2), new_season(300, seed=3)
    assert share(Served(base)(new), "rejected") == 1
    served = Served(extend(base, new_season(20, seed=5)))
    widths = []
    for data in (old, new):
        results = served(data)
        assert share(results, "ok") >= 0.85
        assert covered(results, data).mean() >= 0.9
        widths.append(
            np.median([r.predictions["fat"].half_width for r in results if r.predictions])
        )
    assert widths[0] < widths[1] / 1.5


def test_an_earlier_addition_keeps_its_own_limits(tmp_path):
    once = extend(mixtures(250, seed=1), new_season(20, seed=4))
    (tmp_path / "calibration.npz").write_bytes(serialize(once))
    twice = extend(read_calibration(tmp_path), mixtures(10, seed=5))
    assert np.bincount(twice.additions).tolist() == [250, 20, 10]
    assert share(Served(twice)(new_season(100, seed=3)), "ok") >= 0.85


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=6, max_size=6), st.booleans())
def test_stored_data_come_back_the_same(tmp_path_factory, names, classify):
    data = mixtures(6, seed=1, classes=names[:2] if classify else ()).as_served()
    data = replace(data, sample_ids=tuple(names), batches=np.arange(6) // 2, group_name=names[0])
    folder = tmp_path_factory.mktemp("stored")
    (folder / "calibration.npz").write_bytes(serialize(data))
    again = read_calibration(folder)
    assert fingerprint(again) == fingerprint(data)
    assert (again.sample_ids, again.target.unit) == (data.sample_ids, data.target.unit)
    assert (again.batches.tolist(), again.group_name) == ([0, 0, 1, 1, 2, 2], names[0])


def test_the_command_adds_to_the_serving_model_and_keeps_its_exclusions(tmp_path, store):
    names = [f"S{number}" for number in range(30)]
    first = fat_table(tmp_path / "a.csv", sample_id=names, water=range(30))
    run_train(first, store.root, *FAT, "--target", "water", "--exclude", "S3=Spilled")
    # Two files, on a finer axis, and without one of the targets.
    axis, inputs = np.linspace(1000, 1700, 71), []
    for seed in (1, 2):
        fat = np.linspace(6, 24, 5) + seed / 10
        finer = np.array([np.interp(axis, axis[::2], scan) for scan in spectra(fat, seed)])
        inputs.append(write_table(tmp_path / f"new{seed}.csv", finer, {"Fat": fat}, axis))
    options = ("--extend", "--exclude", "S4=Mouldy", "--test", fat_table(tmp_path / "c.csv", 9, 7))
    said = run_train(inputs[0], store.root, inputs[1], *options).stdout
    assert "its 29 samples are kept, and 10 are added" in said
    assert "On the 10 added samples" in said
    manifest = store.manifest("meat", 2)
    assert manifest.data.extends == store.manifest("meat", 1).sha256
    assert manifest.data.excluded == {"S3": "Spilled", "S4": "Mouldy"}
    kept = read_calibration(store.folder("meat", 2))
    assert [len(target.known) for target in kept.targets] == [38, 28]
    assert fingerprint(kept) == manifest.data.fingerprint
    again = fat_table(tmp_path / "d.csv", 2, seed=9, sample_id=["S3", "T1"])
    said = run_train(again, store.root, "--extend").stdout
    assert "version 2 is not serving" in said
    assert "include S3, which was excluded before (Spilled)" in said


def test_a_scan_that_is_sent_again_amends_its_lab_value_and_is_not_added():
    base = mixtures(20, seed=1)
    with pytest.raises(InvalidInputError, match="already has all 20"):
        extend(base, base)
    again = mixtures(20, seed=1).take(np.arange(3))
    again.target.values[1] = 12.5
    amended = extend(base, again)
    assert (len(amended), amended.target.values[1], amended.added) == (20, 12.5, None)
    assert base.target.values[1] != 12.5


def test_new_scans_of_a_known_sample_join_it_but_a_reused_name_does_not():
    base, new = mixtures(20, seed=1), mixtures(2, seed=2)
    new.target.values[0] = base.target.values[0]
    assert extend(base, new).groups[-2:].tolist() == [0, 20]


def test_an_extension_may_bring_a_new_class():
    base, new = (
        mixtures(8, 1, classes=("nylon", "wool")),
        mixtures(4, 2, classes=("Cotton", "WOOL")),
    )
    target = extend(base, new).target
    assert [target.reference(row) for row in (0, 1, 8, 9)] == ["nylon", "wool", "Cotton", "wool"]


def test_training_on_far_fewer_samples_says_what_it_drops(tmp_path, store):
    run_train(fat_table(tmp_path / "a.csv", 40), store.root, *FAT)
    said = run_train(fat_table(tmp_path / "b.csv", 12, 1), store.root).stdout
    assert "trained on 40 samples, and this one on only 12. It drops 40" in said
    assert "--extend" in said
    assert "drops" not in run_train(fat_table(tmp_path / "c.csv", 35, 2), store.root).stdout


def test_what_cannot_be_extended_is_refused_with_its_cause(tmp_path, store):
    new = fat_table(tmp_path / "b.csv", 10, 1)
    with pytest.raises(NotFoundError, match="no model to extend"):
        run_train(new, store.root, *FAT, "--extend")
    run_train(fat_table(tmp_path / "a.csv"), store.root, *FAT, "--unit", "fat=%")
    fat = np.linspace(6, 24, 40)
    for values, columns, message in (
        (spectra(fat), {"fat (g/kg)": 10 * fat}, "is in g/kg here"),
        (100 * spectra(fat), {"fat": fat}, "times as strong"),
        (spectra(fat), {"fat": fat, "origin": ["simulated"] * 40}, "Simulated and measured"),
        (spectra(fat), {"water": fat}, "no column 'fat'"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            run_train(write_table(tmp_path / "c.csv", values, columns), store.root, "--extend")
    kept = store.folder("meat") / "calibration.npz"
    kept.write_bytes(kept.read_bytes()[:500])
    with pytest.raises(BrokenModelError, match="cannot be read"):
        run_train(new, store.root, "--extend")
    kept.unlink()
    with pytest.raises(NotFoundError, match="original table and the new one together"):
        run_train(new, store.root, "--extend")
    assert store.versions("meat") == [1]


def test_a_job_reports_its_progress_and_stores_nothing_when_cancelled(tmp_path, store):
    run_train(fat_table(tmp_path / "a.csv"), store.root, *FAT)
    job, stages = TrainingJob([fat_table(tmp_path / "b.csv", 10, 1)], "meat", extend=True), []

    def cancel_at_the_end(stage, done, total):
        stages.append(stage)
        if stage == "exporting":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_training(job, store, cancel_at_the_end)
    assert len(set(stages)) > 2
    version, calibration = run_training(job, store)
    assert (version, calibration.manifest.data.samples) == (2, 40)
