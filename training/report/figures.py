"""The report's charts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.recipe import Fit
from training.report.importance import band_importance
from training.report.plot import Plot
from training.wording import WORDING, Text

# More dots of one kind add only bytes. The farthest are always drawn, and a few named in print.
MOST_DOTS, PRINTED_NAMES = 500, 3


class Points(NamedTuple):
    """`remoteness` ranks them: people look for the most remote."""

    x: Floats
    y: Floats
    names: Sequence[str]
    remoteness: Floats


def with_dots(plot: Plot, kinds: Mapping[str, Points]) -> Plot:
    for kind, (x, y, names, remoteness) in kinds.items():
        rows = np.argsort(-remoteness)
        if len(rows) > MOST_DOTS:
            worst = MOST_DOTS // 10
            rest = np.linspace(worst, len(rows) - 1, MOST_DOTS - worst).astype(int)
            rows = np.concatenate([rows[:worst], rows[rest]])
        plot.dots(x[rows], y[rows], [names[row] for row in rows], kind, PRINTED_NAMES)
    return plot


def agreement(kinds: Mapping[str, Points], unit: str | None) -> Plot:
    """Each kind's `x` are lab values, and `y` predictions."""
    both = np.concatenate([values for each in kinds.values() for values in (each.x, each.y)])
    ends = np.array([np.nanmin(both), np.nanmax(both)])
    plot = Plot(both, both, labelled("lab_value", unit), labelled("predicted", unit))
    return with_dots(plot.line(ends, ends, "guide"), kinds)


def residuals(kinds: Mapping[str, Points], half_width: float, unit: str | None) -> Plot:
    kinds = {kind: each._replace(x=each.y, y=each.y - each.x) for kind, each in kinds.items()}
    values = np.concatenate([each.x for each in kinds.values()])
    ends, half = np.array([np.nanmin(values), np.nanmax(values)]), np.full(2, half_width)
    errors = np.concatenate([half, *(each.y for each in kinds.values())])
    labels = labelled("predicted", unit), labelled("residual", unit)
    plot = Plot(values, np.append(errors, -errors), *labels)
    return with_dots(plot.band(ends, -half, half, "area").line(ends, 0 * half, "guide"), kinds)


def histogram(values: Floats, unit: str | None) -> Plot:
    counts, edges = np.histogram(values, bins=int(np.clip(np.sqrt(len(values)) * 1.5, 5, 40)))
    x, y = np.repeat(edges, 2), np.pad(np.repeat(counts, 2), 1).astype(float)
    plot = Plot(x, y, labelled("lab_value", unit), Text("samples"), wide=True)
    return plot.band(x, 0 * y, y, "area").line(x, y, "line")


def labelled(key: str, unit: str | None) -> Text:
    return Text("with_unit", label=Text(key), unit=unit) if unit else Text(key)


def spectra(data: Dataset) -> Plot:
    low, high = data.spectra.min(axis=0), data.spectra.max(axis=0)
    quantity = Text(data.quantity if data.quantity in WORDING else "signal")
    plot = Plot(data.axis, np.concatenate([low, high]), Text(data.axis_unit), quantity, wide=True)
    plot.band(data.axis, low, high, "area")
    return plot.line(data.axis, data.spectra.mean(axis=0), "line")


def bands(fit: Fit, data: Dataset) -> Plot:
    centres, importance = band_importance(fit.predict, data)
    labels = Text(data.axis_unit), Text("importance")
    plot = Plot(data.axis, np.array([0.0, 1.0]), *labels, wide=True)
    if fit.bands is not None:
        plot.rules(data.axis[fit.bands], "selected")
    mean = data.spectra.mean(axis=0)
    plot.band(centres, 0 * importance, importance, "area").line(centres, importance, "line")
    return plot.line(data.axis, (mean - mean.min()) / (np.ptp(mean) or 1), "guide")


def curve(name: str, values: Sequence[float]) -> Plot:
    steps, heights = np.arange(1.0, len(values) + 1), np.asarray(values, float)
    name, _, counted = name.partition(" by ")
    # A loss falls by orders of magnitude, which would leave its end unreadable.
    if heights.min() > 0 and heights.max() > 50 * heights.min():
        name, heights = f"log10 of {name}", np.log10(heights)
    return Plot(steps, heights, counted.capitalize() or "Step", name).line(steps, heights, "line")
