"""Recipes, one a file: `camm_cnn.py` defines the recipe `camm-cnn`, as `RECIPE`."""

import importlib
import pkgutil
import time
from dataclasses import replace
from typing import Any

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.recipe import IDENTITY, Fit, Options, Recipe, Run
from training.search.reference_outliers import reference_outliers, without_values
from training.search.shift import with_shift_corrected

# `auto+cnnr` is `cnnr` beside `auto`.
BESIDE_AUTO = "auto+"


def recipe_names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))


def find_recipe(name: str) -> Recipe[Any]:
    """Import this recipe alone, so that one without a network never loads torch."""
    own = name.removeprefix(BESIDE_AUTO)
    if own not in recipe_names() or (own != name and own in ("auto", IDENTITY)):
        raise InvalidInputError(
            f"There is no recipe {excerpt(name)}.", f"The recipes are: {', '.join(recipe_names())}."
        )
    recipe: Recipe[Any] = importlib.import_module(f"{__name__}.{own.replace('-', '_')}").RECIPE
    if own == name:
        return recipe
    from training.recipes._beside_auto import beside_auto

    return beside_auto(own, recipe)


def fit_targets(recipe: Recipe[Any], data: Dataset, options: Options, run: Run) -> dict[str, Fit]:
    """A fit for each target's `data.for_target`, made without its grossly wrong values.

    Every recipe is screened by the same rule, and corrected in the same way after an extension.
    """
    started = time.monotonic()
    outliers = reference_outliers(data)
    screened = without_values(data, outliers)
    fits = recipe.fit_all(screened, options, run.since(started))
    for target, kept in zip(data.targets, screened.targets, strict=True):
        fit = with_shift_corrected(fits[target.name], screened.for_target(kept))
        if len(wrong := outliers.get(target.name, ())):
            fit = _restored(fit, data.for_target(target), np.searchsorted(target.known, wrong))
        fits[target.name] = fit
    return fits


def _restored(fit: Fit, data: Dataset, outliers: Indices) -> Fit:
    """`fit`, made without the rows `outliers`, with its rows numbered as in `data`."""
    kept = np.delete(np.arange(len(data)), outliers)
    held_out = None
    if fit.held_out is not None:
        held_out = np.empty(len(data))
        held_out[kept] = fit.held_out
        held_out[outliers] = fit.predict(data.spectra[outliers], data.covariates[outliers])
    removed = {int(kept[row]): why for row, why in fit.removed.items()}
    return replace(fit, held_out=held_out, removed=removed, outliers=outliers, splits=None)
