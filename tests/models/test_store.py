import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError
from app.models import store as store_module
from app.models.store import ModelStore, Pointer


@pytest.fixture
def files(trained_store):
    def with_manifest(**changes):
        found = {path.name: path.read_bytes() for path in (trained_store / "moisture/1").iterdir()}
        manifest = json.loads(found["manifest.json"]) | changes
        return found | {"manifest.json": json.dumps(manifest).encode()}

    return with_manifest


@pytest.fixture
def shipped(tmp_path, files):
    folder = tmp_path / "shipped"
    ModelStore(folder, folder).publish("wool", files(trained_on="simulated"))
    (folder / "shipped.txt").write_text("wool/1\n")
    return ModelStore(tmp_path / "own", folder)


def test_what_was_trained_into_the_shipped_folder_shows_in_no_other_store(shipped, files, tmp_path):
    checkout = ModelStore(tmp_path / "shipped", tmp_path / "shipped")
    assert [checkout.publish(task, files()) for task in ("wool", "corn")] == [2, 1]
    other = ModelStore(tmp_path / "other", tmp_path / "shipped")
    assert (other.tasks(), other.versions("wool")) == (["wool"], [1])


def test_a_first_model_serves_and_a_second_waits(shipped, files):
    assert [shipped.publish("corn", files()) for _ in range(2)] == [1, 2]
    assert shipped.pointer("corn").version == 1
    assert shipped.tasks() == ["corn", "wool"]


def test_only_the_first_fit_measured_model_replaces_a_simulated_one(shipped, files):
    serving = []
    for changes in [{"trained_on": "simulated"}, {"fit_for_use": False}, {}, {}]:
        shipped.publish("wool", files(**changes))
        serving.append(shipped.pointer("wool").version)
    assert serving == [1, 1, 4, 4]


def test_rollback_retraces_the_promotions(shipped, files):
    for _ in range(3):
        shipped.publish("corn", files())
    for version in (3, 2):
        shipped.point("corn", shipped.promoted("corn", version))
    for version in (3, 1):
        shipped.point("corn", shipped.rolled_back("corn"))
        assert shipped.load("corn").identity.version == str(version)
    with pytest.raises(ConflictError):
        shipped.rolled_back("corn")


def test_versions_published_at_once_get_numbers_of_their_own(shipped, files):
    with ThreadPoolExecutor(4) as threads:
        versions = threads.map(lambda _: shipped.publish("corn", files()), range(8))
    assert sorted(versions) == list(range(1, 9))


def test_a_failed_write_leaves_no_version(shipped, files):
    with pytest.raises(TypeError):
        shipped.publish("corn", files() | {"last": None})
    assert shipped.tasks() == ["wool"]


@pytest.mark.parametrize("task", ["../corn", "a/b", "", ".hidden", "corn\n"])
def test_a_task_name_is_never_a_path(shipped, files, task):
    with pytest.raises(InvalidInputError):
        shipped.publish(task, files())
    with pytest.raises(NotFoundError):
        shipped.load(task)


def test_a_copied_folder_is_a_new_task(store):
    shutil.copytree(store / "moisture", store / "水分")
    assert ModelStore(store).load("水分").identity.task == "水分"


def test_an_altered_graph_does_not_load(store):
    graph = store / "moisture/1/model.onnx"
    graph.write_bytes(graph.read_bytes()[:-1] + b"!")
    with pytest.raises(BrokenModelError, match="SHA-256"):
        ModelStore(store).load("moisture")


def test_a_model_that_misses_its_known_answers_does_not_load(store):
    path = store / "moisture/1/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["known_answers"][-1]["outputs"]["moisture"][0] += 0.1
    path.write_text(json.dumps(manifest))
    with pytest.raises(BrokenModelError, match="known answers for moisture are off by"):
        ModelStore(store).load("moisture")


def test_a_task_is_found_only_by_its_own_name_where_the_file_system_ignores_case(
    shipped, files, monkeypatch
):
    shipped.publish("leaf", files())
    subfolders = store_module._subfolders

    def ignoring_case(parent, name):
        return subfolders(parent.with_name(parent.name.lower()), name)

    monkeypatch.setattr(store_module, "_subfolders", ignoring_case)
    assert ignoring_case(shipped.root / "Leaf", store_module.VERSION_NAME)
    with pytest.raises(NotFoundError, match=r"no task 'Leaf'. The tasks are: leaf"):
        shipped.load("Leaf")
    for task in ("Leaf", "WOOL"):
        with pytest.raises(ConflictError, match="only in how it is written"):
            shipped.publish(task, files())
    assert shipped.versions("leaf") == [1]


def test_a_folder_of_another_users_can_be_locked_and_says_why_it_cannot_change(shipped, files):
    shipped.publish("corn", files())
    (shipped.root / "corn").chmod(0o555)
    if os.access(shipped.root / "corn", os.W_OK):
        pytest.skip("permissions do not bind this user")
    with shipped.lock("corn"):
        assert shipped.load("corn")
    for change in (
        lambda: shipped.check_writable("corn"),
        lambda: shipped.publish("corn", files()),
        lambda: shipped.point("corn", Pointer(1)),
    ):
        with pytest.raises(ConflictError, match=r"Permission denied. Make the user"):
            change()
    (shipped.root / "corn").chmod(0)
    assert shipped.tasks() == ["corn", "wool"]
    with pytest.raises(BrokenModelError, match="cannot be read"):
        shipped.load("corn")
    (shipped.root / "corn").chmod(0o755)
