"""The report's charts."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.recipe import Fit
from training.report.importance import band_importance
from training.report.plot import Plot
from training.report.sections import Pairs

AXIS_NAMES = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm-1)"}


def thinned(lab: Floats, predicted: Floats, most: int) -> tuple[Floats, Floats]:
    """At most `most` of the pairs: the worst, which people look for, and an even spread."""
    errors = np.abs(predicted - lab)
    rows = np.argsort(-errors)[: np.isfinite(errors).sum()]
    if len(rows) > most:
        worst = most // 20
        rest = np.linspace(worst, len(rows) - 1, most - worst).astype(int)
        rows = np.concatenate([rows[:worst], rows[rest]])
    return lab[rows], predicted[rows]


def agreement(pairs: Pairs, unit: str) -> Markup:
    both = np.concatenate([values for pair in pairs.values() for values in pair])
    ends = np.array([np.nanmin(both), np.nanmax(both)])
    plot = Plot(both, both, f"Lab value{unit}", f"Predicted{unit}").line(ends, ends, "guide")
    for kind, (lab, predicted) in pairs.items():
        plot.dots(lab, predicted, kind)
    return plot.svg()


def residuals(pairs: Pairs, half_width: float, unit: str) -> Markup:
    values = np.concatenate([predicted for _, predicted in pairs.values()])
    errors = np.concatenate([predicted - lab for lab, predicted in pairs.values()])
    ends, half = np.array([np.nanmin(values), np.nanmax(values)]), np.full(2, half_width)
    extent = np.concatenate([errors, -errors, half, -half])
    plot = Plot(values, extent, f"Predicted{unit}", f"Predicted - lab{unit}")
    plot.band(ends, -half, half, "area").line(ends, 0 * half, "guide")
    for kind, (lab, predicted) in pairs.items():
        plot.dots(predicted, predicted - lab, kind)
    return plot.svg()


def spectra(data: Dataset) -> Markup:
    low, high = data.spectra.min(axis=0), data.spectra.max(axis=0)
    quantity = "Signal" if data.quantity == "unspecified" else data.quantity.replace("_", " ")
    labels = AXIS_NAMES[data.axis_unit], quantity.capitalize()
    plot = Plot(data.axis, np.concatenate([low, high]), *labels, wide=True)
    plot.band(data.axis, low, high, "area").line(data.axis, data.spectra.mean(axis=0), "line")
    return plot.svg()


def bands(fit: Fit, data: Dataset) -> Markup:
    centres, importance = band_importance(fit.predict, data)
    labels = AXIS_NAMES[data.axis_unit], "Importance"
    plot = Plot(data.axis, np.array([0.0, 1.0]), *labels, wide=True)
    if fit.bands is not None:
        plot.rules(data.axis[fit.bands], "selected")
    mean = data.spectra.mean(axis=0)
    plot.band(centres, 0 * importance, importance, "area").line(centres, importance, "line")
    return plot.line(data.axis, (mean - mean.min()) / (np.ptp(mean) or 1), "guide").svg()


def curve(name: str, values: Sequence[float]) -> Markup:
    steps, heights = np.arange(1.0, len(values) + 1), np.asarray(values, float)
    name, _, counted = name.partition(" by ")
    # A loss falls by orders of magnitude, which would leave its end unreadable.
    if heights.min() > 0 and heights.max() > 50 * heights.min():
        name, heights = f"log10 of {name}", np.log10(heights)
    return (
        Plot(steps, heights, counted.capitalize() or "Step", name)
        .line(steps, heights, "line")
        .svg()
    )
