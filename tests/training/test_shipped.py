import re
from collections import Counter

import numpy as np
import pytest

from app.models.store import SHIPPED_STORE, ModelStore
from app.prediction.pipeline import predict
from app.spectra.readers import read_file
from tests.training.tables import fat_table
from training import shipped
from training.data.loading import load_dataset
from training.simulation.simulator import simulate
from training.simulation.tasks import DESCRIPTIONS
from training.tasks import TASKS
from training.train import train

REAL = [
    ("wool", "textile-fibres/train.csv"),
    ("wool", "textile-fibres/test.csv"),
    ("wool", "sugarcane/Micronir1700rep1.CSV"),
    ("starch", "powders/train.csv"),
    ("starch", "powders/native"),
    ("tobacco", "leaf-powder/train.csv"),
    ("tobacco", "leaf-powder/test_60mesh.csv"),
    ("guzheng", "wood-paulownia/spectra.csv"),
]


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "store")


@pytest.mark.parametrize("task", DESCRIPTIONS)
def test_a_shipped_model_is_right_about_fresh_simulated_samples(task, store, tmp_path):
    model = store.load(task)
    assert (model.identity.trained_on, model.manifest.recipe) == ("simulated", TASKS[task].network)
    table = simulate(DESCRIPTIONS[task], 150, seed=2027)
    table.save(tmp_path / "fresh.csv")
    results = predict(model, read_file(tmp_path / "fresh.csv"))
    statuses = Counter(result.status for result in results)
    assert statuses["ok"] >= 0.85 * len(results)
    assert statuses["rejected"] <= 0.01 * len(results)

    for target in model.manifest.targets:
        answers = [
            (result.predictions[target.name], cell)
            for result, cell in zip(results, table.columns[target.name], strict=True)
            if result.predictions
        ]
        if target.kind == "class":
            assert np.mean([answer.label == cell for answer, cell in answers]) >= 0.88
            assert np.mean([cell in answer.plausible for answer, cell in answers]) >= 0.92
        else:
            value, low, high, lab = np.array(
                [(answer.value, *answer.interval, float(cell)) for answer, cell in answers]
            ).T
            assert np.sqrt(np.mean((value - lab) ** 2)) < lab.std() / 3
            assert np.mean((low <= lab) & (lab <= high)) >= 0.9


@pytest.mark.parametrize(("task", "name"), REAL)
def test_a_real_spectrum_gets_no_value_but_the_way_to_train(task, name, store, public_data):
    path = public_data / name
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    results = predict(store.load(task), [scan for file in files for scan in read_file(file)])
    assert {(result.status, result.predictions) for result in results} == {("rejected", None)}
    assert all(re.search(f"overtone train .* --task {task}", each.reasons[0]) for each in results)


def test_the_shipped_models_are_small_and_name_no_folder_of_the_machine_that_built_them():
    files = [path for task in DESCRIPTIONS for path in (SHIPPED_STORE / task / "1").iterdir()]
    assert sum(path.stat().st_size for path in files) < 15e6
    for path in files:
        assert not re.search(rb"/(tmp|home|work|Users)/\w+|site-packages", path.read_bytes())


def test_rebuilding_replaces_version_1_and_leaves_a_users_versions(tmp_path):
    data, _ = load_dataset(fat_table(tmp_path / "t.csv"), targets=["fat"])
    first, second = train(data, "pls"), train(data.take(np.arange(20)), "pls")
    store = ModelStore(tmp_path / "store", shipped=tmp_path / "store")
    shipped.install("meat", first, store.root)
    store.publish("meat", first.files)
    shipped.install("meat", second, store.root)
    assert [store.load("meat", version).manifest.data.scans for version in (1, 2)] == [20, 30]
    assert sorted(path.name for path in store.root.iterdir()) == [".meat.lock", "meat"]
