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
from sqlalchemy import BigInteger, Text, cast, column, func, literal, null, select, true

from app.history.schema import open_database
from app.history.tables.records import predictions
from tests.support.calibrations import body, publish
from tests.support.server import Server

TASK = "/api/v1/tasks/moisture"
DAYS, INSTRUMENTS, LAB_VALUES, WAITING = 400, 5, 20_000, 2000
QUERIES = [
    "performance",
    "chart",
    "chart?instrument_id=line-3&limit=1000",
    "drift",
    "check-samples",
    "samples?sample_id=S-17",
    "lots/summary?lot=L-3",
    "lots/certificate?lot=L-3",
    "comparison?version=2",
]


def multiply(url, count):
    """Copy the one stored record `count` times, within the database."""
    began = datetime.now(UTC) - timedelta(days=DAYS + 1)
    numbers = select(literal(0, BigInteger).label("n")).cte("numbers", recursive=True)
    numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n + 1 < count // DAYS))
    n = column("n", BigInteger)
    with open_database(url) as database:
        with database.read() as connection:
            original = connection.scalar(select(predictions.c.id))
        for day in range(DAYS):
            moment = began + timedelta(days=day)
            stamp = f"{int(moment.timestamp() * 1000):012x}"
            changed = {
                "id": literal(f"{stamp[:8]}-{stamp[8:]}-7000-8000-") + cast(n + 10**11, Text),
                "received_at": literal(moment, predictions.c.received_at.type),
                "sample_id": func.coalesce(func.nullif(cast(n // 5 % 10**6, Text), "0"), "QC"),
                "instrument_id": literal("line-") + cast(n % INSTRUMENTS, Text),
                "lot": literal(f"day-{day}"),
                "spectrum": null(),
            }
            copies = (
                select(*(changed.get(each.name, each) for each in predictions.columns))
                .select_from(predictions.join(numbers, true()))
                .where(predictions.c.id == original)
            )
            with database.write() as connection:
                connection.execute(predictions.insert().from_select(predictions.columns, copies))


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


def fill(server, count):
    client, random = server.client, np.random.default_rng(0)
    server.predict("moisture", body()).raise_for_status()
    multiply(server.database_url, count)
    monitoring = {"check_samples": [{"sample_id": "QC"}], "reason": "A benchmark."}
    client.put(f"{TASK}/monitoring", json=monitoring).raise_for_status()
    for start in range(0, LAB_VALUES, 5000):
        truths = dict(enumerate(random.uniform(9, 15, 5000), start))
        spectra = [
            body(m, seed=n, sample_id=f"S-{n}", lot=f"L-{n // 100}", instrument_id=f"line-{n % 5}")
            for n, m in truths.items()
        ]
        server.predict("moisture", {"spectra": spectra}).raise_for_status()
        rows = [f"S-{n},{m + random.normal(0, 0.05):.3f}" for n, m in truths.items()]
        timed(server, "a file of 5,000 lab values", lambda rows=rows: send(server, rows), 1)
    send(server, [f"never-{n},12" for n in range(WAITING)]).raise_for_status()


def send(server, rows):
    table = "\n".join(["sample_id,moisture", *rows])
    return server.client.post("/api/v1/references?task=moisture", content=table)


def benchmark(folder, count, url):
    fresh = not (folder / "store").exists()
    if fresh:
        for seed in (1, 2):
            publish(folder / "store", "moisture", seed)
    with Server(folder, folder / "store", url) as server:
        print(f"{'':<44}{'median ms':>10}{'server CPU ms':>16}")
        if fresh:
            fill(server, count)
        for query in QUERIES:
            server.client.get(f"{TASK}/{query}").raise_for_status()
            timed(server, query, lambda query=query: server.client.get(f"{TASK}/{query}"), 15)
        # Each is a second value for its sample, which takes as long to match as a first.
        rows = (f"S-{n},{time.time() % 10:.6f}" for n in range(15))
        timed(server, "one lab value", lambda: send(server, [next(rows)]), 15)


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
