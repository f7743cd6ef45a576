"""Runs the walkthrough in docs/quality.md, line by line as it is written there."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tests.support.calibrations import AXIS, band, scan
from tests.support.fixtures import need
from tests.support.server import Server

DAYS = ("mon", "tue", "wed", "thu", "fri")
MANUAL = Path(__file__).resolve().parents[2] / "docs" / "quality.md"


def write_files(folder):
    """The lamp is changed after week 1. Returns each week's true moistures."""
    random = np.random.default_rng(3)
    every = []
    axis = ",".join(f"{point:g}" for point in AXIS)
    for week, name in enumerate(["calibration", *(f"week{n}" for n in range(1, 8))]):
        truths = random.uniform(9, 14.5, 20) if week else random.uniform(8, 16, 80)
        lamp = (week > 1) * (0.0008 * np.sin(AXIS / 25) + 0.001 * band(1450, 45))
        scans, labs = [f"sample_id,lot,{axis}"], ["sample_id,moisture"]
        for row, truth in enumerate(truths):
            values = ",".join(map(repr, (scan(truth, seed=[week, row]) + lamp).tolist()))
            scans.append(f"{name}-{row},{name}-{DAYS[row // 4 % 5]},{values}")
            # The lab errs to each side in turn, so that chance makes no run of nine.
            labs.append(f"{name}-{row},{truth + (-1) ** row * random.uniform(0.02, 0.04):.3f}")
        if not week:
            scans = [f"{line},{lab.split(',')[1]}" for line, lab in zip(scans, labs, strict=True)]
        (folder / f"{name}.csv").write_text("\n".join(scans))
        (folder / f"{name}-lab.csv").write_text("\n".join(labs))
        every.append(truths)
    return every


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


def test_from_an_unannounced_drift_to_passing_results_and_a_new_version(tmp_path):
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

    (alarm,) = output("/alarms")["items"]
    assert (alarm["rule"], alarm["instrument_id"]) == ("spectral_drift", "line-1")
    assert all(each["lot"].startswith("week2") for each in alarm["drift"]["samples_for_lab"])
    assert {each["status"] for each in output("@week3.csv")["results"]} == {"suspect"}
    assert output("lot=week3")["verdict"] == "review"
    assert "Matched 40" in output("lab import")
    assert "from 20 lab values" in output("slope-bias")
    assert output("chart?limit=20")["state"] == "in_control"
    assert (output("lot=week4")["verdict"], output("/attention")["alarms"]) == ("pass", [])
    assert "80 calibration samples are left out" in output("models compare")
    assert "line-1: its correction is refitted" in output("models promote")

    weeks = [output(f"@week{week}.csv") for week in range(3, 8)]
    made_by = [(each["model"]["version"], each["results"][0]["correction"]) for each in weeks]
    assert made_by == [("1", None), ("1", 1), ("1", 1), ("2", 2), ("1", 1)]
    for week, known in [(weeks[0], truths[3]), (weeks[-1], truths[7])]:
        intervals = [each["predictions"]["moisture"]["interval"] for each in week["results"]]
        assert sum(low <= x <= high for (low, high), x in zip(intervals, known, strict=True)) >= 18
    assert replays == [True] * 7
    changes = [
        each["action"] for each in audit[::-1] if each["action"].startswith(("alarm", "model"))
    ]
    assert list(dict.fromkeys(changes)) == ["alarm.close", "model.promote", "model.rollback"]
