"""Small synthetic calibrations, which stand in for a lab's own in the service's tests."""

import numpy as np

from app.models.store import ModelStore
from training.data.dataset import Dataset, Target
from training.recipe import Run
from training.train import train

AXIS = np.linspace(1000, 1700, 71)
KINDS = ("barley", "oats", "rye")


def band(centre, width, axis=AXIS):
    return np.exp(-0.5 * ((axis - centre) / width) ** 2)


def scan(moisture=12.0, *, kind=None, temperature=20.0, seed=0, axis=AXIS):
    """An absorbance spectrum. The calibrations know moisture 8-16 and temperature 15-25."""
    random = np.random.default_rng(seed)
    clean = 0.3 + 0.02 * moisture * band(1450, 45, axis) + 0.2 * band(1200, 40, axis)
    clean += 0.002 * (temperature - 20) * band(1420, 30, axis)
    if kind is not None:
        clean += 0.1 * band(1100 + 230 * KINDS.index(kind), 30, axis)
    scatter, offset = random.normal(1, 0.02), random.normal(0, 0.01)
    return clean * scatter + offset + random.normal(0, 3e-4, len(axis))


def body(moisture=12.0, *, seed=0, kind=None, **fields):
    """A request body for the task `moisture`, or with `kind` for `grain`."""
    return {"values": scan(moisture, kind=kind, seed=seed).tolist(), **fields}


def dataset(task, count=90, seed=1):
    """`moisture` is a value, `oven` the same with a covariate, and `grain` a class."""
    random = np.random.default_rng(seed)
    moisture = random.uniform(8, 16, count)
    temperature = random.uniform(15, 25, count) if task == "oven" else np.full(count, 20.0)
    kinds = np.arange(count) % len(KINDS)
    spectra = [
        scan(
            moisture[row],
            kind=KINDS[kinds[row]] if task == "grain" else None,
            temperature=temperature[row],
            seed=[seed, row, 1],
        )
        for row in range(count)
    ]
    if task == "grain":
        target = Target("kind", kinds.astype(float), KINDS)
    else:
        target = Target("moisture", moisture + random.normal(0, 0.05, count), unit="%")
    names = ("temperature",) if task == "oven" else ()
    return Dataset(
        spectra=np.array(spectra),
        axis=AXIS,
        axis_unit="nm",
        quantity="absorbance",
        sample_ids=tuple(f"calibration-{row}" for row in range(count)),
        groups=np.arange(count),
        targets=(target,),
        covariates=temperature[:, None][:, : len(names)],
        covariate_names=names,
    )


def publish(store, task, seed=1):
    """Train the next version of one of the three tasks, and return its number."""
    calibration = train(dataset(task, seed=seed), "pls", run=Run(seed=seed))
    return ModelStore(store).publish(task, calibration.files)
