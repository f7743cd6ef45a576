import shutil

from app.models.store import ModelStore
from tests.support.calibrations import body, publish
from tests.support.server import Server, eventually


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

        models = ModelStore(store)
        (store / "moisture/3").mkdir()
        shutil.copy(store / "moisture/2/manifest.json", store / "moisture/3")
        models.point("moisture", models.promoted("moisture", 3))
        assert server.client.get("/api/v1/tasks").json()["broken"][0]["task"] == "moisture"
        assert version() == "1"
        shutil.copy(store / "moisture/2/model.onnx", store / "moisture/3")
        eventually(lambda: version() == "3")
