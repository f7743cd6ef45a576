"""A small cube as a list of spectra, for `overtone read`."""

from pathlib import Path

import numpy as np

from app.errors import TooLargeError, excerpt
from app.imaging.envi import open_cube
from app.spectra.spectrum import Spectrum

MAX_LISTED_PIXELS = 50_000
MAX_LISTED_VALUES = 10_000_000


def read_cube_spectra(header: Path) -> list[Spectrum]:
    """Every pixel's spectrum, line by line, with no white or dark correction."""
    cube = open_cube(header)
    if cube.stored.size > MAX_LISTED_VALUES or cube.lines * cube.samples > MAX_LISTED_PIXELS:
        raise TooLargeError(
            f"{excerpt(header.name)} has {cube.lines * cube.samples:,} pixels of {cube.bands} "
            f"bands; at most {MAX_LISTED_PIXELS:,} pixels and {MAX_LISTED_VALUES:,} values "
            "are listed as spectra.",
            "Use overtone predict or overtone extract, which take whole cubes.",
        )
    with np.errstate(all="ignore"):
        pixels = cube.stored.transpose(0, 2, 1).astype(np.float64, order="C") / cube.scale
    return [
        Spectrum(
            pixels[line, sample],
            cube.axis,
            None if cube.axis is None else cube.axis_unit,
            cube.quantity,
            sample_id=f"{header.stem} line {line} sample {sample}",
        )
        for line, sample in np.ndindex(cube.lines, cube.samples)
    ]
