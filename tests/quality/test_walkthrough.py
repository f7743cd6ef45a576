"""Runs the walkthrough in docs/quality.md, line by line as it is written there."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from tests.support.calibrations import AXIS, band, scan
from tests.support.fixtures import need
from tests.support.server import Server

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "quality.md"


def write_files(folder):
    """The lamp is changed after week 1. Returns the last weeks' true moistures."""
    random = np.random.default_rng(3)
    axis = ",".join(f"{point:g}" for point in AXIS)
    for week, name in enumerate(["calibration", *(f"week{n}" for n in range(1, 7))]):
        truths = random.uniform(9, 15, 20) if week else random.uniform(8, 16, 80)
        lamp = (week > 1) * (0.008 * band(1450, 45) + 0.0004 * band(1600, 60))
        scans, labs = [f"sample_id,lot,{axis}"], ["sample_id,moisture"]
        for row, truth in enumerate(truths):
            values = ",".join(map(repr, (scan(truth, seed=[week, row]) + lamp).tolist()))
            scans.append(f"{name}-{row},{name},{values}")
            # The lab errs to each side in turn, so that chance makes no run of nine.
            labs.append(f"{name}-{row},{truth + (-1) ** row * random.uniform(0.03, 0.08):.3f}")
        if not week:
            scans = [f"{line},{lab.split(',')[1]}" for line, lab in zip(scans, labs, strict=True)]
        (folder / f"{name}.csv").write_text("\n".join(scans))
        (folder / f"{name}-lab.csv").write_text("\n".join(labs))
    return truths


def follow_the_manual(folder, server, running):
    """What each line printed."""
    printed = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line.replace("$API", f"{server.url}/api/v1"))
        if line == "overtone serve &":
            running.enter_context(server)
        elif program == "overtone":
            printed[line] = server.run(*arguments).stdout
        elif program == "curl":
            command = ["curl", "--silent", "--fail", "--noproxy", "*", *arguments]
            printed[line] = subprocess.check_output(command, cwd=folder, text=True)
        else:
            assert line.startswith("API=")
    return printed


def test_from_training_through_drift_and_promotion_to_rollback(tmp_path):
    need(shutil.which("curl"), "curl")
    truths = write_files(tmp_path)
    server = Server(tmp_path, tmp_path / "store")
    with ExitStack() as running:
        printed = follow_the_manual(tmp_path, server, running)
        audit = server.client.get("/api/v1/audit").json()["items"]
        replays = [
            server.client.get(f"/api/v1/predictions/{record['id']}/replay").json()["same"]
            for record in server.records()[::20]
        ]

    def output(part):
        (text,) = [text for line, text in printed.items() if part in line]
        return json.loads(text) if text.startswith("{") else text

    assert output('grain/chart"')["state"] == "in_control"
    assert {each["verdict"] for each in output("@week1.csv")["results"]} <= {"pass", "review"}
    assert "at most 15.5" in (tmp_path / "week1.html").read_text()
    assert "Matched 20" in output("lab import")
    (alarm,) = output("/alarms")["items"]
    assert (alarm["sample_id"], alarm["instrument_id"]) == ("week2-0", "line-1")
    assert "from 20 lab values" in output("slope-bias")
    assert output("chart?limit=20")["state"] == "in_control"
    assert "60 calibration samples are left out" in output("models compare")
    assert "line-1: its correction is refitted" in output("models promote")

    weeks = [output(f"@week{week}.csv") for week in range(2, 7)]
    made_by = [(each["model"]["version"], each["results"][0]["correction"]) for each in weeks]
    assert made_by == [("1", None), ("1", 1), ("1", 1), ("2", 2), ("1", 1)]
    values = [each["predictions"]["moisture"]["value"] for each in weeks[-1]["results"]]
    assert values == pytest.approx(truths, abs=0.15)
    assert replays == [True] * 6
    changes = [each["action"] for each in audit[::-1] if each["action"] != "lab_value.enter"]
    assert changes == [
        *("specification.set", "correction.set", "correction.set"),
        *("model.promote", "model.rollback"),
    ]
