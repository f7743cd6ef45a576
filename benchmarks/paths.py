"""Every other way in, at its usual size and at ten times that, and the service's footprint."""

import argparse
import json
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import psutil

from app.models.store import SHIPPED_STORE, ModelStore
from benchmarks.rivals import JSON
from benchmarks.serving import binary_request, median_seconds, overtone, single_spectra
from tests.support.server import Server
from tests.support.server import overtone as command

STORE = ModelStore(SHIPPED_STORE)
COUNTS = (1, 10, 100, 1000)
REASON = {"reason": "A benchmark."}


def spectra_of(task, count):
    """The axis, `count` simulated spectra, and their covariates."""
    manifest = STORE.manifest(task, 1)
    known = manifest.known_answers[0]
    names = [covariate.name for covariate in manifest.covariates]
    noise = np.random.default_rng(0).normal(1, 1e-5, (count, len(known.values)))
    return (
        np.array(manifest.axis),
        (known.values * noise).round(6),
        dict(zip(names, known.covariates, strict=True)),
    )


def as_json(task, count, resampled=False):
    axis, spectra, covariates = spectra_of(task, count)
    fields = {"covariates": covariates} if covariates else {}
    if resampled:
        finer = np.linspace(axis[0], axis[-1], 2 * len(axis))
        spectra = np.array([np.interp(finer, axis, values) for values in spectra]).round(6)
        fields |= {"axis": (1e7 / finer).round(3).tolist(), "axis_unit": "cm-1"}
    body = {"spectra": [{"values": values, **fields} for values in spectra.tolist()]}
    return f"/api/v1/tasks/{task}/predict", json.dumps(body), JSON


def as_table(task, count):
    axis, spectra, _ = spectra_of(task, count)
    rows = [["sample_id", *axis], *([f"S-{n}", *values] for n, values in enumerate(spectra))]
    return f"/api/v1/tasks/{task}/predict", "\n".join(",".join(map(str, r)) for r in rows), {}


def as_tensors(task, count, binary):
    spectra, route = spectra_of(task, count)[1], f"/v2/models/{task}/infer"
    if binary:
        return route, *binary_request(spectra.astype(np.float32))
    tensor = {"name": "spectra", "shape": spectra.shape, "datatype": "FP32"}
    return route, json.dumps({"inputs": [tensor | {"data": spectra.ravel().tolist()}]}), JSON


def sender(client, route, content, headers):
    return lambda: client.post(route, content=content, headers=headers).raise_for_status()


def routes(server):
    ways = {f"`{task}`, JSON": lambda n, task=task: as_json(task, n) for task in STORE.tasks()} | {
        "`starch`, JSON on a grid twice as fine, in cm-1": lambda n: as_json("starch", n, True),
        "`starch`, CSV": lambda n: as_table("starch", n),
        "`starch`, Open Inference, JSON": lambda n: as_tensors("starch", n, False),
        "`starch`, Open Inference, binary": lambda n: as_tensors("starch", n, True),
    }
    print(f"| ms for this many spectra | {' | '.join(map(str, COUNTS))} |\n|---|{'--:|' * 4}")
    for title, request in ways.items():
        times = [
            median_seconds(sender(server.client, *request(count)), 5 if count > 10 else 40)
            for count in COUNTS
        ]
        print(f"| {title} | {' | '.join(f'{1000 * each:.1f}' for each in times)} |", flush=True)


def with_settings(server):
    """What products and formulas add to a request, at a mill's usual number and at ten times it."""
    task = "/api/v1/tasks/tobacco"
    for products, formulas in ((30, 5), (300, 50)):
        for n in range(formulas):
            value = {"name": f"ratio_{n}", "formula": f"{n + 1} * nicotine / (100 - nicotine)"}
            server.client.put(f"{task}/calculated", json=value | REASON).raise_for_status()
        for n in range(products):
            limits = {"nicotine": {"high": 9}, "ratio_0": {"low": 0}}
            body = {"product": f"blend {n}", "limits": limits, "bias": {"nicotine": 0.01}}
            server.client.put(f"{task}/specification", json=body | REASON).raise_for_status()
        times = []
        for count in COUNTS:
            route, content, headers = as_json("tobacco", count)
            send = sender(server.client, f"{route}?product=Blend 7", content, headers)
            times.append(median_seconds(send, 5 if count > 10 else 40))
        title = f"`tobacco`, JSON, with {products} products and {formulas} formulas"
        print(f"| {title} | {' | '.join(f'{1000 * each:.1f}' for each in times)} |", flush=True)


def beside_heavy_work(server):
    def waits(seconds=3):
        send, times = sender(server.client, *as_json("starch", 1)), []
        while sum(times) < seconds:
            times.append(median_seconds(send, 1))
        return "p50 {:.1f} ms, p99 {:.1f} ms".format(*1000 * np.quantile(times, [0.5, 0.99]))

    print(f"\nOne `starch` spectrum alone: {waits()}")
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as other:
        heavy = {
            "`wool` batches of 1,000": sender(other, *as_json("wool", 1000)),
            "CSV files of 5,000": sender(other, *as_table("guzheng", 5000)),
            "exports": lambda: other.get("/api/v1/export").raise_for_status(),
        }
        for title, work in heavy.items():
            done = threading.Event()

            def repeat(work=work, done=done):
                while not done.is_set():
                    work()

            thread = threading.Thread(target=repeat)
            thread.start()
            print(f"  beside {title}: {waits()}", flush=True)
            done.set()
            thread.join()


def commands(folder):
    print()
    for count in (1, 1000):
        (folder / f"{count}.csv").write_text(as_table("starch", count)[1])
    for arguments in (
        "--help",
        "read 1.csv",
        "predict starch 1.csv",
        "predict starch 1000.csv",
        "models list",
        "keys list",
    ):
        seconds = median_seconds(lambda a=arguments: command(*a.split(), cwd=folder), 3)
        print(f"overtone {arguments}: {seconds:.2f} s")


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 2**20


def start(folder):
    for title in ("a new database", "an existing one"):
        started = time.perf_counter()
        with Server(folder, folder / "store") as server:
            seconds = time.perf_counter() - started
            print(f"Ready on {title} in {seconds:.2f} s, with {megabytes(server):.0f} MB.")
    print()


def soak(requests):
    with overtone() as load:
        served = 0
        while served < requests:
            served += single_spectra(load, [32], seconds=20, runs=1)[0].requests
            print(f"After {served:,} requests: {megabytes(load.server):.1f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", type=int, metavar="REQUESTS", help="only watch the memory")
    if requests := parser.parse_args().soak:
        return soak(requests)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        start(folder)
        with Server(folder, folder / "store") as server:
            routes(server)
            with_settings(server)
            beside_heavy_work(server)
        return commands(folder)


if __name__ == "__main__":
    main()
