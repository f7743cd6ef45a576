"""The Dockerfile's two images, built and run by podman. `make test-images` runs these.

No registry is asked: a Debian with Python stands in for the base image, and the dependencies come
from a folder of wheels. The containers have no network.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.calibrations import body
from tests.support.fixtures import need
from tests.support.server import eventually, overtone

pytestmark = pytest.mark.images

ROOT = Path(__file__).resolve().parents[2]
BASE = re.search(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
# podman's own limits are higher than some machines allow.
LIMITS = ["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"]
CONFINED = ["--network", "none", "--read-only", "--tmpfs", "/tmp", "--cap-drop", "all", *LIMITS]
REQUEST = """
import sys, urllib.request as http
route, key, kind = sys.argv[1:]
headers = {"Authorization": f"Bearer {key}", "Content-Type": kind}
request = http.Request(f"http://127.0.0.1:8000/api/v1/{route}", sys.stdin.buffer.read() or None, headers)
print(http.urlopen(request).read().decode())
"""  # noqa: E501


def run(*command, given=b"", check=True):
    done = subprocess.run(command, input=given, capture_output=True, cwd=ROOT)
    assert not check or done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]
    return done


class Podman:
    """With a storage of its own, so that the stand-in never passes for the real base image."""

    def __init__(self, folder):
        self._command = ["podman", "--root", folder / "root", "--runtime", "runc"]

    def __call__(self, *arguments, **options):
        return run(*self._command, *arguments, **options)

    @contextmanager
    def running(self, image, volume):
        name = f"overtone-{uuid.uuid4().hex}"
        self("run", "--detach", "--name", name, "--volume", f"{volume}:/data", *CONFINED, image)
        try:
            yield name
        finally:
            self("stop", "--time", "30", name)

    def wait_until_healthy(self, name):
        eventually(lambda: not self("healthcheck", "run", name, check=False).returncode, 90)

    def ask(self, name, key, route, content=b"", kind="application/json"):
        python = ["exec", "--interactive", name, "python", "-c", REQUEST, route, key, kind]
        return json.loads(self(*python, given=content).stdout)


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    for program in ("podman", "runc", "mmdebstrap"):
        need(shutil.which(program), program)
    folder = tmp_path_factory.mktemp("images")
    packages = "--include=python3,python3-venv,python-is-python3,passwd"
    sources = Path("/etc/apt").glob("sources.list.d/debian.sources")
    run("mmdebstrap", "--variant=apt", packages, "bookworm", folder / "base.tar", *sources)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = ["hatchling", *project["dependencies"], *project["optional-dependencies"]["train"]]
    wheel = [sys.executable, "-m", "pip", "wheel", "--constraint", "constraints.txt"]
    run(*wheel, "--wheel-dir", folder / "wheels", *wanted)

    podman = Podman(folder)
    variables = ["PATH=/usr/sbin:/usr/bin", "PIP_NO_INDEX=1", "PIP_FIND_LINKS=/wheels"]
    variables.append("PIP_COMPILE=0")  # This saves a minute.
    changes = [f"--change=ENV {variable}" for variable in variables]
    podman("import", *changes, folder / "base.tar", BASE)
    build = ["build", "--pull=never", "--layers", "--format=docker", "--network=none", *LIMITS]
    build += ["--volume", f"{folder / 'wheels'}:/wheels:ro"]
    podman(*build, "--tag", "service", ".")
    podman(*build, "--tag", "trainer", "--target", "trainer", ".")
    yield podman
    podman("rm", "--all", "--force")
    podman("rmi", "--all", "--force")
    shutil.rmtree(folder / "wheels")


def test_a_site_is_whole_after_a_new_start_on_its_volume(podman, trained_store, tmp_path):
    package = tmp_path / "moisture.zip"
    overtone("models", "pack", "moisture", 1, "--output", package, store=trained_store)
    scan = json.dumps(body(sample_id="A")).encode()
    with podman.running("service", "site") as first:
        podman.wait_until_healthy(first)
        assert podman("exec", first, "id", "-u").stdout.strip() == b"10001"
        assert podman("exec", first, "touch", "/opt/overtone/x", check=False).returncode
        created = podman("exec", first, "overtone", "keys", "create", "me", "--role", "admin")
        key = created.stdout.decode().strip()
        adding = "tasks/moisture/versions?reason=First"
        added = podman.ask(first, key, adding, package.read_bytes(), "application/zip")
        assert added["version"] == "1"
        (answered,) = podman.ask(first, key, "tasks/moisture/predict", scan)["results"]
        assert answered["status"] == "ok"
    assert podman("inspect", "--format", "{{.State.ExitCode}}", first).stdout.strip() == b"0"

    with podman.running("service", "site") as second:
        podman.wait_until_healthy(second)
        stored = podman.ask(second, key, f"predictions/{answered['id']}")
        assert stored["predictions"] == answered["predictions"]
        (again,) = podman.ask(second, key, "tasks/moisture/predict", scan)["results"]
        assert again["predictions"] == answered["predictions"]


def test_only_the_trainer_can_train(podman):
    script = (
        "overtone simulate tobacco --samples 30 --output lab.csv && "
        "overtone train lab.csv --task leaf --target nicotine --recipe pls"
    )
    assert b"version 1" in podman("run", "--rm", *CONFINED, "trainer", "sh", "-c", script).stdout
    refused = podman("run", "--rm", *CONFINED, "service", "sh", "-c", script, check=False)
    assert b'pip install ".[train]"' in refused.stderr
