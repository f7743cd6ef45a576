"""Small synthetic lab tables, and a way to run `overtone train` on them."""

import csv

import numpy as np
from typer.testing import CliRunner

from training.cli.train import command

AXIS = np.linspace(1000, 1700, 36)
BANDS = np.exp(-0.5 * ((AXIS - np.linspace(1050, 1650, 8)[:, None]) / 35) ** 2)


def spectra(amounts, seed=0, scans=1):
    """Samples differ in the first band by `amounts`, and in the others by chance."""
    random = np.random.default_rng(seed)
    make_up = random.normal(0.3, 0.02, (len(amounts), len(BANDS)))
    make_up[:, 0] = 0.02 * np.asarray(amounts)
    clean = np.repeat(0.3 + make_up @ BANDS, scans, axis=0)
    return clean * random.normal(1, 0.02, (len(clean), 1)) + random.normal(0, 3e-4, clean.shape)


def write_table(path, values, columns, axis=AXIS):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, *axis])
        for row, scan in enumerate(values):
            writer.writerow([*(cells[row] for cells in columns.values()), *scan.round(6)])
    return path


def fat_table(path, count=30, seed=0, name="fat", **others):
    fat = np.random.default_rng([seed, 1]).uniform(5, 25, count).round(2)
    return write_table(path, spectra(fat, seed), {name: fat, **others})


def run_train(table, store, *options, task="meat"):
    arguments = [table, "--task", task, "--store", store, *options]
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result
