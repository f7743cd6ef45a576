import subprocess
import sys

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.models.store import ModelStore
from tests.training.tables import fat_table, run_train, spectra, write_table
from training import train as training
from training.recipe import Recipe
from training.recipe_options import recipe_options
from training.recipes import find_recipe

PLS = ("--recipe", "pls")
FAT = ("--target", "fat", *PLS)


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "store")


def test_corn_oil_is_predicted_within_its_target_without_loading_torch(public_data, store):
    corn = public_data / "corn-oil"
    script = (
        "import atexit, sys; from app.cli.main import main;"
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    options = ["--task", "corn", "--target", "oil", *PLS, "--store", store.root]
    command = [sys.executable, "-c", script, "train", corn / "train.csv", *options]
    done = subprocess.run([*command, "--test", corn / "test.csv"], capture_output=True, text=True)
    assert done.stdout.endswith("False\n"), done.stderr
    assert "oil: choosing the preprocessing" in done.stderr
    assert store.load("corn").manifest.targets[0].test_metrics["rmse"] <= 0.030


def test_one_seed_gives_one_file_whatever_the_test_rows(tmp_path, store):
    table = fat_table(tmp_path / "t.csv")
    assert "version 1, which is now serving" in run_train(table, store.root, *FAT).stdout
    second = run_train(table, store.root, *FAT, "--test", fat_table(tmp_path / "b.csv", seed=1))
    assert "overtone models promote meat 2" in second.stdout
    assert "RMSEP" in second.stdout
    first, again = (store.folder("meat", version) / "model.onnx" for version in (1, 2))
    assert first.read_bytes() == again.read_bytes()


def test_retraining_follows_the_serving_model(tmp_path, store):
    table = fat_table(tmp_path / "t.csv", heat=range(30), lot=np.arange(30) // 2)
    first = ("--unit", "fat=%", "--covariate", "heat", "--group", "lot", "--quantity", "absorbance")
    run_train(table, store.root, *FAT, *first)
    run_train(table, store.root)
    assert store.manifest("meat", 2).sha256 == store.manifest("meat", 1).sha256
    again = store.manifest("meat", 2)
    assert (again.targets[0].unit, again.quantity, again.data.samples) == ("%", "absorbance", 15)
    run_train(table, store.root, "--no-covariates")
    assert store.manifest("meat", 3).covariates == []


def test_a_labs_first_fit_model_replaces_the_demo(tmp_path, store):
    heat = {"temperature": range(30)}
    demo = fat_table(tmp_path / "demo.csv", name="indigo", origin=["simulated"] * 30, **heat)
    run_train(demo, store.root, *PLS, task="indigo")
    assert store.manifest("indigo").trained_on == "simulated"
    real = fat_table(tmp_path / "real.csv", name="Indigo", **heat)
    assert "now serving" in run_train(real, store.root, *PLS, task="indigo").stdout
    model = store.load("indigo").manifest
    assert (model.trained_on, model.quantity) == ("measured", "absorbance")
    assert (model.targets[0].name, model.targets[0].unit) == ("indigo", "g/kg")
    assert model.covariates[0].name == "temperature"


def test_mixed_targets_with_blanks_and_awkward_names_share_one_graph(tmp_path, store):
    fat = np.linspace(5, 25, 40)
    columns = {"总 糖": ["", *fat[1:]], "[bold]kind": np.where(fat > 15, "[/rich]", "瘦")}
    table = write_table(tmp_path / "t.csv", spectra(fat), columns)
    result = run_train(table, store.root, "--target", "总 糖", "--target", "[bold]kind", *PLS)
    assert "'[/rich]'" in result.stdout
    outputs = store.load("meat").run(spectra([8, 22], seed=5).astype("f4"), np.empty((2, 0)))
    np.testing.assert_allclose(outputs["总 糖"], [8, 22], atol=1)
    assert outputs["[bold]kind"].argmax(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize(("samples", "fit"), [(4, False), (8, True)])
def test_two_samples_a_class_train_but_must_rule_out_luck(tmp_path, store, samples, fit):
    kinds = np.arange(samples) // 2
    columns = {"fat": np.repeat(kinds, 5), "sample_id": np.repeat(range(samples), 5)}
    table = write_table(tmp_path / "t.csv", spectra(50 * kinds, scans=5), columns)
    run_train(table, store.root, *FAT)
    assert store.load("meat").manifest.fit_for_use is fit


@pytest.mark.parametrize("values", [np.arange(40) / 3, ["rare"] * 6 + ["usual"] * 34])
def test_a_model_of_noise_is_unfit(tmp_path, store, values):
    table = write_table(tmp_path / "t.csv", spectra([10] * 40), {"fat": values})
    assert "Not fit for use" in run_train(table, store.root, *FAT).stdout
    assert not store.manifest("meat").fit_for_use


def test_the_time_budget_is_shared_among_the_targets(tmp_path, store, monkeypatch):
    pls, budgets = find_recipe("pls"), []

    def fit(data, options, run):
        budgets.append(run.time_budget)
        return pls.fit(data, options, run)

    monkeypatch.setattr(training, "find_recipe", lambda name: Recipe("", fit, pls.defaults))
    table = fat_table(tmp_path / "t.csv", water=range(30))
    run_train(table, store.root, *FAT, "--target", "water", "--time-budget", 1000)
    assert 400 < budgets[0] < 500 < budgets[1] < 1000  # The first leaves its unused time.


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"fat": [1.5, 2, 3, 4, 5]}, FAT, "Too few samples: 'fat' has 5"),
        (
            {"fat": range(12), "sample_id": "aabbccddeeff"},
            FAT,
            "has 6, .* 12 scans include repeats",
        ),
        ({"fat": [2.5] * 12}, FAT, "'fat' is constant: it is 2.5"),
        ({"fat": "a" * 12}, FAT, "'fat' is constant: it is 'a'"),
        ({"fat": "aaaaaabbbbbc"}, FAT, r"only one sample \(repeat scans count once\) is of 'c'"),
        ({"water": range(12)}, FAT, "no column 'fat'.*Its columns are 'water'"),
        ({"fat": range(12)}, PLS, "Name a column with --target"),
        ({"fat": range(12)}, (*FAT, "--group", "lot"), "no column 'lot'"),
        ({"fat": range(12)}, (*FAT, "--covariate", "Fat"), "named twice"),
        ({"fat": range(12), "t": [20] * 12}, (*FAT, "--covariate", "t"), "'t' is constant"),
        ({"status": range(12)}, ("--target", "status"), "cannot be called 'status'"),
        ({"fat": range(12)}, (*FAT, "--unit", "oil=%"), "'oil', which is not a target"),
        ({"fat": range(12)}, (*FAT, "--unit", "%"), "TARGET=VALUE"),
        ({"fat": range(12)}, (*FAT, "--kind", "fat=text"), "TARGET=class or TARGET=number"),
        ({"fat": "ab" * 6}, (*FAT, "--pure-class", "c"), "The classes are 'a', 'b'"),
        ({"fat": range(12)}, (*FAT, "--recipe", "plsr"), "no recipe 'plsr'.*pls"),
        ({"fat": range(12)}, (*FAT, "--as-published"), "no published settings"),
        ({"fat": range(12)}, (*FAT, "--time-budget", "nan"), "--time-budget is nan"),
    ],
)
def test_a_hopeless_training_stops_before_any_work(tmp_path, store, columns, options, message):
    count = len(next(iter(columns.values())))
    table = write_table(tmp_path / "t.csv", spectra(range(count)), columns)
    with pytest.raises(InvalidInputError, match=message):
        run_train(table, store.root, *options)
    assert not store.root.exists()


def test_options_come_from_toml_and_are_recorded(tmp_path, store):
    file = tmp_path / "o.toml"
    file.write_text("folds = 3\nwindows = [5]\n[pls]\nfolds = 4\n[cnnr]\nepochs = 2\n")
    run_train(fat_table(tmp_path / "t.csv"), store.root, *FAT, "--options", file)
    options = store.manifest("meat").options
    assert (options["folds"], options["windows"]) == (4, [5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fold = 3", "no option 'fold'. Did you mean 'folds'"),
        ("[plz]\nfolds = 3", "no option 'plz'. The options are: max_components"),
        ("folds = 1", "folds is '1'.*greater than or equal to 2"),
        ("folds 3", "not valid TOML.*line 1"),
    ],
)
def test_bad_options_are_explained(tmp_path, text, message):
    (tmp_path / "o.toml").write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        recipe_options("pls", tmp_path / "o.toml")
