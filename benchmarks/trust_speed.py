"""What the checks and intervals cost, in a request and in training, on made-up spectra.

python -m benchmarks.trust_speed
"""

import time
import timeit
import tracemalloc
from functools import partial

import numpy as np

from app.cli.terminal import print_table
from app.models.graph import Graph
from app.models.judgement import Judge
from app.models.manifest import MODEL_FILE, REPORT_FILE
from training.data.dataset import Dataset, Target
from training.graph.tracing import trace
from training.train import build_calibration, train

BANDS = 8


def mixtures(scans: int, points: int, classes: int) -> Dataset:
    random = np.random.default_rng(0)
    axis = np.linspace(900, 1700, points)
    bands = np.exp(-np.square((axis - np.linspace(950, 1650, BANDS)[:, None]) / 40))
    amounts, labels = random.normal(0.5, 0.05, (scans, BANDS)), np.arange(scans) % (classes or 1)
    amounts += random.uniform(0, 0.5, (classes or 1, BANDS))[labels]
    target = Target("y", amounts[:, 0])
    if classes:
        target = Target("y", labels.astype(float), tuple(map(str, range(classes))))
    spectra = amounts @ bands + random.normal(0, 1e-3, (scans, points))
    names, rows = tuple(map(str, range(scans))), np.arange(scans)
    return Dataset(spectra, axis, "nm", "absorbance", names, rows, (target,), spectra[:, :0])


def microseconds(work: partial[object], batch: int) -> float:
    """CPU time a spectrum, the best of several rounds."""
    calls = 5 + 1000 // batch
    rounds = timeit.repeat(work, timer=time.thread_time, number=calls, repeat=9)
    return min(rounds) / calls / batch * 1e6


def request_costs(classes: int) -> list[list[object]]:
    data = mixtures(300, 443, classes)
    calibration = train(data, "pls")
    predict = calibration.fits["y"].predict
    bare = Graph(trace(lambda *inputs: {"y": predict(*inputs)}, 443).SerializeToString())
    whole, judge = Graph(calibration.files[MODEL_FILE]), Judge("bench", calibration.manifest)
    spectra = data.spectra.astype(np.float32)
    spectra = spectra[[each.status == "ok" for each in judge(whole(spectra), data.covariates)]]
    rows = []
    for batch in (1, 32, 256):
        sent = spectra[:batch]
        added = microseconds(partial(whole, sent), batch) - microseconds(partial(bare, sent), batch)
        ok, rejected = (
            microseconds(partial(judge, whole(each), data.covariates), batch)
            for each in (sent, np.roll(sent, 20, axis=1))
        )
        kind = f"{classes} classes" if classes else "a value"
        rows.append([kind, batch, *(f"{cost:.1f}" for cost in (added, ok, rejected))])
    return rows


def training_costs(scans: int) -> list[object]:
    data = mixtures(scans, 700, 0)
    calibration = train(data, "pls")
    tracemalloc.start()
    started = time.process_time()
    report = build_calibration(data, calibration.fits, recipe="pls").files[REPORT_FILE]
    seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{scans} x 700", f"{seconds:.2f}", peak // 10**6, len(report) // 1000]


if __name__ == "__main__":
    print_table(
        ["443 points", "Batch", "Graph (µs)", "Judge, ok (µs)", "Judge, rejected (µs)"],
        [row for classes in (0, 6) for row in request_costs(classes)],
    )
    print()
    print_table(
        ["Training", "Checks, export and report (s)", "Peak (MB)", "Report (kB)"],
        [training_costs(scans) for scans in (500, 10_000)],
    )
