"""The store's folder is checked against the history."""

import json
import shutil

import pytest

from app.errors import BrokenModelError, ConflictError
from app.models.store import SHIPPED_STORE, ModelStore, Pointer
from app.prediction.catalogue import Catalogue
from app.prediction.replay import replay
from app.prediction.specification import Specification
from app.quality.specifications import set_specification
from app.quality.versions.promotion import list_versions, promote, rollback
from tests.quality.plant import ANN, Plant
from tests.support.calibrations import publish


def serving(catalogue, task="moisture"):
    catalogue.refresh()
    return catalogue.serving[task].model.identity.version


def test_a_pointer_that_moved_without_a_promotion_is_reported_and_not_followed(plant, store):
    running = Catalogue(plant.store)
    ModelStore(store).point("moisture", Pointer(publish(store, "moisture", seed=2), (1,)))
    restarted = Plant(store, plant.database)
    for catalogue in (running, Catalogue(restarted.store)):
        assert serving(catalogue) == "1"
        assert "names version 2, but no promotion is on record" in catalogue.broken["moisture"]
    assert len(list_versions(restarted.store, "moisture").problems) == 1

    promote(plant, ANN, "moisture", 1)
    assert (serving(running), running.broken, ModelStore(store).pointer("moisture")) == (
        "1",
        {},
        Pointer(1),
    )
    promote(plant, ANN, "moisture", 2)
    (store / "moisture/serving.json").write_text("{")
    assert (serving(running), "cannot be read" in running.broken["moisture"]) == ("2", True)
    assert rollback(plant, ANN, "moisture").serving == "1"


def test_an_overwritten_version_is_reported_and_does_not_serve(plant, store, tmp_path):
    result, running = plant.scan(12), Catalogue(plant.store)
    running.refresh()
    original = running.serving["moisture"].model.identity
    saved = shutil.copytree(store / "moisture", tmp_path / "saved")
    publish(tmp_path / "laptop", "moisture", seed=2)
    shutil.copytree(tmp_path / "laptop/moisture", store / "moisture", dirs_exist_ok=True)
    restarted = Catalogue(Plant(store, plant.database).store)
    for catalogue in (running, restarted):
        catalogue.refresh()
        assert "does not hold the model on record" in catalogue.broken["moisture"]
    assert running.serving["moisture"].model.identity == original
    assert "moisture" not in restarted.serving
    with pytest.raises(BrokenModelError, match="rename its folder to 2"):
        restarted.lane("moisture", 1)

    (store / "moisture/1").rename(store / "moisture/2")
    assert promote(plant, ANN, "moisture", 2).serving == "2"
    shutil.copytree(saved / "1", store / "moisture/1")
    assert replay(plant, result.id).same


def test_a_task_that_is_copied_in_serves_as_its_pointer_says_even_if_that_comes_last(
    plant, store, tmp_path
):
    running, laptop = Catalogue(plant.store), shutil.copytree(store / "moisture", tmp_path / "corn")
    shutil.copytree(laptop / "1", laptop / "2")
    shutil.copytree(laptop, store / "corn")
    assert serving(running, "corn") == "1"
    ModelStore(store).point("corn", Pointer(2, (1,)))
    assert (serving(running, "corn"), running.broken) == ("2", {})
    assert [each.subject for each in plant.audit("model.found")] == ["version 1 to version 2"]
    ModelStore(store).point("corn", Pointer(1))
    assert serving(running, "corn") == "2"


def measured_indigo(store, unit):
    """The shipped model, as if it had been trained on a plant's own spectra."""
    files = {path.name: path.read_bytes() for path in (SHIPPED_STORE / "indigo/1").iterdir()}
    manifest = json.loads(files["manifest.json"]) | {"trained_on": "measured"}
    manifest["targets"][0]["unit"] = unit
    return ModelStore(store).publish(
        "indigo", files | {"manifest.json": json.dumps(manifest).encode()}
    )


def test_a_model_that_takes_over_a_shipped_task_is_audited_once(plant, store):
    measured_indigo(store, "g/kg")
    replicas = [plant, Plant(store, plant.database)]
    plant.store.record_new()
    assert [each.model("indigo").identity.version for each in replicas] == ["2", "2"]
    (entry,) = plant.audit("model.take_over")
    assert (entry.task, entry.before["version"], entry.after["version"]) == ("indigo", 1, 2)

    rollback(plant, ANN, "indigo")
    ModelStore(store).point("indigo", Pointer(2, (1,)))
    assert Plant(store, plant.database).model("indigo").identity.version == "1"


def test_no_model_takes_over_limits_that_are_in_another_unit(plant, store):
    set_specification(plant, ANN, "indigo", Specification(limits={"indigo": {"low": 3.9}}))
    version = measured_indigo(store, "%")
    plant.store.record_new()
    assert plant.model("indigo").identity.version == "1"
    with pytest.raises(ConflictError, match="in '%'"):
        promote(plant, ANN, "indigo", version)
