"""Draws a cube's labels as a PNG, with a legend beside them."""

import colorsys
import io
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from app.imaging.cube import Labels
from app.imaging.cube_result import CubeResult

# The starch paper's colours.
NAMED_COLOURS = {
    "lotus_root": "#ffffff",
    "potato": "#00b050",
    "corn": "#1f5fff",
    "sweet_potato": "#a030d0",
    "cassava": "#ff9000",
}
PALETTE = (
    "#56b4e9", "#f0e442", "#009e73", "#cc79a7", "#0050c8", "#e69f00",
    "#b5f0c0", "#7a3fa0", "#8c5a2b", "#ffd0d0", "#6b8e00", "#00e5e5",
)  # fmt: skip
UNKNOWN_COLOUR, DEFECTIVE_COLOUR, BACKGROUND_COLOUR = "#e00020", "#808080", "#000000"
PAPER, INK = "#f2f2f2", "#202020"

# A small cube is enlarged by a whole factor, up to about this many pixels a side.
SHORTEST_SIDE = 480
FONT_SIZE, ROW, SWATCH, GAP = 15, 24, 16, 12
LONGEST_NAME = 40


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    spare = chain(PALETTE, map(_spread_hue, count()))
    return {name: NAMED_COLOURS.get(name) or next(spare) for name in classes}


def draw_map(result: CubeResult, labels: Labels) -> bytes:
    """The labels fill the top left corner, each as a square of whole pixels."""
    # The labels that are no class count back from the end.
    colours = [*result.legend.values(), BACKGROUND_COLOUR, DEFECTIVE_COLOUR, UNKNOWN_COLOUR]
    palette = np.array([ImageColor.getrgb(colour) for colour in colours], np.uint8)
    zoom = max(1, SHORTEST_SIDE // max(labels.shape))
    picture = Image.fromarray(palette.take(labels, axis=0).repeat(zoom, 0).repeat(zoom, 1))

    legend = _draw_legend(_legend_rows(result))
    size = (picture.width + legend.width, max(picture.height, legend.height))
    sheet = Image.new("RGB", size, PAPER)
    sheet.paste(picture)
    sheet.paste(legend, (picture.width, 0))
    content = io.BytesIO()
    sheet.save(content, "PNG", compress_level=2)
    return content.getvalue()


def _legend_rows(result: CubeResult) -> list[tuple[str | None, str]]:
    rows: list[tuple[str | None, str]] = [(None, "Share of the sample's pixels, not of mass")]
    for number, (name, share) in enumerate(result.fractions.items(), 1):
        # The built-in font has little but ASCII. The reply's legend has every name as it is.
        shown = name[:LONGEST_NAME] if name.isascii() and name.isprintable() else f"class {number}"
        rows.append((result.legend[name], f"{shown}  {share:.2%}"))
    rows += [
        (UNKNOWN_COLOUR, f"no known class  {result.unknown_fraction:.2%}"),
        (None, f"Masked: {result.masked_fraction:.1%} of the frame"),
        (BACKGROUND_COLOUR, "background"),
        (DEFECTIVE_COLOUR, "saturated or dead"),
    ]
    if result.model.trained_on == "simulated":
        rows.append((None, "Model trained on simulated data"))
    return rows


def _draw_legend(rows: Sequence[tuple[str | None, str]]) -> Image.Image:
    font = ImageFont.load_default(FONT_SIZE)
    width = int(max(font.getlength(text) for _, text in rows)) + SWATCH + 3 * GAP
    legend = Image.new("RGB", (width, len(rows) * ROW + 2 * GAP), PAPER)
    pen = ImageDraw.Draw(legend)
    for index, (colour, text) in enumerate(rows):
        top = GAP + index * ROW
        if colour:
            pen.rectangle((GAP, top, GAP + SWATCH, top + SWATCH), colour, INK)
        pen.text((GAP + (SWATCH + GAP if colour else 0), top), text, INK, font)
    return legend


def _spread_hue(index: int) -> str:
    """Steps of the golden ratio keep hues apart, and the range keeps them off the unknown's red."""
    shade = colorsys.hsv_to_rgb(0.08 + 0.8 * (index * 0.618034 % 1), 0.5, 0.6 + 0.15 * (index % 3))
    return "#" + bytes(round(255 * part) for part in shade).hex()
