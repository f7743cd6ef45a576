"""Pages, writes and exports with millions of records, beside an empty database.

The records are copies of one simulated `indigo` result: 10 million need about 12 GB of disk.
"""

import argparse
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np
import psutil

from app.history.ids import id_boundary
from app.history.schema import open_database
from app.history.writing import Entry, spectrum_rows, write_entry
from app.models.store import SHIPPED_STORE, ModelStore
from app.prediction.pipeline import predict
from app.spectra.spectrum import Spectrum
from benchmarks.serving import median_seconds, overtone, single_spectra
from tests.support.postgres import Postgres

TASK = "indigo"
SPACING = timedelta(seconds=3)
LAB_VALUES = 2000


def fill(url, count):
    """A scan every three seconds on four instruments, with one in a hundred rejected."""
    model = ModelStore(SHIPPED_STORE).load(TASK, 1)
    known = model.manifest.known_answers[0]
    spectrum = Spectrum(np.array(known.values), covariates={"temperature": known.covariates[0]})
    (result,) = predict(model, [spectrum])
    start, draw = datetime.now(UTC) - count * SPACING, random.Random(0).random
    # A short spectrum keeps the file small. No query here reads it but the JSON Lines export.
    short = spectrum.values[:32].astype(np.float32)
    ids = []
    with open_database(url) as database:
        for first in range(0, count, 20_000):
            rows = []
            for number in range(first, min(first + 20_000, count)):
                moment = start + number * SPACING
                own = msgspec.structs.replace(
                    result,
                    id=f"{id_boundary(moment)}-8000-{number:012x}",
                    sample_id=f"S-{number}",
                    status="rejected" if draw() < 0.01 else "ok",
                )
                names = (own.sample_id, f"line-{number % 4}", f"L-{number // 500}")
                sent = Spectrum(short, None, None, None, {}, *names)
                rows += spectrum_rows(moment, model.identity, "benchmark", "json", [sent], [own])[0]
                if number % max(1, count // LAB_VALUES) == 1:
                    ids.append(own.id)
            write_entry(database, Entry(rows, b""))
        if url.startswith("postgres"):
            with database.write() as connection:
                connection.exec_driver_sql("ANALYZE")
    return ids, result.predictions[TASK].value, start + count // 2 * SPACING


def pages(middle, count):
    filters = [
        "",
        f"task={TASK}",
        f"task={TASK}&until={middle:%Y-%m-%dT%H:%M:%SZ}",
        "instrument_id=line-2",
        f"task={TASK}&lot=L-{count // 1500}",
        f"task={TASK}&sample_id=S-{count // 3}",
        "status=rejected&instrument_id=line-1",
        "status=rejected&instrument_id=absent",
        "task=wool&status=ok&instrument_id=line-1",
        f"task={TASK}&verdict=pass",
    ]
    return [f"/api/v1/predictions?{each}" for each in filters]


def export(server, key, address):
    process = psutil.Process(server.process.pid)
    before = peak = process.memory_info().rss
    lines, started = 0, time.perf_counter()
    with server.client.stream("GET", address, headers=key) as reply:
        for chunk in reply.iter_bytes():
            lines += chunk.count(b"\n")
            peak = max(peak, process.memory_info().rss)
    rate = lines / (time.perf_counter() - started)
    print(f"{address}: {lines:,} lines at {rate:,.0f}/s, memory +{(peak - before) / 2**20:.0f} MB")


def run(url, empty_url, count):
    *_, middle = fill(url, count)
    names = {"sample_id": "S-17", "instrument_id": "line-2", "lot": "L-0042"}
    for title, address in (("Empty", empty_url), (f"{count:,} records", url)):
        with overtone(address) as load:
            (measured,) = single_spectra(load, [32], names)
        print(f"{title}: {measured.per_second:,.0f} writes/s, {measured.cpu_us:.0f} CPU µs each")
    with overtone(url) as load:
        server = load.server
        key = server.key("admin")
        for page in pages(middle, count):
            seconds = median_seconds(
                lambda page=page: server.client.get(page, headers=key).raise_for_status(), 5
            )
            print(f"{1000 * seconds:7.1f} ms  {page}", flush=True)
        since = f"since={datetime.now(UTC) - 500_000 * SPACING:%Y-%m-%dT%H:%M:%SZ}"
        export(server, key, f"/api/v1/export?task={TASK}&{since}")
        export(server, key, f"/api/v1/export?task={TASK}&{since}&format=jsonl")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    if not options.postgres:
        with tempfile.TemporaryDirectory() as folder:
            return run(f"sqlite:///{Path(folder) / 'full.db'}", None, options.records)
    postgres = Postgres()
    try:
        return run(postgres.new_database(), postgres.new_database(), options.records)
    finally:
        postgres.remove()


if __name__ == "__main__":
    main()
