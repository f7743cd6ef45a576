"""Time, memory and graph cost of training with auto, on simulated spectra.

python -m benchmarks.auto_speed [--scans 500] [--points 700] [--targets N] [--classes N]
    [--time-budget SECONDS]
"""

import resource
import time
import timeit

import numpy as np
import typer
from joblib.externals.loky import get_reusable_executor

from app.models.graph import Graph
from app.models.manifest import MODEL_FILE
from training.data.dataset import Dataset, Target
from training.recipe import Run
from training.search.workers import local_worker_count
from training.train import train

BATCH = 256


def simulated(scans: int, points: int, classes: int, targets: int) -> Dataset:
    """Twelve absorbers under scatter, and a curved response, so that the dearest members win."""
    random = np.random.default_rng(0)
    axis = np.linspace(1100, 2498, points)
    centres, widths = random.uniform(1100, 2500, (12, 4, 1)), random.uniform(15, 70, (12, 4, 1))
    absorbers = np.exp(-0.5 * np.square((axis - centres) / widths)).sum(axis=1)
    amounts = random.uniform(0, 1, (scans, 12))
    spectra = (0.3 + 0.08 * amounts @ absorbers) * random.normal(1, 0.05, (scans, 1))
    spectra += random.normal(0, 0.02, (scans, 1)) + random.normal(0, 3e-4, spectra.shape)
    values = 4 * amounts[:, 0] * amounts[:, 1] + np.sin(4 * amounts[:, 2]) + amounts[:, 3]
    values += random.normal(0, 0.05, scans)
    target = Target("value", values)
    if classes:
        labels = values.argsort().argsort() * classes // scans
        target = Target("value", labels.astype(float), tuple(map(str, range(classes))))
    others = []
    for number in range(1, targets):
        first, second = np.roll(amounts, -number, axis=1).T[:2]
        others.append(
            Target(f"value{number}", first * (2 + second) + random.normal(0, 0.02, scans))
        )
    names, rows, none = tuple(map(str, range(scans))), np.arange(scans), np.empty((scans, 0))
    return Dataset(
        spectra, axis, "nm", "absorbance", names, rows, (target, *others), none, (), "simulated"
    )


def main(
    scans: int = 500,
    points: int = 700,
    targets: int = 1,
    classes: int = 0,
    time_budget: float | None = None,
) -> None:
    data = simulated(scans, points, classes, targets)
    started = time.perf_counter()
    calibration = train(data, "auto", run=Run(time_budget=time_budget))
    seconds = time.perf_counter() - started

    workers = local_worker_count(data)
    get_reusable_executor(reuse=True).shutdown()  # Only workers that have ended are counted.
    own, others = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cpu = own.ru_utime + own.ru_stime + others.ru_utime + others.ru_stime
    peak = own.ru_maxrss + (workers * others.ru_maxrss if workers > 1 else 0)

    serialized = calibration.files[MODEL_FILE]
    graph, batch = Graph(serialized), data.spectra[:BATCH].astype(np.float32)
    runs = timeit.repeat(lambda: graph(batch), timer=time.process_time, number=1, repeat=10)
    print(calibration.fits["value"].summary)
    errors = [each.metrics.get("rmse", np.nan) for each in calibration.manifest.targets]
    print("RMSECV:", *(f"{error:.4f}" for error in errors))
    print(f"{scans} x {points}, workers: {workers}; {seconds:.1f} s, {cpu:.0f} CPU seconds")
    print(f"Peak memory, summed over the processes: {peak * 1024 / 1e9:.2f} GB")
    print(
        f"Graph: {len(serialized) / 1e6:.1f} MB, {min(runs) / len(batch) * 1e6:.0f} µs a spectrum"
    )


if __name__ == "__main__":
    typer.run(main)
