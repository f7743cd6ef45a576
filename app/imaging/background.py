"""Finds the background by Otsu's threshold, where there is one to find."""

import numpy as np

from app.imaging.cube import Mask
from app.spectra.spectrum import Floats

BINS = 256
# A side this dim, as a share of the other's brightness, is a dark stage wherever it lies.
STAGE_BRIGHTNESS = 0.3
# Any other background must hold this share of the frame's border, and stand clear of the sample.
BORDER_SHARE = 0.9
CLEAR_CONTRAST = 0.8
# Otsu's measure of separation. A bell curve scores 0.64, and evenly falling light 0.75.
CLEAR_SEPARATION = 0.8
SPECK_RADIUS = 4


def otsu(levels: Floats) -> tuple[float, float]:
    """The threshold that best splits `levels`, and the share of their variance that it explains."""
    # A few glints must not squeeze everything else into one bin.
    low, high = np.quantile(levels[:: len(levels) // 50_000 + 1].astype(np.float64), [1e-3, 0.999])
    if high - low <= 1e-4 * max(abs(low), abs(high)):
        return -np.inf, 0.0
    bins = ((levels.clip(low, high) - low) * ((BINS - 1) / (high - low))).round().astype(np.intp)
    shares = np.bincount(bins, minlength=BINS) / len(levels)
    centred = np.arange(BINS) - shares @ np.arange(BINS)
    below = shares.cumsum()[:-1]
    between = (shares * centred).cumsum()[:-1] ** 2 / np.maximum(below * (1 - below), 1e-12)
    # Across an empty valley every split is as good; its middle is the safest.
    best = np.flatnonzero(between >= between.max() * (1 - 1e-9)).mean() + 0.5
    return low + best * (high - low) / (BINS - 1), between.max() / (shares @ centred**2)


def find_background(brightness: Floats) -> Mask:
    """The pixels [lines, samples] that look like a stage or tray; none if the sample fills it all.

    Otsu's method splits any image, so its split counts only if one side behaves as a background.
    """
    usable = np.isfinite(brightness)
    if not usable.any():
        return usable
    threshold, separation = otsu(brightness[usable])
    dim, bright = usable & (brightness <= threshold), usable & (brightness > threshold)
    if not dim.any() or not bright.any():
        return np.zeros_like(usable)

    dim_level, bright_level = (brightness[side].mean(dtype=np.float64) for side in (dim, bright))
    if separation >= CLEAR_SEPARATION and dim_level <= CLEAR_CONTRAST * bright_level:
        for side in (dim, bright):
            if _border(side).sum() >= BORDER_SHARE * _border(usable).sum() > 0:
                return side & ~_specks(side)
    if dim_level <= STAGE_BRIGHTNESS * bright_level:
        return dim & ~_specks(dim)
    return np.zeros_like(usable)


def confirm_background(suspected: Mask, known: Mask, brightness: Floats) -> Mask:
    """The `suspected` background and its fringe, less the pixels that the model recognised."""
    if 2 * np.count_nonzero(suspected & known) > np.count_nonzero(suspected):
        # That side was sample, so foreign matter in it must not be masked.
        suspected = suspected & (brightness <= STAGE_BRIGHTNESS * np.nanmedian(brightness[known]))
    return with_fringe(suspected) & ~known


def with_fringe(background: Mask) -> Mask:
    """The background and the pixels that touch it, which may be part background."""
    padded = np.pad(background, 1)
    across = padded[:, :-2] | padded[:, 1:-1] | padded[:, 2:]
    return across[:-2] | across[1:-1] | across[2:]


def _border(image: Mask) -> Mask:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _specks(side: Mask) -> Mask:
    """Pixels with sample close by on all four sides: a black particle in a powder is no stage."""
    enclosed = side.copy()
    for result, sample in ((enclosed, ~side), (enclosed.T, ~side.T)):
        before, after = np.zeros_like(sample), np.zeros_like(sample)
        for step in range(1, 2 * SPECK_RADIUS):
            before[step:] |= sample[:-step]
            after[:-step] |= sample[step:]
        result &= before & after
    return enclosed
