"""Ground tobacco leaf in an FT-NIR instrument."""

import numpy as np

from training.simulation.absorbers import (
    CELLULOSE,
    CHLORIDE,
    LIGNIN,
    NICOTINE,
    PROTEIN,
    SUGAR,
    WATER,
)
from training.simulation.description import Description, Samples, Scatter, written


def draw(random: np.random.Generator, count: int) -> Samples:
    # Leaves from higher on the stalk hold more nicotine and less sugar.
    height = random.beta(2, 2, count)
    sugar = 38 - 23 * (0.6 * height + 0.4 * random.random(count))
    nicotine = 0.9 + 3.1 * (0.6 * height + 0.4 * random.random(count))
    chloride = 0.2 + 1.4 * random.beta(1.5, 2.5, count)
    return Samples(
        {
            SUGAR: sugar / 100,
            NICOTINE: nicotine / 100,
            CHLORIDE: chloride / 100,
            WATER: random.normal(0.07, 0.008, count),
            PROTEIN: random.normal(0.08 + 0.04 * height, 0.01),
            CELLULOSE: random.normal(0.55 - sugar / 100, 0.02),
            LIGNIN: random.normal(0.1, 0.012, count),
        },
        {  # The lab's own error is part of its values.
            "total_sugar": written(random.normal(sugar, 0.5), 2),
            "nicotine": written(random.normal(nicotine, 0.06), 2),
            "chloride": written(random.normal(chloride, 0.02), 3),
        },
    )


DESCRIPTION = Description(
    name="tobacco",
    axis=np.linspace(10000, 4000, 1557).round(3),
    axis_unit="cm-1",
    quantity="absorbance",
    draw=draw,
    samples=396,
    scans=1,
    baseline=0.24,
    between_samples=Scatter(path=0.05, offset=0.02, tilt=0.006),
    between_scans=Scatter(path=0.005, offset=0.002, tilt=0.0005),
    noise=0.00006,
)
