"""What the simulator needs to know of a task: its samples, and how they are scanned."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import AxisUnit, Floats, Indices, Quantity
from training.simulation.absorbers import Absorber


@dataclass(frozen=True)
class Samples:
    """Each absorber's amount [samples], and the columns that a lab would write beside them.

    `warming` is in degrees above the temperature at which the bands are given.
    """

    amounts: Mapping[Absorber, Floats]
    columns: Mapping[str, Sequence[str]]
    warming: Floats | None = None


@dataclass(frozen=True)
class Scatter:
    """Standard deviations of what particle size, packing and the surface do to absorbance."""

    path: float  # relative
    offset: float
    tilt: float  # from the middle of the axis to its ends; the baseline also bows by half this


@dataclass(frozen=True)
class Description:
    """`draw(random, count)` makes the samples; each is scanned `scans` times.

    Scans take the `probe_distances` (mm) in turn. `noise` is an SD in the task's own quantity.
    """

    name: str
    axis: Floats
    axis_unit: AxisUnit
    quantity: Quantity
    draw: Callable[[np.random.Generator, int], Samples]
    samples: int
    scans: int
    baseline: float
    between_samples: Scatter
    between_scans: Scatter
    noise: float
    probe_distances: tuple[float, ...] = ()


def in_turn(choices: int, count: int) -> Indices:
    """0, 1, ... choices - 1, 0, 1, ...: even a short table then holds every class."""
    return np.arange(count) % choices


def written(values: Iterable[float], decimals: int) -> list[str]:
    return [f"{value:.{decimals}f}" for value in values]
