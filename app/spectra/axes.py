"""Wavelength and wavenumber axes, and resampling from one to another."""

from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import AxisUnit, Floats, Indices

NM_PER_CM = 1e7
# A point within this share of a step of one that was sent is that point, rounded differently.
SAME_POINT = 0.02
# A hole this many times wider than both the grids' steps would have to be invented.
WIDEST_GAP = 5


def in_unit(axis: Floats, given: AxisUnit, wanted: AxisUnit) -> Floats:
    return axis if given == wanted else NM_PER_CM / axis


def describe_range(axis: Floats, unit: AxisUnit) -> str:
    return f"{axis.min():.6g}-{axis.max():.6g} {unit}"


def check_axis(axis: Floats) -> None:
    """An axis is positive and runs one way, up or down, without repeats."""
    valid = (axis > 1e-6) & (axis < 1e12)
    if not valid.all():
        point = int(valid.argmin())
        raise InvalidInputError(
            "Axis point {point} is {position:g}, which is no wavelength or wavenumber.",
            "Send positive, finite numbers.",
            code="bad_axis_point",
            field="axis",
            point=point,
            position=axis[point],
        )
    if len(axis) < 2:
        raise InvalidInputError(
            "The axis has fewer than two points.", code="axis_too_short", field="axis"
        )
    steps = np.diff(axis)
    onward = steps > 0 if axis[-1] > axis[0] else steps < 0
    if not onward.all():
        point = int(onward.argmin()) + 1
        raise InvalidInputError(
            "The axis repeats {position:g} (point {point})."
            if steps[point - 1] == 0
            else "The axis is out of order at {position:g} (point {point}).",
            "Send each position once, ascending or descending.",
            code="axis_out_of_order",
            field="axis",
            position=axis[point],
            point=point,
        )


@dataclass(frozen=True)
class Resampling:
    """Each wanted point is a weighted sum of a few given ones: both are [neighbours, wanted]."""

    neighbours: Indices
    weights: Floats

    def __call__(self, values: Floats) -> Floats:
        """[..., given points] -> [..., wanted points]."""
        resampled: Floats = (values[..., self.neighbours] * self.weights).sum(axis=-2)
        return resampled


def plan_resampling(given: Floats, wanted: Floats, unit: AxisUnit, owner: str) -> Resampling:
    """Cubic interpolation from `given` to `wanted`, which is `owner`'s axis. Never extrapolates.

    Straight lines would flatten the band tops that derivative models read.
    """
    order = np.argsort(given)
    grid = given[order]
    _check_coverage(grid, np.sort(wanted), unit, owner)
    points = np.clip(wanted, grid[0], grid[-1])
    right = np.clip(np.searchsorted(grid, points), 1, len(grid) - 1)
    below, above = points - grid[right - 1], grid[right] - points
    nearest = np.where(below <= above, right - 1, right)
    if (np.minimum(below, above) <= SAME_POINT * (below + above)).all():
        return Resampling(order[nearest][None], np.ones((1, len(wanted))))

    count = min(4, len(grid))
    neighbours = np.clip(right - 2, 0, len(grid) - count) + np.arange(count)[:, None]
    nodes = grid[neighbours]
    weights = np.ones_like(nodes)
    for own in range(count):
        for other in set(range(count)) - {own}:
            weights[own] *= (points - nodes[other]) / (nodes[own] - nodes[other])
    # Where the grid is very uneven, as at a detector's join, a cubic would amplify the noise.
    uneven = np.abs(weights).sum(axis=0) > 2
    line = ((neighbours == right - 1) * above + (neighbours == right) * below) / (below + above)
    return Resampling(order[neighbours], np.where(uneven, line, weights))


def _check_coverage(grid: Floats, wanted: Floats, unit: AxisUnit, owner: str) -> None:
    wanted_steps = np.diff(wanted)
    slack = 0.5 + 1e-9
    if (
        grid[0] > wanted[0] + slack * wanted_steps[0]
        or grid[-1] < wanted[-1] - slack * wanted_steps[-1]
    ):
        raise InvalidInputError(
            "The spectrum covers {covered}, but {owner} needs {needed}.",
            "Check axis_unit, scan the full range, or train on the narrower one.",
            code="range_not_covered",
            field="axis",
            covered=describe_range(grid, unit),
            owner=owner,
            needed=describe_range(wanted, unit),
        )
    steps = np.diff(grid)
    widest = WIDEST_GAP * max(float(np.median(steps)), float(np.median(wanted_steps)))
    for start in np.flatnonzero(steps > widest):
        gap = grid[start : start + 2]
        if np.count_nonzero((wanted > gap[0]) & (wanted < gap[1])) > 2:
            raise InvalidInputError(
                "The spectrum has no points in {gap}, which {owner} needs.",
                "Send the whole scan.",
                code="gap_in_spectrum",
                field="axis",
                gap=describe_range(gap, unit),
                owner=owner,
            )
