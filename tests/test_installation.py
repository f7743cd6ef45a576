"""The package as others get it: a wheel, a git URL, the image's own commands."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tests.support.server import Server, environment

ROOT = Path(__file__).resolve().parents[1]
SHIPPED_TASKS = ["guzheng", "indigo", "starch", "tobacco", "wool"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def image(tmp_path):
    """The Dockerfile's build stage, run in a folder that holds what .dockerignore lets in."""
    source, prefix = tmp_path / "source", tmp_path / "overtone"
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if name.endswith("/") else shutil.copy)(ROOT / name, source / name)
    for step in re.findall(r"^RUN (.*)", DOCKERFILE.split("FROM")[1], re.MULTILINE):
        step = re.sub("^python", sys.executable, step).replace("/opt/overtone", str(prefix))
        run(*step.split(), cwd=source)
    shutil.rmtree(source)
    return prefix / "bin"


def assert_serves(programs, folder):
    folder.mkdir()
    with Server(folder, "models_store", program=programs / "overtone") as server:
        get = server.client.get
        assert [each["task"] for each in get("/api/v1/tasks").json()["tasks"]] == SHIPPED_TASKS
        reply = server.predict("wool", get("/api/v1/tasks/wool/example").json()).json()
        assert get(f"/api/v1/predictions/{reply['results'][0]['id']}").json()["status"] == "ok"
        assert [get(page).status_code for page in ("/", "/docs")] == [200, 200]
        _, *check = json.loads(re.search(r"HEALTHCHECK.*\n.*CMD (.*)", DOCKERFILE)[1])
        run(programs / "python", *check, env=environment(port=server.port))


def test_the_image_a_wheel_and_a_git_url_all_serve_without_the_training_libraries(image, tmp_path):
    installed = {
        each["name"].lower() for each in json.loads(run(image / "pip", "list", "--format=json"))
    }
    assert installed.isdisjoint({"torch", "scikit-learn", "scipy", "pandas"})
    assert_serves(image, tmp_path / "from-image")
    helped = subprocess.run(
        [image / "overtone", "train", "a.csv", "--task", "wool"], capture_output=True, text=True
    )
    assert 'pip install ".[train]"' in helped.stderr

    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    for name, package in {"from-wheel": wheel, "from-git": f"git+{ROOT.as_uri()}"}.items():
        run(image / "pip", "install", "--no-deps", "--force-reinstall", package)
        assert_serves(image, tmp_path / name)


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("deploy/kubernetes/*.yaml")), ids=lambda p: p.name
)
def test_the_kubernetes_manifests_fit_the_schema(path):
    for manifest in yaml.safe_load_all(path.read_text()):
        kubernetes_validate.validate(manifest, "1.33", strict=True)
        manifest["spec"]["misspelt"] = True
        with pytest.raises(kubernetes_validate.ValidationError):
            kubernetes_validate.validate(manifest, "1.33", strict=True)
