"""Simulated dishes of starch under a line-scan camera: raw counts, with white and dark frames."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Floats, Indices
from training.imaging.envi_writer import write_cube
from training.simulation.tasks.starch import CAMERA_AXIS, CLASSES, powder_reflectance

Counts = NDArray[np.uint16]

SIDES = range(16, 2001)
MOST_NOISE = 0.1
DISH_RADIUS = 0.46  # of the frame's shorter side
STAGE_REFLECTANCE = 0.04
SPOTS = 256
# Half of an adulterant's pixels hold it only in this part, and the base starch in the rest.
MIXED_PARTS = (0.25, 0.75)
GRAIN_SHADE = 0.03
FRAME_LINES = 32
WHITE_COUNTS, DARK_COUNTS = 40_000, 1_500
BAD_ELEMENTS = 2e-4  # dead, and as many stuck at the top


@dataclass(frozen=True)
class Camera:
    """Each element's [bands, samples] dark level, and what the white adds to it."""

    dark: Floats
    response: Floats
    noise: float

    @classmethod
    def draw(cls, samples: int, noise: float, random: np.random.Generator) -> "Camera":
        shape = (len(CAMERA_AXIS), samples)
        lamp = 0.25 + 0.75 * np.exp(-(((CAMERA_AXIS - 1300) / 300) ** 2))
        falloff = 1 - 0.25 * np.linspace(-1, 1, samples) ** 2
        response = WHITE_COUNTS * np.outer(lamp, falloff) * random.normal(1, 0.02, shape)
        dark = random.normal(DARK_COUNTS, 50, shape)
        lottery = random.random(shape)
        response[lottery < 2 * BAD_ELEMENTS] = 0
        dark[lottery < BAD_ELEMENTS] = 2**16
        return cls(dark.astype(np.float32), response.astype(np.float32), noise)

    def expose(self, reflectance: Floats | float, random: np.random.Generator) -> Counts:
        seen = random.standard_normal(self.dark.shape, np.float32) * self.noise + reflectance
        counts: Counts = (seen * self.response + self.dark).clip(0, 2**16 - 1).astype(np.uint16)
        return counts


def write_dish(
    path: Path,
    adulterants: Mapping[str, float],
    *,
    seed: int,
    lines: int = 200,
    samples: int = 200,
    noise: float = 0.005,
    base: str = "lotus_root",
) -> list[Path]:
    """Write a dish and its white and dark frames, and return their three headers.

    `adulterants` are in percent of the dish's pixels, and `noise` is a share of the white level.
    Every starch in it is a fresh lot.
    """
    _check(base, adulterants, lines, samples, noise)
    # A stream of its own, so that no seed repeats the lots of a training table.
    random = np.random.default_rng([seed, 0xD15])
    camera = Camera.draw(samples, noise, random)
    added = ", ".join(f"{share:g}% {name}" for name, share in adulterants.items()) or "nothing"
    stem = path.stem if path.suffix.lower() in (".hdr", ".raw") else path.name
    scans: dict[str, tuple[str, Iterable[Floats | float]]] = {
        "": (
            f"dish of {base} with {added} added",
            _dish(base, adulterants, lines, samples, random),
        ),
        "_white": ("white frame", [1.0] * FRAME_LINES),
        "_dark": ("dark frame", [0.0] * FRAME_LINES),
    }
    return [
        write_cube(
            path.with_name(f"{stem}{suffix}.hdr"),
            (camera.expose(line, random) for line in scene),
            CAMERA_AXIS,
            {"description": f"{{Simulated {what}, seed {seed}}}", "origin": "simulated"},
        )
        for suffix, (what, scene) in scans.items()
    ]


def _dish(
    base: str,
    adulterants: Mapping[str, float],
    lines: int,
    samples: int,
    random: np.random.Generator,
) -> Iterator[Floats]:
    """The true reflectance of each line [bands, samples]."""
    down, across = np.ogrid[:lines, :samples]
    radius = DISH_RADIUS * min(lines, samples)
    reach = np.hypot(down - (lines - 1) / 2, across - (samples - 1) / 2)
    cover = np.clip(radius - reach + 0.5, 0, 1)  # The rim's pixels are part stage.
    shade = (1 - 0.1 * (reach / radius).clip(0, 1) ** 2) * random.normal(
        1, GRAIN_SHADE, reach.shape
    )
    starches, parts = _scatter(np.flatnonzero(cover == 1), cover.size, adulterants, random)

    lots = [powder_reflectance(name, random, SPOTS) for name in (base, *adulterants)]
    spots = np.array(lots, np.float32)
    for starch, part, covered, light in zip(
        starches.reshape(cover.shape), parts.reshape(cover.shape), cover, shade, strict=True
    ):
        spot = random.integers(SPOTS, size=samples)
        powder, added = spots[0, spot], np.flatnonzero(starch)
        powder[added] += part[added, None] * (spots[starch[added], spot[added]] - powder[added])
        powder *= (covered * light).astype(np.float32)[:, None]
        powder += (STAGE_REFLECTANCE * (1 - covered)).astype(np.float32)[:, None]
        yield powder.T


def _scatter(
    dish: Indices, size: int, adulterants: Mapping[str, float], random: np.random.Generator
) -> tuple[Indices, Floats]:
    """For each pixel of the frame: which adulterant, counting from 1, and what part of it."""
    starches, parts = np.zeros(size, np.intp), np.ones(size)
    ends = np.round(np.cumsum([0, *adulterants.values()]) / 100 * len(dish)).astype(np.intp)
    for number, places in enumerate(np.split(random.permutation(dish), ends)[1:-1], 1):
        starches[places] = number
        parts[places[::2]] = random.uniform(*MIXED_PARTS, len(places[::2]))
    return starches, parts


def _check(
    base: str, adulterants: Mapping[str, float], lines: int, samples: int, noise: float
) -> None:
    for name in (base, *adulterants):
        if name not in CLASSES:
            raise InvalidInputError(
                f"{excerpt(name)} is not a simulated starch.", f"They are: {', '.join(CLASSES)}."
            )
    if base in adulterants:
        raise InvalidInputError(f"{base} is the dish's own starch, so it is no adulterant.")
    if not all(share >= 0 for share in adulterants.values()) or sum(adulterants.values()) > 100:
        raise InvalidInputError(
            "The adulterants' shares must be from 0 to 100 percent, also when added up."
        )
    if lines not in SIDES or samples not in SIDES:
        raise InvalidInputError(f"A dish's frame has {SIDES[0]} to {SIDES[-1]} pixels a side.")
    if not 0 <= noise <= MOST_NOISE:
        raise InvalidInputError(
            f"The noise is {noise:g}.", f"Give a share of the white level, from 0 to {MOST_NOISE}."
        )
