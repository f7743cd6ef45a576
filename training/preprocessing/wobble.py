"""The small changes that a sound instrument makes to a spectrum from one day to the next."""

import numpy as np

from app.spectra.spectrum import Floats

# Standard deviations. The first two are shares of the axis's length: on 1100-2500 nm, a shift of
# 0.14 nm, and a change of about 1.4% in a bandwidth of 10 nm.
SHIFT = 1e-4
BLUR = 5e-4
GAIN = 5e-3
# Shares of the scan's own SD along the axis. The tilt is from the middle to either end.
OFFSET = 5e-3
TILT = 2e-3
# In points squared. More would no longer be a small step for a second difference.
MOST_BLUR_VARIANCE = 0.2


def wobble_effects(spectra: Floats) -> Floats:
    """[5, n, points]: the change from one SD of shift, bandwidth, gain, offset and tilt."""
    points = spectra.shape[1]
    slope = np.gradient(spectra, axis=1) if points > 1 else np.zeros_like(spectra)
    curvature = np.zeros_like(spectra)
    curvature[:, 1:-1] = np.diff(spectra, 2, axis=1)
    spread = spectra.std(axis=1, keepdims=True)
    return np.array(
        [
            SHIFT * points * slope,
            min((BLUR * points) ** 2, MOST_BLUR_VARIANCE) / 2 * curvature,
            GAIN * spectra,
            OFFSET * spread * np.ones(points),
            TILT * spread * np.linspace(-1, 1, points),
        ]
    )


def wobbled(spectra: Floats, random: np.random.Generator, strength: float = 1.0) -> Floats:
    """Each scan [n, points] with a wavelength shift, bandwidth, gain and baseline of its own."""
    effects = wobble_effects(spectra)
    sizes = random.normal(0, strength, effects.shape[:2])
    moved: Floats = spectra + np.einsum("en,enp->np", sizes, effects)
    return moved
