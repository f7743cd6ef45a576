"""Whipped cream coloured with indigo, in an FT-NIR instrument, at room temperatures."""

import numpy as np

from training.simulation.absorbers import FAT, INDIGO, PROTEIN, SUGAR, WATER
from training.simulation.description import Description, Samples, Scatter, written

USUAL_TEMPERATURE = 22.5
# In g/kg. A dye absorbs so strongly that this much counts as the pure substance.
FULL_COLOUR = 0.3


def draw(random: np.random.Generator, count: int) -> Samples:
    indigo = random.uniform(0.01, 0.2, count)
    temperature = random.triangular(15, USUAL_TEMPERATURE, 30, count)
    fat, sugar = random.normal(0.33, 0.02, count), random.normal(0.1, 0.015, count)
    protein = random.normal(0.025, 0.004, count)
    # Light wanders far in a foam before it returns, which deepens every band.
    depth = 2.5
    return Samples(
        {
            INDIGO: indigo / FULL_COLOUR,
            FAT: depth * fat,
            SUGAR: depth * sugar,
            PROTEIN: depth * protein,
            WATER: depth * (1 - fat - sugar - protein),
        },
        {  # The dye is never spread quite evenly, and the thermometer errs.
            "indigo": written(indigo * random.normal(1, 0.04, count), 4),
            "temperature": written(random.normal(temperature, 0.2), 1),
        },
        warming=temperature - USUAL_TEMPERATURE,
    )


DESCRIPTION = Description(
    name="indigo",
    axis=np.linspace(8000, 14000, 390).round(2),
    axis_unit="cm-1",
    quantity="absorbance",
    draw=draw,
    samples=466,
    scans=1,
    baseline=0.12,
    between_samples=Scatter(path=0.06, offset=0.02, tilt=0.006),
    between_scans=Scatter(path=0.005, offset=0.002, tilt=0.0005),
    noise=0.0002,
)
