"""The quality loop's queries over a large history, through a running server.

    python -m benchmarks.quality [--records 10000000] [--folder DIR] [--database-url URL]

The spectra are simulated. Most records are copies of one without its spectrum, spread over 400 days
and 5 instruments under reused names. 20,000 more are really predicted and get lab values, and
2,000 lab values never match. Ten million records take about 10 GB.
"""

import argparse
import os
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from app.history.drift_watch import advance_watch
from app.history.ids import id_boundary
from app.history.samples import take_scan_changes
from app.history.scans import latest_scan_ids
from app.history.schema import open_database
from app.history.writing import Entry, spectrum_rows, write_entry
from app.models.store import ModelStore
from app.prediction.pipeline import predict
from app.spectra.spectrum import Spectrum
from tests.quality.plant import new_lamp
from tests.support.calibrations import body, publish, scan
from tests.support.server import Server

TASK = "/api/v1/tasks/moisture"
DAYS, INSTRUMENTS, LAB_VALUES, WAITING = 400, 5, 20_000, 2000
QUERIES = [
    "performance",
    "chart",
    "chart?instrument_id=line-3&limit=1000",
    "drift",
    "check-samples",
    "comparison?version=2",
]


def multiply(url, model, count):
    """Store `count` copies of one result, without going through the model."""
    (result,) = predict(model, [Spectrum(scan())])
    began, a_day, short = datetime.now(UTC) - timedelta(days=DAYS + 1), count // DAYS, scan()[:2]
    with open_database(url) as database:
        for day in range(DAYS):
            moment, rows = began + timedelta(days=day), []
            for n in range(a_day):
                name = str(n // INSTRUMENTS) if n >= INSTRUMENTS else "QC"
                record_id = f"{id_boundary(moment)}-8000-{n:012x}"
                own = replace(result, id=record_id, sample_id=name)
                names = {"instrument_id": f"line-{n % INSTRUMENTS}", "lot": f"day-{day}"}
                sent = Spectrum(short, sample_id=name, **names)
                rows += spectrum_rows(moment, model.identity, "benchmark", "json", [sent], [own])[0]
            write_entry(database, Entry(rows, b""))
            with database.write() as connection:
                take_scan_changes(connection)
        with database.write() as connection:  # The copies have no spectrum to watch.
            newest = latest_scan_ids(connection, "moisture")
            advance_watch(connection, {("moisture", name): each for name, each in newest.items()})


def server_seconds(server):
    user, system = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def timed(server, name, call, repeats):
    before, walls = server_seconds(server), []
    for _ in range(repeats):
        started = time.perf_counter()
        call().raise_for_status()
        walls.append(time.perf_counter() - started)
    cpu = (server_seconds(server) - before) / repeats
    print(f"{name:<44}{1000 * statistics.median(walls):>10.1f}{1000 * cpu:>16.1f}", flush=True)


def fill(server):
    client, random = server.client, np.random.default_rng(0)
    monitoring = {"check_samples": [{"sample_id": "QC"}], "reason": "A benchmark."}
    client.put(f"{TASK}/monitoring", json=monitoring).raise_for_status()
    for start in range(0, LAB_VALUES, 5000):
        truths = dict(enumerate(random.uniform(9, 15, 5000), start))
        spectra = [
            body(m, seed=n, sample_id=f"S-{n}", lot=f"L-{n // 100}", instrument_id=f"line-{n % 5}")
            for n, m in truths.items()
        ]
        server.predict("moisture", {"spectra": spectra}).raise_for_status()
        client.get("/api/v1/alarms").raise_for_status()  # So that the file's time is its own.
        rows = [f"S-{n},{m + random.normal(0, 0.05):.3f}" for n, m in truths.items()]
        timed(server, "a file of 5,000 lab values", lambda rows=rows: send(server, rows), 1)
    send(server, [f"never-{n},12" for n in range(WAITING)]).raise_for_status()


def send(server, rows):
    table = "\n".join(["sample_id,moisture", *rows])
    return server.client.post("/api/v1/references?task=moisture", content=table)


def drift_delay(server):
    name = f"drifting-{time.time()}"

    def measure(seed):
        sent = body(values=new_lamp(9 + seed * 5 % 7, seed).tolist(), instrument_id=name)
        return server.predict("moisture", sent).json()["results"][0]

    for seed in range(10):
        measure(seed)
    started = time.perf_counter()
    for seed in range(10, 200):
        if measure(seed).get("drift"):
            break
        time.sleep(0.02)
    return time.perf_counter() - started


def benchmark(folder, count, url):
    url = url or f"sqlite:///{folder / 'history.db'}"
    fresh = not (folder / "store").exists()
    if fresh:
        for seed in (1, 2):
            publish(folder / "store", "moisture", seed)
        multiply(url, ModelStore(folder / "store").load("moisture", 1), count)
    with Server(folder, folder / "store", url) as server:
        print(f"{'':<44}{'median ms':>10}{'server CPU ms':>16}")
        if fresh:
            fill(server)
        for query in QUERIES:
            server.client.get(f"{TASK}/{query}").raise_for_status()
            timed(server, query, lambda query=query: server.client.get(f"{TASK}/{query}"), 15)
        timed(server, "attention", lambda: server.client.get("/api/v1/attention"), 15)
        # Each is a second value for its sample, which takes as long to match as a first.
        rows = (f"S-{n},{9 + time.time() % 6:.6f}" for n in range(15))
        timed(server, "one lab value", lambda: send(server, [next(rows)]), 15)
        print(f"From a drift's last scan to a suspect result: {drift_delay(server):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--folder", type=Path, help="Keep the history here, for the next run.")
    parser.add_argument("--database-url", help="An empty database, instead of SQLite.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        benchmark(folder, options.records, options.database_url)


if __name__ == "__main__":
    main()
