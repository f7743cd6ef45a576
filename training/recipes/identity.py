"""An identity library: which materials a scan matches, learned from good samples alone."""

import numpy as np
from pydantic import Field

from app.errors import InvalidInputError
from app.text.names import listing
from training.data.dataset import Dataset
from training.identity.library import Distances
from training.identity.material import (
    MaterialFit,
    fit_material,
    identity_views,
    look_alike_folds,
    sample_folds,
)
from training.recipe import Fit, Options, Recipe, Run

FEWEST_SCANS = 3
ROWS_AT_ONCE = 1024


class IdentityOptions(Options):
    false_rejection: float = Field(default=0.05, ge=1e-4, le=0.2)


def fit(data: Dataset, options: IdentityOptions, run: Run) -> Fit:
    names, views = data.target.classes, identity_views(data.spectra)
    rows = [np.flatnonzero(data.target.labels == label) for label in range(len(names))]
    if scarce := [name for name, own in zip(names, rows, strict=True) if len(own) < FEWEST_SCANS]:
        raise InvalidInputError(
            "These materials have fewer than {fewest} scans: {materials}.",
            "Scan more of their lots, or remove their rows.",
            code="material_too_few_scans",
            fewest=FEWEST_SCANS,
            materials=listing(scarce, 8),
        )
    materials: list[MaterialFit] = []
    for own in rows:
        run.progress("materials", len(materials), len(rows))
        own_views = [view[own] for view in views]
        groups = data.groups[own]
        folds = look_alike_folds(own_views[-1], groups) if data.group_name else sample_folds(groups)
        materials.append(fit_material(own_views, folds, options.false_rejection))
    if vague := [name for name, each in zip(names, materials, strict=True) if each.is_vague]:
        raise InvalidInputError(
            "The scans of {materials} differ so much that almost anything would match.",
            "Look for mislabelled or spoilt scans, and give each different grade its own name.",
            code="material_too_varied",
            materials=listing(vague, 8),
        )

    distances = Distances(materials, options.false_rejection)
    parts = np.array_split(data.spectra, -(-len(data) // ROWS_AT_ONCE))
    held_out = np.vstack([distances(part) for part in parts])
    removed: dict[int, str] = {}
    for label, (own, material) in enumerate(zip(rows, materials, strict=True)):
        held_out[own, label] = material.held_out
        removed |= dict.fromkeys(own[material.outliers].tolist(), f"unlike other {names[label]}")
    summary = f"a one-class model for each of {len(names)} materials"
    return Fit(
        distances, summary if len(names) > 1 else "a one-class model", held_out, removed=removed
    )


RECIPE = Recipe("Which materials of a library a scan matches.", fit, IdentityOptions())
