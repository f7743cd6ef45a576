"""Runs the general model servers on Overtone's `starch` graph.

Each gets a virtual environment of its own, and runs in a network namespace that has only loopback:
KServe listens on every interface, and none of them can then report home.
"""

import json
import os
import signal
import subprocess
import sys
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import httpx

from app.models.store import SHIPPED_STORE
from benchmarks.wrk import ON_SERVER_CORE, Measured, measure
from tests.support.server import eventually

PORT = 8080
JSON = {"Content-Type": "application/json"}


@dataclass(frozen=True)
class Rival:
    title: str
    packages: tuple[str, ...]
    route: str
    body: str


RIVALS = {
    "fastapi": Rival("Plain FastAPI, `async def`", (), "/predict", '{"values": VALUES}'),
    "kserve": Rival(
        "KServe 0.21",
        ("kserve==0.21.0", "uvloop", "httptools"),
        "/v1/models/starch:predict",
        '{"instances": [VALUES]}',
    ),
    "mlserver": Rival(
        "MLServer 1.7.1",
        ("mlserver==1.7.1", "httptools"),
        "/v2/models/starch/infer",
        '{"inputs": [{"name": "spectra", "shape": [1, POINTS], "datatype": "FP32", '
        '"data": VALUES}]}',
    ),
    "mosec": Rival(
        "mosec, batching with a 1 ms wait",
        ("mosec==0.9.8", "msgspec", "numpy"),
        "/inference",
        '{"values": VALUES}',
    ),
}


def interpreter(name, environments):
    if not RIVALS[name].packages:
        return sys.executable
    folder = environments / name
    if not (folder / ".complete").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [folder / "bin/pip", "install", "--quiet"]
        subprocess.run([*install, "--upgrade", "pip"], check=True)  # An old one fails on MLServer.
        runtime = f"onnxruntime=={version('onnxruntime')}"
        subprocess.run([*install, runtime, *RIVALS[name].packages], check=True)
        (folder / ".complete").touch()
    return str(folder.absolute() / "bin/python")


def measure_rival(name, environments, values, **timing):
    """With 32 connections, and with one."""
    order = {"name": name, "python": interpreter(name, environments), "values": values, **timing}
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"']
    command = [*isolated, "sh", sys.executable, "-m", "benchmarks.rivals"]
    printed = subprocess.check_output(command, input=json.dumps(order), text=True)
    return [Measured(**each) for each in json.loads(printed)]


def measure_here(name, python, values, **timing):
    rival = RIVALS[name]
    url = f"http://127.0.0.1:{PORT}{rival.route}"
    body = rival.body.replace("VALUES", json.dumps(values)).replace("POINTS", str(len(values)))

    def answers():
        try:
            return httpx.post(
                url, content=body, headers=JSON, trust_env=False, verify=False
            ).is_success
        except httpx.TransportError:
            return False

    script = Path(__file__).with_name("peers") / f"{name}_peer.py"
    variables = {"PORT": str(PORT), "MODEL": str(SHIPPED_STORE / "starch/1/model.onnx")}
    with subprocess.Popen(
        [*ON_SERVER_CORE, python, script],
        env=os.environ | variables | {"OTEL_SDK_DISABLED": "true"},
        cwd=Path(python).parent,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as server:
        try:
            eventually(answers, seconds=90)
            return [
                measure(url, body.encode(), JSON, server.pid, connections=count, **timing)
                for count in (32, 1)
            ]
        finally:
            os.killpg(server.pid, signal.SIGKILL)


if __name__ == "__main__":
    print(json.dumps([asdict(each) for each in measure_here(**json.load(sys.stdin))]))
