"""Overtone as shipped, with history, checks, metrics and a key, beside the general model servers.

Needs Linux, two cores, wrk, iproute2 and Postgres.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sqlalchemy import func, select

from app.history.schema import open_database
from app.history.tables.records import predictions
from app.models.store import SHIPPED_STORE, ModelStore
from benchmarks.rivals import JSON, RIVALS, measure_rival
from benchmarks.wrk import ON_SERVER_CORE, measure
from tests.support.postgres import Postgres
from tests.support.server import Server

BATCH = 256
STARCH = ModelStore(SHIPPED_STORE).load("starch", 1)
VALUES = [round(value, 6) for value in STARCH.manifest.known_answers[0].values]


@contextmanager
def overtone(database_url=None):
    """Yields a function that loads a route, and checks that every answer was stored."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, Path(folder) / "store", database_url, launcher=ON_SERVER_CORE) as server,
    ):
        key = server.key("instrument", f"load-{server.port}")
        answered = 0

        def load(route, body, headers, spectra=1, **timing):
            nonlocal answered
            url = f"{server.url}{route}"
            measured = measure(url, body, headers | key, server.process.pid, **timing)
            answered += measured.requests * spectra
            return measured

        load.server = server
        before = count_records(server.database_url)
        yield load
        if (stored := count_records(server.database_url) - before) < answered:
            raise RuntimeError(f"{answered} spectra were answered, but only {stored} stored")


def count_records(url):
    with open_database(url) as database, database.read() as connection:
        return connection.scalar(select(func.count()).select_from(predictions))


def single_spectra(load, connections=(32, 1), fields=(), **timing):
    body = json.dumps({"values": VALUES, **dict(fields)}).encode()
    route = "/api/v1/tasks/starch/predict"
    return [load(route, body, JSON, connections=count, **timing) for count in connections]


def binary_request(spectra):
    """The body and headers of an Open Inference request, as tritonclient sends it."""
    tensor = {"name": "spectra", "shape": spectra.shape, "datatype": "FP32"}
    inputs = [tensor | {"parameters": {"binary_data_size": spectra.nbytes}}]
    head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    return head + spectra.tobytes(), {"Inference-Header-Content-Length": str(len(head))}


def batch():
    known = np.array([answer.values for answer in STARCH.manifest.known_answers], np.float32)
    return np.resize(known, (BATCH, known.shape[1]))


def median_seconds(call, count):
    times = []
    for _ in range(count):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def disk_sync_ms():
    with tempfile.TemporaryFile(buffering=0) as file:

        def write():
            os.pwrite(file.fileno(), os.urandom(4096), 0)
            os.fdatasync(file.fileno())

        return 1000 * median_seconds(write, 500)


def print_row(title, stores, many, one):
    cells = (f"{many.per_second:,.0f}", f"{many.cpu_us:.0f}", f"{many.p99_ms:.1f}")
    print(f"| {title} | {stores} | {' | '.join(cells)} | {one.p50_ms:.2f} |", flush=True)


def main():
    cases = ["sqlite", "named", "postgres", *RIVALS, "binary"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=cases, help=", ".join(cases))
    parser.add_argument("--environments", type=Path, default=Path(".venv/rivals"))
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    timing = {"seconds": options.seconds, "runs": options.runs}

    print("| Server | Stores | Requests/s | CPU µs a request | p99 ms | p50 ms, one connection |")
    print("|---|---|--:|--:|--:|--:|")
    if "sqlite" in options.cases:
        with overtone() as load:
            print_row("Overtone, SQLite", "yes", *single_spectra(load, **timing))
    if "named" in options.cases:
        names = {"sample_id": "S-17", "instrument_id": "line-2", "lot": "L-0042"}
        with overtone() as load:
            measured = single_spectra(load, fields=names, **timing)
            print_row("the same, with sample, instrument and lot", "yes", *measured)
    if "postgres" in options.cases:
        postgres = Postgres(launcher=("taskset", "--cpu-list", "1"))
        try:
            with overtone(postgres.new_database()) as load:
                print_row("Overtone, Postgres", "yes", *single_spectra(load, **timing))
        finally:
            postgres.remove()
    for name in (name for name in RIVALS if name in options.cases):
        measured = measure_rival(name, options.environments, VALUES, **timing)
        print_row(RIVALS[name].title, "no", *measured)
    print(f"\nOne disk sync: {disk_sync_ms():.2f} ms.")
    if "binary" in options.cases:
        spectra = batch()
        bare = BATCH / median_seconds(lambda: STARCH.run(spectra, spectra[:, :0]), 200)
        with overtone() as load:
            request = binary_request(spectra)
            sent = load("/v2/models/starch/infer", *request, BATCH, connections=4, **timing)
        print(
            f"Batches of {BATCH} as binary tensors: {sent.per_second * BATCH:,.0f} spectra/s "
            f"stored ({sent.cpu_us / BATCH:.1f} µs each); bare onnxruntime: {bare:,.0f}."
        )


if __name__ == "__main__":
    main()
