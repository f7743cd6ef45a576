"""From a task's description to a table of scans."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from app.spectra.axes import in_unit
from app.spectra.quantities import convert
from app.spectra.spectrum import AxisUnit, Floats
from training.simulation.absorbers import absorbance
from training.simulation.description import Description, Samples, Scatter, written

# An instrument's wavelengths wander from scan to scan; this is the SD, in nm.
WAVELENGTH_JITTER = 0.05
# A probe held twice as far away collects this much less light, in absorbance.
LOSS_PER_DOUBLING = 0.11


@dataclass(frozen=True)
class SimulatedTable:
    """One row a scan. Scans of one sample share its `sample_id`."""

    columns: Mapping[str, Sequence[str]]
    axis: Floats
    axis_unit: AxisUnit
    spectra: Floats

    def write_csv(self, file: TextIO) -> None:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*self.columns, *(f"{point:.7g} {self.axis_unit}" for point in self.axis)])
        for spectrum, *cells in zip(self.spectra, *self.columns.values(), strict=True):
            writer.writerow([*cells, *written(spectrum.tolist(), 6)])

    def save(self, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            self.write_csv(file)


def simulate(task: Description, count: int | None = None, seed: int = 0) -> SimulatedTable:
    """Scans of `count` samples, or of the task's usual number. One seed gives one table."""
    random = np.random.default_rng(seed)
    count = count or task.samples
    samples = task.draw(random, count)
    wavelengths = in_unit(task.axis, task.axis_unit, "nm")
    sample_of_scan = np.repeat(np.arange(count), task.scans)

    scans = sample_absorbance(task, samples, wavelengths, random)[sample_of_scan]
    scans = repacked(task, scans, wavelengths, random)
    jitter = random.normal(0, WAVELENGTH_JITTER, (len(scans), 1))
    scans += jitter * np.gradient(scans, wavelengths, axis=1)

    # The seed is in the name, so that a second table never passes for more scans of the first.
    names = [f"{task.name}-{seed}-{number + 1:04d}" for number in range(count)]
    columns = {
        name: [cells[sample] for sample in sample_of_scan.tolist()]
        for name, cells in {"sample_id": names, **samples.columns}.items()
    }
    if task.probe_distances:
        distances = np.resize(task.probe_distances, len(scans))
        scans = _from_a_distance(scans, distances / min(task.probe_distances))
        columns["distance_mm"] = written(distances, 0)
    columns["quantity"] = [task.quantity] * len(scans)
    columns["origin"] = ["simulated"] * len(scans)

    # A detector is least sensitive at the ends of its range.
    noise = task.noise * (1 + _position(task, wavelengths) ** 6)
    spectra = convert(scans, "absorbance", task.quantity) + random.normal(0, noise, scans.shape)
    return SimulatedTable(columns, task.axis, task.axis_unit, spectra)


def sample_absorbance(
    task: Description, samples: Samples, wavelengths: Floats, random: np.random.Generator
) -> Floats:
    """[samples, wavelengths] as a perfect instrument would see them: Beer's law, then scatter."""
    amounts = np.column_stack(list(samples.amounts.values()))
    pure = np.array([absorbance(absorber, wavelengths) for absorber in samples.amounts])
    mixed = amounts @ pure
    if samples.warming is not None:
        warmer = np.array([absorbance(absorber, wavelengths, 1.0) for absorber in samples.amounts])
        mixed += (amounts * samples.warming[:, None]) @ (warmer - pure)
    position = _position(task, wavelengths)
    return task.baseline + _scattered(mixed, task.between_samples, position, random)


def repacked(
    task: Description, scans: Floats, wavelengths: Floats, random: np.random.Generator
) -> Floats:
    """Each row of absorbances as another spot of the same sample would give it."""
    return _scattered(scans, task.between_scans, _position(task, wavelengths), random)


def _position(task: Description, wavelengths: Floats) -> Floats:
    """From -1 at the task's shortest wavelength to 1 at its longest."""
    span = in_unit(task.axis, task.axis_unit, "nm")
    position: Floats = (2 * wavelengths - span.min() - span.max()) / np.ptp(span)
    return position


def _scattered(
    spectra: Floats, scatter: Scatter, position: Floats, random: np.random.Generator
) -> Floats:
    path, offset, tilt, bow = random.standard_normal((4, len(spectra), 1))
    baseline = scatter.offset * offset + scatter.tilt * (tilt * position + bow * position**2 / 2)
    scattered: Floats = spectra * np.exp(scatter.path * path) + baseline
    return scattered


def _from_a_distance(scans: Floats, relative_distances: Floats) -> Floats:
    """Less light returns, and the stray light in the rest flattens the bands."""
    doublings = np.log2(relative_distances)[:, None]
    returned = 10 ** -(scans + LOSS_PER_DOUBLING * doublings)
    seen: Floats = -np.log10(returned + 0.01 * doublings)
    return seen
