"""Training spectra as the starch paper takes them: the means of random circles in the sample."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from app.errors import InvalidInputError
from app.imaging.background import find_background, with_fringe
from app.imaging.cube import Mask
from app.imaging.scene import Scene
from app.spectra.spectrum import Floats


@dataclass(frozen=True)
class Box:
    """A rectangle of pixels, counted from zero at the top left."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Region:
    line: int
    sample: int
    spectrum: Floats


def circular_regions(
    scene: Scene, box: Box | None, count: int, radius: int, random: np.random.Generator
) -> list[Region]:
    """Up to `count` circles, wholly inside `box` or else inside the sample. They may overlap."""
    inside = _boxed(scene, box) if box else ~with_fringe(find_background(scene.brightness()))
    clearance = distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
    centres = random.permutation(np.argwhere(clearance > radius))
    if not len(centres):
        raise InvalidInputError(
            f"No circle of radius {radius} fits in the sample.",
            f"Use --radius {max(int(np.ceil(clearance.max())) - 1, 0)} or less.",
        )
    down, across = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    circle = np.hypot(down, across) <= radius
    read, regions = scene.reader(scene.points), []
    # Some circles may hold nothing but defective pixels, so there are spares.
    for line, sample in centres[: 2 * count].tolist():
        strip = read(slice(line - radius, line + radius + 1))
        square = strip.reshape(len(circle), scene.cube.samples, -1)
        pixels = square[:, sample - radius : sample + radius + 1][circle]
        usable = np.isfinite(pixels).all(axis=1)
        if usable.mean() >= 0.5:
            regions.append(Region(line, sample, pixels[usable].mean(axis=0, dtype=np.float64)))
        if len(regions) == count:
            break
    if not regions:
        raise InvalidInputError(
            "Most of the sample's pixels are saturated or dead in some band.",
            "Check the exposure, or leave those bands out with --from and --to.",
        )
    return regions


def _boxed(scene: Scene, box: Box) -> Mask:
    lines, samples = scene.brightness().shape
    if not (0 < box.width <= samples - box.left and 0 < box.height <= lines - box.top):
        raise InvalidInputError(
            f"The box of {box.width} x {box.height} pixels at left {box.left}, top {box.top} "
            f"does not lie in the cube's {samples} x {lines}."
        )
    inside = np.zeros((lines, samples), bool)
    inside[box.top : box.top + box.height, box.left : box.left + box.width] = True
    return inside
