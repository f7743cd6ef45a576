"""Wool blends under a hand-held MicroNIR."""

import numpy as np

from training.simulation.absorbers import CELLULOSE, DARK_DYE, NYLON, POLYESTER, PROTEIN, WATER
from training.simulation.description import Description, Samples, Scatter, in_turn, written

# Grade by grade in turn: under 30%, under 60%, and the rest.
BLENDS = np.array([5, 30, 60, 10, 40, 80, 20, 50, 100])
GRADES = ("low", "medium", "high")


def draw(random: np.random.Generator, count: int) -> Samples:
    declared = BLENDS[in_turn(len(BLENDS), count)]
    # The scanned face of a weave is richer or poorer than the whole, so the grades overlap.
    wool = np.clip(declared + random.normal(0, 2.5, count), 0, 100) / 100
    polyester, cotton, nylon = random.dirichlet([3, 1, 0.6], count).T * (1 - wool)
    regain = (0.14 * wool + 0.08 * cotton + 0.04 * nylon) * random.uniform(0.6, 1.1, count)
    return Samples(
        {
            PROTEIN: wool,
            POLYESTER: polyester,
            CELLULOSE: cotton,
            NYLON: nylon,
            WATER: regain,
            DARK_DYE: random.uniform(0, 0.5, count),
        },
        {
            "grade": [GRADES[grade] for grade in in_turn(len(GRADES), count)],
            "wool_percent": written(declared, 0),
        },
    )


DESCRIPTION = Description(
    name="wool",
    axis=np.linspace(908.1, 1676.2, 125).round(3),
    axis_unit="nm",
    quantity="absorbance",
    draw=draw,
    samples=207,
    scans=5,
    baseline=0.16,
    between_samples=Scatter(path=0.1, offset=0.03, tilt=0.008),
    between_scans=Scatter(path=0.015, offset=0.006, tilt=0.002),
    noise=0.0004,
    probe_distances=(5, 6, 8, 9, 19),
)
