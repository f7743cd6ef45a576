"""Calibrations through the API, with real trainers."""

import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np
import psutil
import pytest

from app.calibrating import workspace
from app.errors import TooLargeError
from app.history.backups import back_up, restore
from app.history.schema import open_database
from app.history.tables.calibrations import calibration_contents, trainers
from app.history.training_jobs import list_jobs, move_job, record_heartbeat
from app.models.store import ModelStore
from app.prediction.site import LocalSite
from tests.support.calibrations import AXIS, body, dataset
from tests.support.server import OVERTONE, Server, environment, eventually

DATA = dataset("moisture", count=40, seed=5)
NAMES = [f"S{row}" for row in range(len(DATA))]
PLAN = {"targets": [{"name": "water"}], "recipe": "pls"}


def csv(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows]).encode()


def spectra_file(spectra=DATA.spectra):
    return csv(["sample_id", *AXIS], ([n, *s] for n, s in zip(NAMES, spectra, strict=True)))


def lab_file(rows=slice(None)):
    values = list(zip(NAMES, DATA.target.values.round(2), "AB" * 20, strict=True))
    return csv(["Sample", "Water (%)", "farm"], values[rows])


class Calibration:
    def __init__(self, server, task="flour"):
        self.client = server.client
        created = self.client.post("/api/v1/calibrations", json={"task": task})
        self.path = f"/api/v1/calibrations/{created.raise_for_status().json()['id']}"

    def send(self, method, rest="", **options):
        return self.client.request(method, self.path + rest, **options)

    def state(self):
        return self.send("GET").raise_for_status().json()

    def add(self, files, **query):
        return self.send("POST", "/files", files=[("file", each) for each in files], params=query)

    def plan(self, **plan):
        self.send("PUT", "/plan", json={"plan": plan}).raise_for_status()

    def preview(self):
        eventually(lambda: self.state()["reading"]["state"] in ("done", "failed"), 120)
        assert self.state()["reading"]["failure"] is None
        return self.send("GET", "/preview").json()

    def train(self):
        self.send("POST", "/train", json={"reason": "A trial."}).raise_for_status()

    def training(self, *states):
        return eventually(
            lambda: (job := self.state()["trainings"][0])["state"] in states and job, 180
        )


def ready(server, **plan):
    calibration = Calibration(server)
    calibration.plan(**PLAN | plan)
    calibration.add([("scans.csv", spectra_file()), ("lab.csv", lab_file())]).raise_for_status()
    return calibration


@contextmanager
def trainer_for(server):
    settings = environment(store=server.store, database_url=server.database_url, trainer_niceness=1)
    process = psutil.Popen([OVERTONE, "trainer"], env=settings, stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
        process.wait(40)


def have_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return eventually(lambda: all(map(ended, processes)))


def test_files_in_any_order_become_a_preview_and_then_a_version(server):
    spoiled = DATA.spectra.copy()
    spoiled[7, 30:34] += 0.05
    calibration = Calibration(server)
    calibration.add([("may.csv", lab_file(slice(20))), ("june.csv", lab_file(slice(20, 39)))])
    calibration.add([("scans.csv", spectra_file(spoiled)), ("README.txt", b"Flour.\nFrom May.\n")])
    assert not calibration.state()["has_trainer"]
    with trainer_for(server):
        preview = calibration.preview()
        state = calibration.state()
        assert state["has_trainer"]
        assert [each["role"] for each in state["files"]] == [
            *["references"] * 2,
            "spectra",
            "unused",
        ]
        assert "to 39 of 40 scans" in preview["notes"][0]
        columns = {each["name"]: each for each in preview["columns"]}
        assert (columns["Water"]["unit"], columns["farm"]["kind"]) == ("%", "class")
        assert columns["Water"]["values"] == [*DATA.target.values[:39].round(2), None]
        plots = preview["plots"]
        assert np.argmax(plots["q"]) == 7 and plots["q"][7] > 1 > np.median(plots["q"])
        steps = np.frombuffer(calibration.send("GET", "/spectra").content, "<u2").reshape(40, -1)
        low, high = np.array(plots["ranges"]).T[..., None]
        np.testing.assert_allclose(low + steps / 65535 * (high - low), spoiled, atol=1e-5)

        calibration.plan(**PLAN, exclude={"s7": "A bubble.", "elsewhere": "Not in these files."})
        calibration.train()
        assert calibration.add([("late.csv", b"")]).json()["code"] == "training_under_way"
        assert np.flatnonzero(calibration.preview()["plots"]["excluded"]).tolist() == [7]
        job = calibration.training("done", "failed")
    assert job["failure"] is None
    assert (job["trained"]["version"], job["trained"]["samples"]) == ("1", 38)
    assert ModelStore(server.store).manifest("flour").data.excluded == {"S7": "A bubble."}
    (result,) = server.predict("flour", body(11.0)).json()["results"]
    assert result["predictions"]["water"]["value"] == pytest.approx(11, abs=0.3)
    (added,) = server.client.get("/api/v1/audit", params={"task": "flour"}).json()["items"]
    assert (added["action"], added["actor"], added["reason"]) == ("model.add", "local", "A trial.")
    assert not calibration.state()["has_trainer"]


def test_the_history_extends_the_serving_model(store, tmp_path):
    with Server(tmp_path, store, trainer=True, trainer_niceness=0) as server:
        calibration = Calibration(server, "Moisture")
        nothing = calibration.send("POST", "/history", json={})
        assert nothing.json()["code"] == "no_history_to_train_on"
        values = {f"N{seed}": 9.0 + seed for seed in range(6)}
        scans = [body(v, seed=at, sample_id=n) for at, (n, v) in enumerate(values.items())]
        server.predict("moisture", {"spectra": scans}).raise_for_status()
        lab = [{"task": "moisture", "sample_id": n, "value": v} for n, v in values.items()]
        server.client.post("/api/v1/references", json=lab).raise_for_status()
        assert calibration.send("POST", "/history", json={"extend": True}).json()["scans"] == 6
        calibration.train()
        preview = calibration.preview()
        assert preview["failure"] is None
        assert sorted(preview["plots"]["names"][90:]) == list(values)
        trained = calibration.training("done", "failed")["trained"]
        assert (trained["version"], trained["samples"]) == ("2", 96)
        assert calibration.state()["serving"] == "1"


def test_a_job_that_is_cancelled_or_dies_is_reported_and_leaves_nothing(store, tmp_path):
    with Server(tmp_path, store) as server, trainer_for(server) as trainer:
        calibration = ready(server, recipe="auto")
        calibration.preview()

        def start():
            calibration.train()
            eventually(lambda: calibration.state()["trainings"][0]["stage"], 120)
            return trainer.children(recursive=True)

        processes = start()
        assert processes[0].nice() == max(1, trainer.nice())
        calibration.send("POST", "/cancel").raise_for_status()
        assert have_ended(processes) and calibration.training("cancelled")

        processes = start()
        processes[0].kill()
        assert "killed by signal 9" in calibration.training("failed")["failure"]["cause"]
        assert have_ended(processes)

        processes = start()
        trainer.kill()
        assert calibration.training("failed")["failure"]["code"] == "trainer_died"
        assert have_ended(processes)
        assert "flour" not in ModelStore(store).tasks()


def test_the_services_own_trainer_ends_with_it_and_its_job_is_taken_up_again(store, tmp_path):
    with Server(tmp_path, store, trainer=True, trainer_niceness=0) as server:
        service = psutil.Process(server.process.pid)
        calibration = Calibration(server)
        assert eventually(lambda: calibration.state()["has_trainer"]) and not service.children()
        calibration = ready(server)
        calibration.train()
        calibration.training("running")
        processes = service.children(recursive=True)
        server.kill()
        assert processes and have_ended(processes)
        server.start()
        assert calibration.training("done", "failed")["trained"]["version"] == "1"


def test_a_job_whose_machine_is_gone_is_reported(server):
    calibration = ready(server)
    calibration.train()
    with open_database(server.database_url) as database:
        with database.write() as connection:
            (job,) = list_jobs(connection, kind="training")
            record_heartbeat(connection, "far")
            move_job(connection, job.id, ["waiting"], "running", trainer="far")
        assert calibration.state()["trainings"][0]["state"] == "running"
        with database.write() as connection:
            connection.execute(trainers.update().values(seen_at=datetime(2020, 1, 1, tzinfo=UTC)))
    assert calibration.state()["trainings"][0]["failure"]["code"] == "trainer_died"


def test_what_is_refused_changes_nothing(shared_server):
    calibration = ready(shared_server)
    before = calibration.state()
    refusals = {
        "file_name_taken": calibration.add([("new.csv", b"1"), ("LAB.csv", b"2")]),
        "bad_file_name": calibration.add([("../lab.csv", b"1")]),
        "calibration_changed": calibration.send("PUT", "/plan", json={"plan": {}, "based_on": 1}),
        "invalid_string_too_short": calibration.send(
            "PUT", "/plan", json={"plan": {"exclude": {"S1": " "}}}
        ),
        "no_calibration_file": calibration.send(
            "PATCH", "/files", json={"ids": ["1"], "role": None}
        ),
        "nothing_to_cancel": calibration.send("POST", "/cancel"),
    }
    assert [reply.json()["code"] for reply in refusals.values()] == list(refusals)
    assert calibration.state() == before
    files = calibration.add([("LAB.csv", b"2")], replace=True).json()["files"]
    assert [(each["name"], each["size"]) for each in files][1:] == [("LAB.csv", 1)]
    assert calibration.send("DELETE").status_code == 204
    assert calibration.send("GET").status_code == 404


def test_files_are_limited_backed_up_and_deleted_whole(database, tmp_path, monkeypatch):
    store = ModelStore(tmp_path / "store")
    id = workspace.create_workspace(LocalSite(store, database), "me", "flour")
    content = np.random.default_rng(0).bytes(3 * 2**20 + 1)
    workspace.add_files(database, id, [(content, "scans.spc")])
    monkeypatch.setattr(workspace, "MOST_BYTES", 4 * 2**20)
    with pytest.raises(TooLargeError, match="at most 4 MB"):
        workspace.add_files(database, id, [(content, "more.spc")])

    def stored(database):
        with database.read() as connection:
            parts = connection.execute(calibration_contents.select().order_by("part"))
            return b"".join(each.content for each in parts)

    back_up(store, database, tmp_path / "backup", int)
    with open_database(f"sqlite:///{tmp_path / 'restored.db'}") as restored:
        restore(tmp_path / "backup", ModelStore(tmp_path / "restored"), restored, int)
        assert stored(restored) == content
    workspace.delete_workspace(database, id)
    assert stored(database) == b""
