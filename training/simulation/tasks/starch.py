"""Dishes of five starches under a hyperspectral camera. A scan is the mean of a small region."""

import numpy as np

from app.spectra.quantities import convert
from app.spectra.spectrum import Floats, Indices
from training.simulation.absorbers import AMYLOPECTIN, AMYLOSE, BOUND_WATER, FAT, PROTEIN, WATER
from training.simulation.description import Description, Samples, Scatter, in_turn
from training.simulation.simulator import repacked, sample_absorbance

# Dropping the camera's noisy first 33 and last 36 bands leaves 443, over 940-1675 nm.
CAMERA_AXIS = (940 + (np.arange(512) - 33) * (1675 - 940) / 442).round(3)
KEPT_BANDS = slice(33, -36)

# The starches differ more here than real ones do, so that a single pixel can tell them apart.
ABSORBERS = (AMYLOPECTIN, AMYLOSE, WATER, BOUND_WATER, PROTEIN, FAT)
COMPOSITIONS = {
    "lotus_root": (0.52, 0.26, 0.07, 0.04, 0.03, 0.01),
    "sweet_potato": (0.46, 0.16, 0.05, 0.03, 0.27, 0.01),
    "cassava": (0.80, 0.02, 0.12, 0.01, 0.01, 0.01),
    "potato": (0.46, 0.14, 0.07, 0.20, 0.01, 0.01),
    "corn": (0.40, 0.34, 0.04, 0.02, 0.05, 0.14),
}
CLASSES = tuple(COMPOSITIONS)
# From lot to lot; moisture follows the weather, and overlaps between the starches.
SPREADS = (0.015, 0.012, 0.012, 0.005, 0.008, 0.004)


def _lots(random: np.random.Generator, labels: Indices) -> Samples:
    amounts = np.abs(random.normal(np.array(list(COMPOSITIONS.values()))[labels], SPREADS))
    return Samples(
        dict(zip(ABSORBERS, amounts.T, strict=True)),
        {"starch": [CLASSES[label] for label in labels]},
    )


def draw(random: np.random.Generator, count: int) -> Samples:
    return _lots(random, in_turn(len(CLASSES), count))


def powder_reflectance(
    starch: str, random: np.random.Generator, spots: int = 1, axis: Floats = CAMERA_AXIS
) -> Floats:
    """[spots, points] of one fresh lot, without noise. Both vary as they do in the table."""
    lot = _lots(random, np.array([CLASSES.index(starch)]))
    spectra = sample_absorbance(DESCRIPTION, lot, axis, random).repeat(spots, axis=0)
    return convert(repacked(DESCRIPTION, spectra, axis, random), "absorbance", "reflectance")


DESCRIPTION = Description(
    name="starch",
    axis=CAMERA_AXIS[KEPT_BANDS],
    axis_unit="nm",
    quantity="reflectance",
    draw=draw,
    samples=200,
    scans=4,
    baseline=0.08,
    between_samples=Scatter(path=0.03, offset=0.008, tilt=0.002),
    between_scans=Scatter(path=0.01, offset=0.005, tilt=0.0005),
    noise=0.0004,
)
