"""Small SVG charts. They take their look from the report's style sheet, by class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from app.spectra.spectrum import Floats
from training.wording import Text, Wording, in_language

LEFT, RIGHT, TOP, BOTTOM = 58, 14, 22, 42
# A line gains only bytes from more.
MOST_VERTICES = 400
# A printed name takes about this many pixels, and is cut to this many characters.
LABEL_SIZE, LABEL_LENGTH = (70, 12), 16
LEGEND_WIDTH = 105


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
        self, x: Floats, y: Floats, x_label: Wording, y_label: Wording, *, wide: bool = False
    ) -> None:
        self.wide = wide
        self._size = width, height = (900, 220) if wide else (440, 330)
        self._x = Scale.around(x, LEFT, width - RIGHT, 0 if wide else 0.04)
        self._y = Scale.around(y, height - BOTTOM, TOP, 0.04)
        self._labels = x_label, y_label
        self._marks: list[str] = []
        self._names: list[str] = []
        self._legend: list[str] = []
        self._printed: list[tuple[float, float]] = []

    def dots(self, x: Floats, y: Floats, names: Sequence[str], kind: str, printed: int) -> "Plot":
        """Each dot shows its name when pointed at, and the first `printed` show it always.

        `kind` is both a class of the style sheet and the key of its wording in the legend.
        """
        rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y)).tolist()
        places = list(zip(self._x(x[rows]).tolist(), self._y(y[rows]).tolist(), strict=True))
        circles = (
            f'<circle cx="{across:.0f}" cy="{up:.0f}" r="3"><title>{escape(names[row])}</title>'
            "</circle>"
            for row, (across, up) in zip(rows, places, strict=True)
        )
        if places:
            self._marks.append(f'<g class="{kind}">{"".join(circles)}</g>')
            self._legend.append(kind)
        for row, place in zip(rows[:printed], places, strict=False):
            self._print(names[row], *place)
        return self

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

    def svg(self, language: str) -> str:
        (width, height), x, y = self._size, self._x, self._y
        across = [(at, f"{tick:.8g}") for tick, at in zip(x.ticks(), x(x.ticks()), strict=True)]
        up = [(at, f"{tick:.8g}") for tick, at in zip(y.ticks(), y(y.ticks()), strict=True)]
        grid = [f"M{at:.0f} {y.start}V{y.stop}" for at, _ in across]
        grid += [f"M{x.start} {at:.0f}H{x.stop}" for at, _ in up]
        texts = [f'<text x="{at:.0f}" y="{y.start + 16}">{tick}</text>' for at, tick in across]
        texts += [f'<text class="end" x="{LEFT - 6}" y="{at + 4:.0f}">{t}</text>' for at, t in up]
        x_label, y_label = (escape(in_language(label, language)) for label in self._labels)
        texts.append(f'<text x="{(x.start + x.stop) / 2}" y="{height - 6}">{x_label}</text>')
        upright = f"translate(11 {(y.start + y.stop) / 2}) rotate(-90)"
        texts.append(f'<text transform="{upright}">{y_label}</text>')
        for place, kind in enumerate(self._legend):
            at, said = LEFT + 4 + place * LEGEND_WIDTH, in_language(Text(kind), language)
            texts.append(f'<g class="{kind}"><circle cx="{at}" cy="9" r="3"/></g>')
            texts.append(f'<text class="start" x="{at + 8}" y="13">{said}</text>')
        marks = "".join([*self._marks, *self._names, *texts])
        return (
            f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{y_label}, {x_label}">'
            f'<path class="grid" d="{"".join(grid)}"/>{marks}</svg>'
        )

    def _print(self, name: str, across: float, up: float) -> None:
        """Writes a name beside its dot, on the side with more room, unless one is in the way."""
        width, height = LABEL_SIZE
        if all(abs(across - x) > width or abs(up - y) > height for x, y in self._printed):
            self._printed.append((across, up))
            side, gap = ("end", -6) if across > self._size[0] - 2 * width else ("start", 6)
            place = f'x="{across + gap:.0f}" y="{up + 4:.0f}"'
            said = escape(name if len(name) <= LABEL_LENGTH else f"…{name[-LABEL_LENGTH:]}")
            self._names.append(f'<text class="name {side}" {place}>{said}</text>')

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
