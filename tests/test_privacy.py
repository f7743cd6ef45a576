import re
import shutil
from pathlib import Path

import psutil

from tests.support.calibrations import body
from tests.support.fixtures import need
from tests.support.server import Server

APP = Path(__file__).resolve().parents[1] / "app"


def test_the_service_connects_to_nothing_but_its_database(store, empty_database_url, tmp_path):
    trace = tmp_path / "trace"
    calls = "trace=connect,sendto,sendmsg,sendmmsg,listen"
    launcher = (
        need(shutil.which("strace"), "strace"),
        "-fq",
        "--seccomp-bpf",
        "-e",
        calls,
        "-o",
        trace,
    )
    with Server(tmp_path, store, empty_database_url, launcher=launcher) as server:
        try:
            for task in server.client.get("/api/v1/tasks").json()["tasks"]:
                example = server.client.get(f"/api/v1/tasks/{task['task']}/example").json()
                server.predict(task["task"], example).raise_for_status()
            server.predict("moisture", body(sample_id=f"{server.url}/a-name-like-an-address"))
            for page in ("/", "/docs", "/openapi.json", "/metrics", "/api/v1/export"):
                server.client.get(page).raise_for_status()
        finally:
            psutil.Process(server.process.pid).children()[0].terminate()
            server.process.wait(40)
    seen = trace.read_text()
    assert "listen(" in seen
    allowed = set(re.findall(r":(\d+)/", empty_database_url))
    assert set(re.findall(r"sin6?_port=htons\((\d+)\)", seen)) == allowed


def test_the_service_imports_nothing_of_training_and_no_pickle():
    heavy = re.compile(
        r"^\s*(?:from|import) (training|torch|sklearn|scipy|pandas|onnx|pickle)\b", re.M
    )
    found = [(p.name, name) for p in APP.rglob("*.py") for name in heavy.findall(p.read_text())]
    # A package's graph is inspected in a process of its own.
    assert found == [("package_trial.py", "onnx")]
