import shutil

import pytest

from app.errors import UnavailableError
from app.models.package import pack
from app.models.store import ModelStore, Pointer
from app.quality.versions import adding
from tests.quality.plant import ANN, Plant
from tests.support.calibrations import body, publish
from tests.support.server import Server, overtone

MOISTURE = "/api/v1/tasks/moisture"


def test_a_corrupt_model_is_reported_leaves_the_others_serving_and_returns_once_mended(
    store, tmp_path
):
    graph = store / "oven/1/model.onnx"
    whole = graph.read_bytes()
    graph.write_bytes(whole[: len(whole) // 2])
    (store / "grain/1/manifest.json").write_text("{")
    with Server(tmp_path, store) as server:
        broken = {
            b["task"]: b["cause"] for b in server.client.get("/api/v1/tasks").json()["broken"]
        }
        assert ("SHA-256" in broken["oven"], "manifest.json" in broken["grain"]) == (True, True)
        assert "model cannot serve" in server.log.read_text()
        assert server.predict("moisture", body()).status_code == 200
        request = body(covariates={"temperature": 20})
        assert server.predict("oven", request).status_code == 503
        graph.write_bytes(whole)
        assert server.predict("oven", request).status_code == 200


def test_new_tasks_and_versions_are_noticed_and_a_half_written_one_is_not_served(store, tmp_path):
    def version(**query):
        return server.predict("moisture", body(), params=query).json()["model"]["version"]

    with Server(tmp_path, store) as server:
        shutil.copytree(store / "moisture", store / "copy")
        assert server.predict("copy", body()).status_code == 200

        assert publish(store, "moisture", seed=2) == 2
        assert (version(), version(version=2)) == ("1", "2")

        (store / "moisture/3").mkdir()
        shutil.copy(store / "moisture/2/manifest.json", store / "moisture/3")
        promotion = {"version": 3, "reason": "a test"}
        assert server.client.post(f"{MOISTURE}/promote", json=promotion).status_code == 409
        shutil.copy(store / "moisture/2/model.onnx", store / "moisture/3")
        assert server.client.post(f"{MOISTURE}/promote", json=promotion).status_code == 200
        assert version() == "3"

        ModelStore(store).point("moisture", Pointer(1))
        (broken,) = server.client.get("/api/v1/tasks").json()["broken"]
        assert (version(), "no promotion is on record" in broken["cause"]) == ("3", True)
        assert "version 3 still serves" in " ".join(server.run("models", "list").stdout.split())


def test_a_package_from_a_laptop_is_added_once_waits_and_reaches_every_replica(
    store, database_url, tmp_path
):
    laptop, file = tmp_path / "laptop", tmp_path / "model.zip"
    publish(laptop, "moisture", seed=2)
    (laptop / "moisture/1/report.html").write_text("<script>document.title = 'ran'</script>")
    overtone("models", "pack", "moisture", "1", "--output", file, store=laptop, cwd=laptop)
    assert [path.name for path in laptop.iterdir() if not path.name.startswith(".")] == ["moisture"]
    (tmp_path / "second").mkdir()
    with (
        Server(tmp_path, store, database_url) as first,
        Server(tmp_path / "second", store, database_url) as second,
    ):

        def upload(content, task="moisture", **options):
            address = f"/api/v1/tasks/{task}/versions?reason=New+season"
            return first.client.post(address, content=content, **options)

        before = sorted(store.rglob("[!.]*"))
        refused = [upload(file.read_bytes()[:-40]), upload(file.read_bytes(), "grain")]
        assert [each.json()["code"] for each in refused] == [
            "not_a_package",
            "package_of_another_task",
        ]
        assert sorted(store.rglob("[!.]*")) == before

        url = str(second.client.base_url)
        added = overtone("models", "add", file, "--url", url, "--reason", "New season", cwd=laptop)
        assert "Added as moisture version 2" in added.stdout
        again = upload(file.read_bytes())
        assert (again.status_code, again.json()["version"], again.json()["new"]) == (
            200,
            "2",
            False,
        )
        (entry,) = first.client.get("/api/v1/audit?action=model.add").json()["items"]
        assert (entry["reason"], entry["after"]["sha256"]) == ("New season", again.json()["sha256"])

        policy = first.client.get(f"{MOISTURE}/report?version=2").headers["content-security-policy"]
        assert policy.startswith("sandbox; default-src 'none'")
        assert first.predict("moisture", body()).json()["model"]["version"] == "1"
        second.client.post(f"{MOISTURE}/promote", json={"version": 2, "reason": "a test"})
        assert first.predict("moisture", body()).json()["model"]["version"] == "2"

        assert upload(file.read_bytes(), "corn").json()["serving"]
        assert second.predict("corn", body()).status_code == 200


def test_a_package_that_cannot_be_audited_leaves_no_version(store, database, monkeypatch):
    plant, packed = Plant(store, database), pack(store / "oven/1")

    def refuse(*arguments, **options):
        raise UnavailableError("The disk is full.")

    with monkeypatch.context() as patched:
        patched.setattr(adding, "record_change", refuse)
        with pytest.raises(UnavailableError):
            adding.add_package(plant, ANN, "moisture", packed)
    assert plant.store.versions("moisture") == [1]
    assert adding.add_package(plant, ANN, "moisture", packed).version == "2"
    shutil.rmtree(store / "moisture/2")  # Records may name it, so its number is not given again.
    assert adding.add_package(plant, ANN, "moisture", packed).version == "3"
