import json

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.training.tables import BANDS, fat_table, run_train, spectra, write_table
from training.cli.select import command
from training.data.loading import load_dataset
from training.selection.lab_samples import pick_samples


def select(path, count, *options):
    arguments = [path, "--count", count, *options, "--json"]
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    reply = json.loads(result.stdout)
    return [each["sample_id"] for each in reply["samples"]], " ".join(reply["notes"])


def names(count, prefix="s"):
    return [f"{prefix}{number}" for number in range(count)]


def test_rare_samples_are_picked_before_more_of_the_common_kind(tmp_path):
    scans = spectra([15] * 60)
    scans[[5, 30, 55]] += 0.3 * BANDS[[2, 4, 6]]
    picked, _ = select(write_table(tmp_path / "t.csv", scans, {"sample_id": names(60)}), 5)
    assert {"s5", "s30", "s55"} < set(picked)


@pytest.mark.parametrize(("column", "options"), [("sample_id", []), ("bale", ["--group", "bale"])])
def test_repeat_scans_count_once(column, options, tmp_path):
    columns = {column: np.repeat(names(10), 3)}
    table = write_table(tmp_path / "t.csv", spectra(range(10), scans=3), columns)
    picked, notes = select(table, 12, *options)
    assert sorted(picked) == names(10)
    assert "only 10 samples" in notes


def test_a_task_gets_what_its_model_lacks_and_nothing_that_it_has(tmp_path):
    old = fat_table(tmp_path / "old.csv", count=60)
    run_train(old, tmp_path / "store", "--target", "fat", "--recipe", "pls")
    known = load_dataset(old)[0].spectra[:20]
    novel = spectra([15] * 6, seed=2) + 0.05 * np.cos(np.arange(36))
    scans = np.vstack([known, spectra(np.linspace(6, 24, 40), seed=1), novel])
    columns = {"sample_id": names(20, "known") + names(40, "usual") + names(6, "novel")}
    table = write_table(tmp_path / "new.csv", scans, columns)

    picked, notes = select(table, 100, "--task", "meat", "--store", tmp_path / "store")
    assert sorted(picked[:6]) == names(6, "novel")
    assert sorted(picked[6:]) == sorted(names(40, "usual"))
    assert "Left out 20 samples that are already in meat version 1" in notes


def test_a_demonstration_model_has_no_say_over_real_samples(tmp_path):
    table = fat_table(tmp_path / "t.csv")
    picked, notes = select(table, 5, "--task", "wool", "--store", tmp_path / "store")
    assert picked == select(table, 5)[0]
    assert "knows only simulated spectra" in notes


def test_a_flat_scan_is_never_sent_and_a_single_sample_is(tmp_path):
    scans = np.vstack([np.ones(36), spectra([10])])
    table = write_table(tmp_path / "t.csv", scans, {"sample_id": ["lamp off", "real"]})
    assert [pick.sample_id for pick in pick_samples(table, 2)[0]] == ["real"]
