"""Freezes what a release stores, so that every later release can be tested against it.

Run it from a checkout of that release, with that checkout's Python:

    PYTHONPATH=. python PATH/TO/freeze.py OUTPUT.tar.xz

The spectra are simulated. Most are not marked so, since only measured models give verdicts.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import numpy as np

from tests.support import cubes
from tests.support.calibrations import AXIS, KINDS, band, scan
from tests.support.postgres import Postgres
from tests.support.server import OVERTONE, Server, eventually, overtone

START = datetime(2026, 3, 2, 8, tzinfo=UTC)
POINTS = ",".join(f"{point:g}" for point in AXIS)
WHY = ("--reason", "For the frozen history.")
# Task, table, options. The shipped models stand for the five papers' networks.
MODELS = [
    ("moisture", "plain.csv", "--target moisture --unit moisture=% --recipe pls"),
    ("moisture", "other.csv", "--recipe pls"),
    ("moisture", "plain.csv", "--recipe pls --seed 3"),
    ("grain", "grain.csv", "--target kind --recipe pls --pure-class barley"),
    ("oven", "oven.csv", "--target moisture --covariate temperature --recipe auto"),
    ("mixed", "grain.csv", "--target kind --target moisture --recipe auto"),
    ("network", "plain.csv", "--target moisture --recipe cnn --options quick.toml"),
    ("unfit", "plain.csv", "--target noise --recipe pls"),
    ("practice", "simulated.csv", "--target moisture --recipe pls"),
]
LOTS = ("good", "failed", "doubtful", "drifted")
READS = [
    *("tasks", "audit?limit=1000", "refusals", "alarms", "webhooks", "references?limit=1000"),
    *(f"tasks/moisture/{each}" for each in ("specification", "monitoring", "versions")),
    *(f"tasks/moisture/{each}" for each in ("corrections", "performance", "chart")),
    *("tasks/moisture/check-samples", "tasks/grain/specification"),
    *(f"tasks/moisture/lots/summary?lot={lot}" for lot in LOTS),
]


def numbers(values):
    return ",".join(f"{value:.6f}" for value in values)


def second_instrument(moisture, seed):
    return 1.08 * scan(moisture, seed=seed, axis=AXIS + 4) + 0.03 + 0.01 * band(1400, 30)


def train_models(work):
    for seed, name in enumerate(["plain", "other", "grain", "oven", "simulated"]):
        random = np.random.default_rng(seed)
        lines = [f"sample_id,origin,kind,temperature,moisture,noise,{POINTS}"]
        for row in range(60):
            moisture, kind = random.uniform(8, 16), KINDS[row % 3]
            warmth = random.uniform(15, 25) if name == "oven" else 20
            like = {"kind": kind if name == "grain" else None, "temperature": warmth}
            origin = "simulated" if name == "simulated" else ""
            lab = [warmth, moisture + random.normal(0, 0.05), random.normal()]
            values = scan(moisture, seed=[seed, row], **like)
            lines.append(f"{name}-{row},{origin},{kind},{numbers([*lab, *values])}")
        (work / f"{name}.csv").write_text("\n".join(lines) + "\n")
    (work / "quick.toml").write_text("max_steps = 150\nfolds = 2\n")
    for task, table, options in MODELS:
        options = f"--task {task} --quantity absorbance --store models {options}"
        overtone("train", table, *options.split(), cwd=work)


class Refusing(BaseHTTPRequestHandler):
    """Answers 502. With `server.behind`, it passes the request on first and loses the answer."""

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.behind:
            url = self.server.behind + self.path
            httpx.post(url, content=content, headers=dict(self.headers), trust_env=False)
        self.send_response(502)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def refusing(behind=None):
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.behind = behind
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Shift:
    """Scans and lab values, an hour apart unless they are replicates."""

    def __init__(self, server):
        self.server, self.count, self.now = server, 0, START

    def call(self, method, path, body=None, **options):
        reply = self.server.client.request(method, f"/api/v1/{path}", json=body, **options)
        assert reply.is_success, reply.text
        return reply.json()

    def scan(self, moisture, name, *, like=scan, minutes=60, task="moisture", **fields):
        self.count += 1
        self.now += timedelta(minutes=minutes)
        values = like(moisture, seed=1000 + self.count).round(6).tolist()
        about = {"sample_id": name, "instrument_id": "line-1", "measured_at": self.now.isoformat()}
        body = {"values": values, **about, **fields}
        return self.call("POST", f"tasks/{task}/predict", body)["results"][0]["id"]

    def lab(self, value, **names):
        body = {"task": "moisture", "target": "moisture", "value": value, **names}
        return self.call("POST", "references", body)["items"][0]["id"]

    def checked(self, prefix, count, **how):
        for row, moisture in enumerate(np.linspace(9.5, 13, count).tolist()):
            self.scan(moisture, f"{prefix}-{row}", **how)
            self.lab(round(moisture + (-1) ** row * 0.04, 3), sample_id=f"{prefix}-{row}")


def archive_a_first_lot(shift, work):
    run = shift.server.run
    run("specification", "set", "moisture", "--high", "moisture=15", *WHY)
    shift.checked("early", 3, lot="archived")
    send_cube(shift, work)
    run("archive", "archive.jsonl.gz", "--before", datetime.now(UTC).isoformat(), *WHY)


def send_cube(shift, work):
    header = cubes.save(work / "dish.hdr", cubes.grain_pixels(cubes.grain_labels()))
    shift.call("POST", "tasks/grain/cubes?sample_id=dish&lot=dishes", files=cubes.parts(header))


def measure_lots(shift):
    run = shift.server.run
    run("specification", "set", "moisture", "--low", "moisture=9", "--high", "moisture=14", *WHY)
    run("specification", "set", "grain", "--allow", "kind=barley", *WHY)
    run("quality", "monitor", "moisture", "--check-sample", "QC", *WHY)
    shift.checked("good", 6, lot="good")
    for minutes in (60, 2, 2):
        shift.scan(11, "样品-1", lot="good", minutes=minutes)
    shift.lab(11.02, sample_id="样品-1")
    shift.scan(12, "dry", lot="failed")
    shift.scan(15.5, "wet", lot="failed")
    shift.scan(14, "borderline", lot="doubtful")
    shift.scan(12, "dark", lot="doubtful", like=lambda *_, **__: np.zeros(len(AXIS)))
    for _ in range(5):
        shift.scan(12, "QC")
    for _ in range(4):
        shift.scan(12, "QC", instrument_id="line-5")
    shift.scan(13, "QC", instrument_id="line-5")


def enter_lab_values_of_each_state(shift):
    run = shift.server.run
    shift.lab(12.5, sample_id="never-scanned")
    for lot in ("monday", "tuesday"):
        shift.scan(12, "twin", lot=lot)
    shift.lab(12.0, sample_id="twin")
    record = shift.scan(10, "repeated")
    shift.lab(10.0, sample_id="repeated")
    shift.lab(10.0, prediction_id=record)
    shift.scan(10.5, "mistyped")
    run("lab", "amend", shift.lab(10.45, sample_id="mistyped"), 10.52, *WHY)
    shift.scan(11.5, "spilt")
    run("lab", "withdraw", shift.lab(11.5, sample_id="spilt"), *WHY)


def correct_instruments(shift):
    def correct(*arguments):
        shift.server.run("corrections", arguments[0], "moisture", *arguments[1:], *WHY)

    def reads_high(moisture, seed):
        return scan(moisture + 0.6, seed=seed)

    def rippled(moisture, seed):
        return scan(moisture, seed=seed) + 0.004 * np.sin(AXIS / 25)

    shift.checked("drift", 10, instrument_id="line-3", like=reads_high, lot="drifted")
    shift.checked("far", 12, instrument_id="line-6", like=rippled)
    for row, moisture in enumerate(np.linspace(9, 15, 12)):
        for name, like in [("line-1", scan), ("line-2", second_instrument)]:
            shift.scan(moisture, f"T-{row}", lot="transfer", instrument_id=name, like=like)
    for name in ("line-1", "line-4", "line-5"):
        correct("register", name)
    correct("transfer", "line-2", "--reference", "line-1", "--lot", "transfer")
    correct("slope-bias", "line-3")
    correct("slope-bias", "line-6")
    correct("withdraw", "line-4")
    likes = {"line-2": second_instrument, "line-3": reads_high, "line-6": rippled}
    for change in (
        None,
        ("promote", "moisture", 2, "--corrections", "refit"),
        ("rollback", "moisture"),
    ):
        if change:
            shift.server.run("models", *change, *WHY)
        for name in ("line-1", "line-2", "line-3", "line-4", "line-6"):
            shift.scan(12, f"after-{shift.count}", instrument_id=name, like=likes.get(name, scan))


def ask_every_model(shift, work):
    for task in shift.call("GET", "tasks")["tasks"]:
        name = task["task"]
        example = shift.call("GET", f"tasks/{name}/example")
        shift.call("POST", f"tasks/{name}/predict", example)
    retried = {"values": scan(12).round(6).tolist(), "instrument_id": "line-1", "sample_id": "once"}
    shift.call("POST", "tasks/moisture/predict", retried, headers={"Idempotency-Key": "frozen"})
    percent = (100 * 10 ** -scan(12)).round(4).tolist()
    stated = {"axis": AXIS.tolist(), "axis_unit": "nm", "quantity": "reflectance_percent"}
    shift.call("POST", "tasks/moisture/predict?version=3", {"values": percent, **stated})
    shift.server.predict("moisture", {"values": [1, 2, 3]})
    send_cube(shift, work)
    return retried


def watch_a_folder(server, folder):
    """One table sent, one file refused, one stored without its answer, and one still waiting."""

    def write(name, *samples, text=None):
        rows = [f"{each},{numbers(scan(seed=ord(each[-1])))}" for each in samples]
        (folder / name).write_text(text or "\n".join([f"sample_id,{POINTS}", *rows, ""]))
        moment = int(START.timestamp()) + len(list(folder.iterdir())) * 60 + len(samples)
        os.utime(folder / name, (moment, moment))

    @contextmanager
    def watching(url):
        options = ("--task=moisture", "--instrument-id=line-1", "--settle=0", f"--url={url}")
        with subprocess.Popen([OVERTONE, "watch", folder, *options], stdout=subprocess.PIPE) as run:
            yield run.stdout
            run.kill()

    folder.mkdir()
    write("log.csv", "watched-a", "watched-b")
    write("notes.txt", text="No spectrum here.")
    with watching(server.url) as said:
        assert b"2 ok" in said.readline() and b"refused" in said.readline()
        eventually(lambda: not list(folder.rglob("*.parcel")))
    write("log.csv", "watched-a", "watched-b", "watched-c")
    with refusing(behind=server.url) as url, watching(url) as said:
        assert b"Waiting" in said.readline()
        write("late.csv", "watched-d")
        eventually(lambda: b"late.csv" in next(folder.rglob("journal.jsonl")).read_bytes())


def fill_history(work, database_url):
    """Returns what the release answered about it."""
    shutil.copytree(work.parent / "models", work / "models_store")
    with Server(work, "models_store", database_url) as server, refusing() as receiver:
        shift = Shift(server)
        archive_a_first_lot(shift, work)
        measure_lots(shift)
        enter_lab_values_of_each_state(shift)
        correct_instruments(shift)
        retried = ask_every_model(shift, work)
        watch_a_folder(server, work / "exports")
        server.run("quality", "alarms", "moisture")
        secret = server.run("webhooks", "set", "mes", f"{receiver}/hook", *WHY).stdout.strip()
        announced = shift.scan(15.5, "announced")
        eventually(lambda: shift.call("GET", "webhooks")["items"][0]["last_error"])
        keys = {
            role: server.run("keys", "create", role, "--role", role).stdout.strip()
            for role in ("admin", "viewer", "lab")
        }
        server.run("keys", "create", "line-1", "--role=instrument", "--instrument-id=line-1")
        server.run("keys", "revoke", "lab")
        server.client.headers["Authorization"] = f"Bearer {keys['admin']}"
        answers = {path: shift.call("GET", path) for path in READS}
        records = [shift.call("GET", f"predictions/{each['id']}") for each in server.records()]
        server.run("backup", "backup")
    return {
        **{"keys": keys, "webhook_secret": secret, "announced": announced, "retried": retried},
        **{"records": records, "answers": answers},
    }


def dump(postgres, url):
    """Plain SQL, without the lines that only psql, or only one version of Postgres, reads."""
    command = [postgres.programs / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    text = subprocess.check_output(command, text=True)
    return re.sub(r"(?m)^(\\(un)?restrict .*|SET transaction_timeout.*|--.*)\n", "", text)


def freeze(output):
    os.environ["LOGNAME"] = "chemist"
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(output, "w:xz") as archive:

        def anonymous(member):
            return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

        def keep(work, url, *names):
            (work / "facts.json").write_text(json.dumps(fill_history(work, url)))
            if url.startswith("postgres"):
                (work / "history.sql").write_text(dump(postgres, url))
            for name in ("facts.json", "models_store", "archive.jsonl.gz", "exports", *names):
                archive.add(work / name, f"{work.name}/{name}", filter=anonymous)

        train_models(Path(scratch))
        keep(Path(scratch, "sqlite"), "sqlite:///overtone.db", "overtone.db", "backup")
        postgres = Postgres()
        try:
            keep(Path(scratch, "postgres"), postgres.new_database(), "history.sql")
        finally:
            postgres.remove()


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
