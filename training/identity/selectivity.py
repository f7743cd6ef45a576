"""What a library can tell apart: confusions between its materials, and blends of two."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.identity.material import MaterialFit, identity_views

BLEND_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
BLEND_SCANS = 20
# A blend counts as seen when this share of its scans no longer match.
SEEN = 0.95
NEIGHBOURS = 5


@dataclass(frozen=True)
class Neighbour:
    """Another material, as one material's model sees it.

    `accepted` is the share of its scans that match, and `distance` their median. `seen_from` is
    the least share of it in a blend that is seen, or None if no share of BLEND_SHARES is.
    """

    material: int
    distance: float
    accepted: float
    seen_from: float | None


@dataclass(frozen=True)
class Selectivity:
    """One material. Its `neighbours` are the nearest few and all that it accepts, nearest first.

    `specificity` is the share of other materials' scans that do not match, if there are any.
    """

    sensitivity: float
    specificity: float | None
    neighbours: list[Neighbour]


def judge_selectivity(
    spectra: Floats, labels: Indices, distances: Floats, fits: list[MaterialFit], seed: int
) -> list[Selectivity]:
    """`distances` [scans, materials] are held out: no model saw another material's scans."""
    random = np.random.default_rng(seed)
    rows = [np.flatnonzero(labels == material) for material in range(len(fits))]
    # [the scans' material, the model's material]
    medians = np.array([np.median(distances[own], axis=0) for own in rows])
    accepted = np.array([np.mean(distances[own] <= 1, axis=0) for own in rows])
    judged = []
    for material, fit in enumerate(fits):
        others = [int(other) for other in np.argsort(medians[:, material]) if other != material]
        own = spectra[random.choice(rows[material], BLEND_SCANS)]
        neighbours = [
            Neighbour(
                other,
                float(medians[other, material]),
                float(accepted[other, material]),
                _seen_from(fit, own, spectra[random.choice(rows[other], BLEND_SCANS)])
                if rank < NEIGHBOURS
                else None,
            )
            for rank, other in enumerate(others)
            if rank < NEIGHBOURS or accepted[other, material]
        ]
        foreign = distances[labels != material, material]
        specificity = float(np.mean(foreign > 1)) if len(foreign) else None
        judged.append(Selectivity(float(accepted[material, material]), specificity, neighbours))
    return judged


def _seen_from(fit: MaterialFit, own: Floats, other: Floats) -> float | None:
    """By linear blends of spectra, which real powders only approach."""
    for share in BLEND_SHARES:
        blends = identity_views(own + share * (other - own))
        if np.mean(fit(blends) > 1) >= SEEN:
            return share
    return None
