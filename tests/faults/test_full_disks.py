"""Disks that are really full: small tmpfs mounts, which need root."""

import subprocess
from contextlib import suppress

import pytest

from tests.support.calibrations import body
from tests.support.server import Server, overtone


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with (disk / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while file.write(bytes(65536)):
            pass
    return disk / "filler"


def test_readiness_fails_for_as_long_as_predictions_do(trained_store, disk, tmp_path):
    with Server(tmp_path, trained_store, f"sqlite:///{disk}/history.db") as server:
        filler = fill(disk)
        answered = 0
        while server.predict("moisture", body()).is_success:
            answered += 1
        for _ in range(8):
            assert not server.is_ready()
            assert server.predict("moisture", body()).status_code == 503
        filler.unlink()
        assert server.is_ready()
        assert server.predict("moisture", body()).is_success
        assert len(server.records()) == answered + 1


def test_a_full_store_is_named(trained_store, disk, tmp_path):
    package = tmp_path / "moisture.zip"
    overtone("models", "pack", "moisture", 1, "--output", package, store=trained_store)
    with Server(tmp_path, disk / "store") as server:

        def add():
            route, headers = "/api/v1/tasks/moisture/versions", {"Content-Type": "application/zip"}
            return server.client.post(
                f"{route}?reason=First", content=package.read_bytes(), headers=headers
            )

        filler = fill(disk)
        assert "No space left" in add().json()["cause"]
        filler.unlink()
        assert add().json()["version"] == "1"


def test_a_full_temporary_folder_is_named(trained_store, disk, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(disk))
    with Server(tmp_path, trained_store) as server:

        def send_cube():
            parts = {"header": ("cube.hdr", b"ENVI"), "data": ("cube.raw", bytes(2_000_000))}
            return server.client.post("/api/v1/tasks/starch/cubes", files=parts)

        assert send_cube().status_code == 422  # Python settles on its temporary folder here.
        fill(disk)
        refused = send_cube()
        assert (refused.status_code, refused.json()["code"]) == (503, "disk_full")
