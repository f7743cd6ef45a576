"""Pages, writes and exports with millions of records, beside an empty database.

The records are copies of one simulated `indigo` result: 10 million need about 12 GB of disk.
"""

import argparse
import random
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np
import psutil

from app.history.filters import RecordFilter
from app.history.ids import id_boundary
from app.history.records import list_records
from app.history.samples import has_scan_changes, take_scan_changes
from app.history.schema import open_database
from app.history.writing import Entry, spectrum_rows, write_entry
from app.models.store import SHIPPED_STORE, ModelStore
from app.prediction.pipeline import predict
from app.spectra.spectrum import Spectrum
from benchmarks.serving import overtone, single_spectra
from tests.support.postgres import Postgres

TASK = "indigo"
SPACING = timedelta(seconds=3)
LAB_VALUES = 2000


def fill(url, count, *, instruments=4, products=0):
    """A scan every three seconds, with one in a hundred rejected.

    With `products`, each lot is of one, and records also have verdicts, times of measurement on
    every second instrument, and a check sample among them.
    """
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
                moment, chance = start + number * SPACING, draw()
                own = msgspec.structs.replace(
                    result,
                    id=f"{id_boundary(moment)}-8000-{number:012x}",
                    sample_id="QC" if products and chance > 0.995 else f"S-{number}",
                    status="rejected" if chance < 0.01 else "ok",
                )
                more = {}
                if products:
                    own.verdict = "review" if chance < 0.05 else "fail" if chance < 0.06 else "pass"
                    more["product"] = f"P-{number // 500 % products}"
                    more["measured_at"] = moment - timedelta(hours=1) if number % 2 else None
                names = (own.sample_id, f"line-{number % instruments}", f"L-{number // 500}")
                sent = Spectrum(short, None, None, None, {}, *names, **more)
                rows += spectrum_rows(moment, model.identity, "benchmark", "json", [sent], [own])[0]
                if number % max(1, count // LAB_VALUES) == 1:
                    ids.append(own.id)
            write_entry(database, Entry(rows, b""))
            with database.write() as connection:
                while has_scan_changes(connection):
                    take_scan_changes(connection)
        if url.startswith("postgres"):
            with database.read() as connection:
                connection.exec_driver_sql("COMMIT")  # A vacuum runs outside any transaction.
                connection.exec_driver_sql("VACUUM ANALYZE")
    return ids, result.predictions[TASK].value, start + count // 2 * SPACING


def filter_mixes(middle, count, mixes):
    """Seeded mixes of up to five filters, with values that are common, rare or absent."""
    day, draw = timedelta(days=1), random.Random(0)
    choices = {
        "task": [TASK, TASK, "wool"],
        "instrument_id": ["line-1", "line-2", "absent"],
        "product": ["P-1", "P-7", "absent"],
        "status": ["ok", "rejected", "suspect"],
        "verdict": ["pass", "fail", "review"],
        "voided": [False, True],
        "lot": [f"L-{count // 1500}"],
        "sample_id": ["QC", f"S-{count // 3}"],
        "sample_prefix": ["s", "q", f"S-{count // 3000}"],
        "since": [middle - 9 * day, middle + day],
        "until": [middle, middle + 9 * day],
        "measured_since": [middle - 9 * day, middle + day],
        "measured_until": [middle, middle + 9 * day],
    }
    for _ in range(mixes):
        names = draw.sample(list(choices), draw.randint(0, 5))
        yield {name: draw.choice(choices[name]) for name in names}


def pages(url, middle, count, mixes=300):
    """Time the first two pages of 100 records of each mix, and name the slowest."""
    timed = []
    with open_database(url) as database:
        for filters in filter_mixes(middle, count, mixes):
            seconds, cursor = [], None
            for turn in range(3):  # The first builds the statement, and fills the cache.
                started = time.perf_counter()
                with database.read() as connection:
                    page = list_records(
                        connection, RecordFilter(**filters), cursor=cursor, limit=100
                    )
                seconds.append(time.perf_counter() - started)
                cursor = page.next if turn else None
            timed.append(
                (1000 * max(seconds[1:]), " ".join(f"{k}={v}"[:26] for k, v in filters.items()))
            )
    times = [each for each, _ in timed]
    slow = sum(each > 50 for each in times)
    print(f"{mixes} mixes: median {statistics.median(times):.1f} ms, {slow} over 50 ms")
    for milliseconds, filters in sorted(timed, reverse=True)[:15]:
        print(f"{milliseconds:7.1f} ms  {filters}", flush=True)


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


def run(url, empty_url, options):
    count = options.records
    *_, middle = fill(url, count, instruments=40, products=20)
    pages(url, middle, count)
    if options.pages_only:
        return
    names = {"sample_id": "S-17", "instrument_id": "line-2", "lot": "L-0042"}
    for title, address in (("Empty", empty_url), (f"{count:,} records", url)):
        with overtone(address) as load:
            (measured,) = single_spectra(load, [32], names)
        print(f"{title}: {measured.per_second:,.0f} writes/s, {measured.cpu_us:.0f} CPU µs each")
    with overtone(url) as load:
        server = load.server
        key = server.key("admin")
        since = f"since={datetime.now(UTC) - 500_000 * SPACING:%Y-%m-%dT%H:%M:%SZ}"
        export(server, key, f"/api/v1/export?task={TASK}&{since}")
        export(server, key, f"/api/v1/export?task={TASK}&{since}&format=jsonl")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--pages-only", action="store_true")
    options = parser.parse_args()
    if not options.postgres:
        with tempfile.TemporaryDirectory() as folder:
            return run(f"sqlite:///{Path(folder) / 'full.db'}", None, options)
    postgres = Postgres()
    try:
        return run(postgres.new_database(), postgres.new_database(), options)
    finally:
        postgres.remove()


if __name__ == "__main__":
    main()
