"""Small SVG charts. They take their look from the report's style sheet, by class."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup, escape

from app.spectra.spectrum import Floats

LEFT, RIGHT, TOP, BOTTOM = 58, 14, 10, 42
# A line gains only bytes from more.
MOST_VERTICES = 400


@dataclass(frozen=True)
class Scale:
    """Maps `low`...`high` onto the pixels `start`...`stop`."""

    low: float
    high: float
    start: float
    stop: float

    @classmethod
    def around(cls, values: Floats, start: float, stop: float, margin: float) -> "Scale":
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        pad = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        return cls(low - pad, high + pad, start, stop)

    def __call__(self, values: Floats) -> Floats:
        return self.start + (values - self.low) / (self.high - self.low) * (self.stop - self.start)

    def ticks(self) -> Floats:
        rough = (self.high - self.low) / max(6, abs(self.stop - self.start) / 75)
        steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
        step = steps[np.searchsorted(steps, rough)]
        ticks: Floats = np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1) * step
        return ticks + 0.0  # No "-0".


class Plot:
    """A chart whose axes span `x` and `y`. Marks are drawn in the order that they are added."""

    def __init__(
        self, x: Floats, y: Floats, x_label: str, y_label: str, *, wide: bool = False
    ) -> None:
        self._size = width, height = (900, 240) if wide else (440, 330)
        self._x = Scale.around(x, LEFT, width - RIGHT, 0 if wide else 0.04)
        self._y = Scale.around(y, height - BOTTOM, TOP, 0.04)
        self._labels = x_label, y_label
        self._marks: list[str] = []

    def dots(self, x: Floats, y: Floats, kind: str) -> "Plot":
        return self._path("".join(f"M{at}h0" for at in self._places(x, y)), kind)

    def line(self, x: Floats, y: Floats, kind: str) -> "Plot":
        return self._path("M" + " ".join(self._vertices(x, y)), kind)

    def band(self, x: Floats, low: Floats, high: Floats, kind: str) -> "Plot":
        outline = [*self._vertices(x, high), *reversed(self._vertices(x, low))]
        return self._path("M" + " ".join(outline) + "z", kind)

    def rules(self, x: Floats, kind: str) -> "Plot":
        """A vertical line at each `x`."""
        span = f"{self._y.start}V{self._y.stop}"
        return self._path(
            "".join(f"M{at:.0f} {span}" for at in np.unique(self._x(x).round())), kind
        )

    def svg(self) -> Markup:
        (width, height), x, y = self._size, self._x, self._y
        across = [(at, f"{tick:.8g}") for tick, at in zip(x.ticks(), x(x.ticks()), strict=True)]
        up = [(at, f"{tick:.8g}") for tick, at in zip(y.ticks(), y(y.ticks()), strict=True)]
        grid = [f"M{at:.0f} {y.start}V{y.stop}" for at, _ in across]
        grid += [f"M{x.start} {at:.0f}H{x.stop}" for at, _ in up]
        texts = [f'<text x="{at:.0f}" y="{y.start + 16}">{tick}</text>' for at, tick in across]
        texts += [f'<text class="y" x="{LEFT - 6}" y="{at + 4:.0f}">{t}</text>' for at, t in up]
        x_label, y_label = map(escape, self._labels)
        texts.append(f'<text x="{(x.start + x.stop) / 2}" y="{height - 6}">{x_label}</text>')
        upright = f"translate(11 {(y.start + y.stop) / 2}) rotate(-90)"
        texts.append(f'<text transform="{upright}">{y_label}</text>')
        return Markup(
            f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{y_label} by {x_label}">'
            f'<path class="grid" d="{"".join(grid)}"/>{"".join([*self._marks, *texts])}</svg>'
        )

    def _path(self, steps: str, kind: str) -> "Plot":
        if steps.strip("Mz"):
            self._marks.append(f'<path class="{kind}" d="{steps}"/>')
        return self

    def _places(self, x: Floats, y: Floats) -> Iterable[str]:
        shown = np.isfinite(x) & np.isfinite(y)
        pixels = zip(self._x(x[shown]).tolist(), self._y(y[shown]).tolist(), strict=True)
        return (f"{across:.0f} {up:.0f}" for across, up in pixels)

    def _vertices(self, x: Floats, y: Floats) -> list[str]:
        rows = np.unique(np.linspace(0, len(x) - 1, min(len(x), MOST_VERTICES)).astype(int))
        return list(self._places(x[rows], y[rows]))
