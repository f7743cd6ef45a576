"""Synthetic datasets with one analyte band, among others that vary by chance."""

import numpy as np

from training.data.dataset import Dataset, Target
from training.recipes import find_recipe

RECIPES = ("cnnr", "camm-cnn", "attention-unet", "vtarnet", "kpca-cnn", "cnn")
ANALYTE_NM = 1200
PEAKS_NM = np.array([ANALYTE_NM, 1080, 1400, 1560])


def dataset(count=40, points=45, *, classes=0, scans=1, temperature=False, seed=0):
    """With `temperature`, the reference also depends on it, though the spectra do not."""
    random = np.random.default_rng(seed)
    axis = np.linspace(1000, 1700, points)
    bands = np.exp(-0.5 * ((axis - PEAKS_NM[:, None]) / 40) ** 2)
    amounts = np.arange(count) % classes / classes if classes else random.random(count)
    make_up = np.column_stack([0.2 * amounts, random.normal(0.3, 0.02, (count, 3))])
    groups = np.repeat(np.arange(count), scans)
    spectra = 0.3 + (make_up @ bands)[groups] + random.normal(0, 5e-4, (len(groups), points))
    covariates = random.uniform(20, 30, (len(groups), int(temperature)))
    if classes:
        target = Target("y", (groups % classes).astype(float), tuple("abcdefgh"[:classes]))
    else:
        target = Target("y", 10 + 10 * amounts[groups] + covariates.sum(axis=1))
    names = ("temperature",) * temperature
    ids = tuple(map(str, groups))
    return Dataset(spectra, axis, "nm", "absorbance", ids, groups, (target,), covariates, names)


def brief(name, steps, *, published=False, **changes):
    """The recipe's options, cut down to run in a moment."""
    recipe = find_recipe(name)
    options = (recipe.as_published if published else recipe.defaults).model_dump()
    options |= {"max_steps": steps, "folds": 2}
    if name == "attention-unet":
        options["levels"] = 2
    if name == "camm-cnn":
        options["camm"]["max_steps"] = steps
    return recipe.defaults.model_validate(options | changes)
