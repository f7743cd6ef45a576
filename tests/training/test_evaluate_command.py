import json

import numpy as np
import pytest
from typer.testing import CliRunner

from app.errors import InvalidInputError, NotFoundError
from app.models.store import ModelStore
from tests.support.server import overtone
from tests.training.tables import AXIS, fat_table, run_train, spectra, write_table
from training.cli.evaluate import command

FAT = np.linspace(8, 22, 20)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    for version, seed in enumerate((0, 1), 1):
        table = fat_table(folder / f"train{version}.csv", 40, seed)
        run_train(table, folder, "--target", "fat", "--recipe", "pls")
    return folder


def evaluate(store, file, *options, task="meat"):
    arguments = map(str, [task, file, "--store", store, *options])
    return CliRunner().invoke(command, list(arguments), catch_exceptions=False).output


def figures(*arguments, **keywords):
    return json.loads(evaluate(*arguments, "--json", **keywords))


@pytest.mark.parametrize(("options", "version"), [((), 1), (("--version", 2), 2)])
def test_the_figures_are_those_of_the_chosen_version(store, tmp_path, options, version):
    values = spectra(FAT, seed=5).round(6)
    reply = figures(store, write_table(tmp_path / "new.csv", values, {"FAT": FAT + 1}), *options)
    outputs = ModelStore(store).load("meat", version).run(values.astype(np.float32), None)
    errors = outputs["fat"] - (FAT + 1)
    assert reply["model"]["version"] == str(version)
    score = reply["targets"]["fat"]["answered"]
    assert (score["bias"], score["rmse"]) == pytest.approx(
        (errors.mean(), np.sqrt(np.mean(errors**2)))
    )
    assert score["bias"] == pytest.approx(-1, abs=0.2)
    assert score["coverage"] < 0.5


def test_rejected_scans_are_counted_apart_and_blank_lab_values_left_out(store, tmp_path):
    values = spectra(FAT, seed=5)
    values[:3, 1] += 0.3
    file = write_table(tmp_path / "new.csv", values, {"fat": [*FAT[:-2], "", ""]})
    reply = figures(store, file)
    score = reply["targets"]["fat"]
    assert (reply["scans"], reply["statuses"]["rejected"]) == (20, 3)
    assert (score["answered"]["n"], score["all_scans"]["n"]) == (15, 18)
    assert score["answered"]["rmse"] < score["all_scans"]["rmse"]
    text = evaluate(store, file)
    for words in ("meat version 1 on 20 scans", "3 rejected", "RMSEP", "reason: The spectrum"):
        assert words in text


def test_lab_values_may_come_in_a_file_of_their_own(store, tmp_path):
    names = [f"S{row}" for row in range(len(FAT))]
    values = spectra(FAT, seed=5)
    rows = reversed(
        [f"{name};{fat}".replace(".", ",") for name, fat in zip(names, FAT, strict=True)]
    )
    (tmp_path / "lab.csv").write_text("\n".join(["sample_id;fat", *rows]))
    bare = write_table(tmp_path / "bare.csv", values, {"sample_id": names})
    whole = write_table(tmp_path / "whole.csv", values, {"fat": FAT})
    apart = figures(store, bare, "--references", tmp_path / "lab.csv")
    assert apart["targets"] == figures(store, whole)["targets"]
    with pytest.raises(InvalidInputError, match=r"no column 'fat'.*--references"):
        evaluate(store, bare)


def test_scoring_the_training_file_is_called_too_good(store):
    assert "40 of the 40 scans were in this model's training" in evaluate(
        store, store / "train1.csv"
    )
    assert "training data" not in evaluate(store, store / "train2.csv")


def test_an_unknown_version_is_named(store):
    with pytest.raises(NotFoundError, match="no version 9"):
        evaluate(store, store / "train1.csv", "--version", 9)


def test_classes_are_matched_by_name_and_unknown_ones_are_not_scored(tmp_path):
    amounts = np.tile([5, 15, 25], 10)
    kinds = np.tile(["lean", "middle", "rich"], 10)
    table = write_table(tmp_path / "train.csv", spectra(amounts), {"kind": kinds})
    run_train(table, tmp_path, "--target", "kind", "--recipe", "pls")
    labels = {"Kind": ["RICH", "rich", "Middle", "[b]offal"]}
    reply = figures(
        tmp_path, write_table(tmp_path / "new.csv", spectra([25, 15, 15, 5], 1), labels)
    )
    score = reply["targets"]["kind"]["all_scans"]
    assert (score["n"], score["accuracy"]) == (3, pytest.approx(2 / 3))
    assert "no class '[b]offal'" in " ".join(reply["notes"])


def test_new_scans_of_training_samples_are_pointed_out(tmp_path):
    names = [f"S{number}" for number in range(30)]
    train = fat_table(tmp_path / "a.csv", sample_id=names)
    run_train(train, tmp_path, "--target", "fat", "--recipe", "pls")
    again = fat_table(tmp_path / "b.csv", 3, seed=1, sample_id=["s1", "S2", "T1"])
    assert "2 names are also those of training samples" in evaluate(tmp_path, again)


def test_an_instruments_correction_is_confirmed_on_new_samples(store, tmp_path):
    def on_line_2(values):
        return 1.1 * values + 0.02 * np.exp(-np.square((AXIS - 1080) / 60))

    names = {"sample_id": [f"T{row}" for row in range(len(FAT))]}
    first = write_table(tmp_path / "first.csv", spectra(FAT, seed=6), names)
    second = write_table(tmp_path / "second.csv", on_line_2(spectra(FAT, seed=6)), names)
    new = write_table(tmp_path / "new.csv", on_line_2(spectra(FAT, seed=7)), {"fat": FAT})
    history = ("--database-url", f"sqlite:///{tmp_path / 'history.db'}")
    transfer = ("transfer", "meat", "line-2", "--reference", "line-1", "--files", first, second)
    overtone("corrections", *transfer, "--reason", "New line", "--store", store, *history)

    before = figures(store, new)
    after = figures(store, new, "--instrument-id", "LINE-2", *history)
    assert before["statuses"]["ok"] == 0
    assert after["statuses"]["ok"] >= 15
    errors = [each["targets"]["fat"]["all_scans"]["rmse"] for each in (before, after)]
    assert errors[1] < errors[0] / 2
    with pytest.raises(NotFoundError, match="'line-3' has no correction"):
        evaluate(store, new, "--instrument-id", "line-3", *history)
