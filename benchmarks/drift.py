"""Spectral drift through a running service: scans in file order, one at a time, with no lab values.

python -m benchmarks.drift [--recipe auto] [--data ../shared/data] [--steady-samples 10000]
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from app.cli.terminal import print_table
from app.models.store import ModelStore
from tests.support.server import Server
from training.data.loading import load_dataset
from training.evaluation.new_data import load_for_model
from training.simulation.simulator import simulate
from training.simulation.tasks import DESCRIPTIONS
from training.train import train

# Each set's target, and its test samples on another instrument.
SETS = {
    "corn-oil": ("oil", "test_mp5"),
    "corn-starch": ("starch", "test_mp5"),
    "tablets-idrc2002": ("assay", "test_instrument2"),
    "wheat-kernels": ("protein", None),
    "diesel-bp50": ("bp50", None),
    "tecator": ("fat", None),
    "nirsoil": ("Ciso", None),
    "forages": ("forage_type", None),
    "cassava-roots": ("dry_matter", None),
}
MOVES = (0.1, 0.2, 0.4)
FIRST_SCANS = 12


def open_alarms(server, task, instrument):
    """Asking also lets the watch catch up, as the pause between real scans would."""
    query = {"task": task, "instrument_id": instrument, "state": "open"}
    return server.client.get("/api/v1/alarms", params=query).raise_for_status().json()["items"]


def send(server, task, instrument, data):
    """A row of the table: the alarm's scan, the share ok, and the later intervals that miss."""
    alarm_at, statuses, misses = None, [], []
    for row, scan in enumerate(data.spectra):
        body = {"values": scan.tolist(), "instrument_id": instrument}
        (result,) = server.predict(task, body).raise_for_status().json()["results"]
        statuses.append(result["status"])
        interval = (result["predictions"] or {}).get(data.target.name, {}).get("interval")
        if row >= FIRST_SCANS and interval and not np.isnan(lab := data.target.values[row]):
            misses.append(not interval[0] <= lab <= interval[1])
        if open_alarms(server, task, instrument):
            alarm_at = alarm_at or row + 1
    shares = (f"{statuses.count(each) / len(statuses):.0%}" for each in ("ok", "rejected"))
    return len(data), alarm_at or "-", *shares, f"{sum(misses)} of {len(misses)}"


def public_sets(server, store, folder, recipe):
    for name, (target, other) in SETS.items():
        data = load_dataset(folder / name / "train.csv", targets=[target])[0]
        model = store.load(name, train(data, recipe).publish(store, name))
        test = load_for_model(model, folder / name / "test.csv")[0]
        yield name, "as it is", *send(server, name, "own", test)
        for move in MOVES if other else ():
            moved = load_for_model(model, folder / name / f"{other}.csv")[0].spectra
            moved = replace(test, spectra=test.spectra + move * (moved - test.spectra))
            yield name, f"moved {move:.0%}", *send(server, name, f"moved {move}", moved)


def steady(server, store, folder, recipe, count):
    """Lots of 1 to 50 samples. A lot is one simulated material, packed anew for each sample."""
    task, random = DESCRIPTIONS["tobacco"], np.random.default_rng(0)
    simulate(task, 150).save(folder / "steady.csv")
    data = load_dataset(folder / "steady.csv", targets=["nicotine"])[0]
    train(data, recipe).publish(store, "steady")
    sent = alarms = 0
    while sent < count:
        size = int(random.integers(1, 51))
        lot = simulate(replace(task, scans=size), 1, seed=sent + 1).spectra
        scans = [{"values": scan.tolist(), "lot": f"L{sent}", "instrument_id": "a"} for scan in lot]
        server.predict("steady", {"spectra": scans}).raise_for_status()
        sent += size
        for alarm in open_alarms(server, "steady", "a"):
            alarms += 1
            closing = {"reason": "Nothing has drifted."}
            server.client.post(f"/api/v1/alarms/{alarm['id']}/close", json=closing)
    print(f"{sent:,} steady simulated samples, in lots of 1 to 50, raised {alarms} alarms.")


def main(data: Path = Path("../shared/data"), recipe: str = "auto", steady_samples: int = 10_000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = ModelStore(folder / "store")
        with Server(folder, folder / "store") as server:
            headers = ["Data", "Test set", "Scans", "Alarm at", "ok", "rejected", "Later misses"]
            print_table(headers, public_sets(server, store, data, recipe))
            steady(server, store, folder, recipe, steady_samples)


if __name__ == "__main__":
    typer.run(main)
