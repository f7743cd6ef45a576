import json

import numpy as np
import pytest
from typer.testing import CliRunner

from app.errors import InvalidInputError
from tests.training.tables import fat_table, spectra, write_table
from training.cli.compare import command
from training.data.loading import load_dataset
from training.evaluation.comparison.fitted_method import Fold
from training.evaluation.comparison.methods import (
    ABLATIONS,
    SWEEP,
    MethodSettings,
    find_methods,
    method_names,
    usual_methods,
)
from training.recipes import find_recipe

BRIEF = """
[attention-unet]
max_steps = 2
levels = 2
[camm-cnn]
max_steps = 60
screen = false
camm = { max_steps = 2 }
[kpca-cnn]
max_steps = 2
[vtarnet]
max_steps = 2
[cnn]
max_steps = 60
"""


@pytest.fixture
def brief(tmp_path):
    (tmp_path / "brief.toml").write_text(BRIEF)
    return tmp_path / "brief.toml"


@pytest.fixture
def run(brief, tmp_path):
    usual = ["--options", brief, "--store", tmp_path / "store", "--folds", 2]

    def invoke(*arguments):
        result = CliRunner().invoke(
            command, list(map(str, [*usual, *arguments])), catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return invoke


@pytest.fixture
def starches(tmp_path):
    kinds = np.arange(30) % 3
    names = np.array(["[red]corn", "lotus_root", "potato"])[kinds]
    return write_table(tmp_path / "t.csv", spectra(10 * kinds), {"starch": names})


def methods(*names):
    return [part for name in names for part in ("--method", name)]


def test_a_task_gets_its_papers_rows_and_the_baselines(run, starches):
    (table,) = run(starches, "--task", "starch", "--json")["targets"]
    rows = {row["method"]: row for row in table["rows"]}
    assert list(rows) == [
        *("camm-cnn", "auto", "pls-camm", "svm-camm", "pls-cars", "pls-boss"),
        *("pls", "svm", "random-forest", "cnn"),
    ]
    assert (rows["pls"]["bands"], rows["svm-camm"]["bands"]) == (36, 35)
    for row in rows.values():
        assert row["bytes"] > 0 and row["seconds"] > 0 and len(row["by_fold"]) == 2
        assert row["metrics"]["accuracy"] > 0.75


def test_each_ablation_is_another_model_than_its_recipe(brief, tmp_path):
    table = fat_table(tmp_path / "t.csv", heat=range(30))
    data, _ = load_dataset(table, targets=["fat"], covariates=["heat"])
    names = {*ABLATIONS, *(recipe for recipe, _ in ABLATIONS.values()), "vtarnet-no-covariates"}
    fitted = [
        method.fit(Fold(data, 0)) for method in find_methods(list(names), MethodSettings(brief))
    ]
    assert len({model.summary for model in fitted}) == len(names)
    assert {each.predict(data.spectra, data.covariates).shape for each in fitted} == {(30,)}
    for recipe, changes in ABLATIONS.values():
        assert set(changes) <= set(type(find_recipe(recipe).defaults).model_fields)


def test_every_usual_row_is_a_known_method(starches):
    data, _ = load_dataset(starches, targets=["starch"])
    for recipe in ("attention-unet", "camm-cnn", "cnnr", "vtarnet", "kpca-cnn", "auto"):
        assert {recipe, "pls"} <= set(usual_methods(recipe, data)) <= set(method_names())


def test_the_sweep_stops_at_the_length_of_the_axis(run, starches):
    reply = run(
        starches, "--task", "starch", "--sweep", "--bands", "1-2", "--method", "pls-camm", "--json"
    )
    counts = [row["bands"] for row in reply["targets"][0]["rows"]]
    assert counts == [1, 2, *(count for count in SWEEP if count < 36), 36]


def test_the_table_shows_class_names_as_text(run, starches):
    printed = run(starches, "--target", "starch", "--method", "pls")
    assert "30 scans of 30 samples held out in 2 folds" in printed
    assert "[red]corn" in printed.split("Precision by class")[1]


def test_a_test_file_takes_the_place_of_the_folds(run, tmp_path):
    table, test = fat_table(tmp_path / "t.csv"), fat_table(tmp_path / "u.csv", 12, seed=1)
    arguments = [table, "--target", "fat", "--test", test, *methods("pls", "svm", "random-forest")]
    assert "RMSEP" in run(*arguments)
    for row in run(*arguments, "--json")["targets"][0]["rows"]:
        assert row["metrics"]["n"] == 12
        assert row["metrics"]["r2"] > 0.8


def test_simulated_data_is_called_so(run, tmp_path):
    table = fat_table(tmp_path / "t.csv", origin=["simulated"] * 30)
    assert "prove nothing about real samples" in run(table, "--target", "fat", "--method", "pls")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "vgg"], "no method 'vgg'.*pls-boss"),
        (["--bands", "3-50"], "within the 36 points"),
        (["--bands", "many"], "such as 35"),
        (["--sweep", "--method", "pls"], "takes a count of bands"),
        (["--target", "colour"], "colour"),
    ],
)
def test_a_mistake_is_named_before_any_training(run, starches, arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        run(starches, "--task", "starch", *arguments)
