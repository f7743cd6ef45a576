"""Small cubes, written without the project's own writer."""

import numpy as np

from tests.support.calibrations import AXIS, KINDS, scan

CODES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}
ORDERS = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}


def save(header, pixels, axis=AXIS, *, dtype="<f4", interleave="bil", extra=""):
    """Write `pixels` [lines, samples, bands]. A line of `extra` overrides the others."""
    lines, samples, bands = pixels.shape
    header.parent.mkdir(exist_ok=True)
    pixels.astype(dtype).transpose(ORDERS[interleave]).tofile(header.with_suffix(".raw"))
    listed = "" if axis is None else ",\n".join(map(str, axis))
    header.write_text(
        f"ENVI\nsamples = {samples}\nlines = {lines}\nbands = {bands}\n"
        f"data type = {CODES[dtype[1:]]}\ninterleave = {interleave}\n"
        f"byte order = {int(dtype[0] == '>')}\nwavelength = {{\n{listed}}}\n{extra}"
    )
    return header


def grain_labels(lines=20, samples=30):
    """Stripes: half barley, 30% oats and 20% rye."""
    stripes = np.searchsorted([0.5, 0.8], (np.arange(samples) + 0.5) / samples)
    return np.tile(stripes, (lines, 1))


def grain_pixels(labels, axis=AXIS, noise=0.0):
    """Absorbances that the task `grain` knows."""
    random = np.random.default_rng(5)
    pool = [
        [scan(random.uniform(9, 15), kind=kind, seed=n, axis=axis) for n in range(20)]
        for kind in KINDS
    ]
    pixels = np.array(pool)[labels, random.integers(20, size=labels.shape)]
    return pixels + random.normal(0, noise, pixels.shape)


def parts(header, white=None, dark=None):
    """The files of a request to the cube route."""
    return {
        prefix + name: (path.name, path.read_bytes())
        for prefix, each in (("", header), ("white_", white), ("dark_", dark))
        if each
        for name, path in (("header", each), ("data", each.with_suffix(".raw")))
    }
