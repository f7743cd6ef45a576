"""Paulownia boards for the guzheng's soundboard, under a fibre probe."""

import numpy as np

from training.simulation.absorbers import CELLULOSE, HEMICELLULOSE, LIGNIN, WATER
from training.simulation.description import Description, Samples, Scatter, in_turn

GRADES = ("premium", "intermediate", "standard")


def draw(random: np.random.Generator, count: int) -> Samples:
    grades = in_turn(len(GRADES), count)
    # Quality is a continuum that a grader cuts in three, so neighbouring grades overlap.
    quality = random.normal(1 - grades, 0.22)
    return Samples(
        {
            CELLULOSE: random.normal(0.47 + 0.045 * quality, 0.008),
            HEMICELLULOSE: random.normal(0.25 - 0.02 * quality, 0.01),
            LIGNIN: random.normal(0.22 - 0.025 * quality, 0.006),
            WATER: random.normal(0.085 - 0.006 * quality, 0.008),
        },
        {"grade": [GRADES[grade] for grade in grades]},
    )


DESCRIPTION = Description(
    name="guzheng",
    axis=np.linspace(929.21, 1653.43, 440).round(3),
    axis_unit="nm",
    quantity="absorbance",
    draw=draw,
    samples=600,
    scans=1,
    baseline=0.1,
    between_samples=Scatter(path=0.04, offset=0.02, tilt=0.005),
    between_scans=Scatter(path=0.01, offset=0.004, tilt=0.001),
    noise=0.0003,
)
