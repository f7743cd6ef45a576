"""Recipes, one a file: `camm_cnn.py` defines the recipe `camm-cnn`, as `RECIPE`."""

import importlib
import pkgutil
import time
from dataclasses import replace
from typing import Any

from app.errors import InvalidInputError, excerpt
from training.data.dataset import Dataset
from training.recipe import Fit, Options, Recipe, Run

SHORTEST_FIT_SECONDS = 0.1


def recipe_names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))


def find_recipe(name: str) -> Recipe[Any]:
    """Import this recipe alone, so that one without a network never loads torch."""
    if name not in recipe_names():
        raise InvalidInputError(
            f"There is no recipe {excerpt(name)}.", f"The recipes are: {', '.join(recipe_names())}."
        )
    recipe: Recipe[Any] = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").RECIPE
    return recipe


def fit_targets(recipe: Recipe[Any], data: Dataset, options: Options, run: Run) -> dict[str, Fit]:
    """A fit for each target's `data.for_target`. Each gets an equal share of the time left."""
    started = time.monotonic()
    fits: dict[str, Fit] = {}
    for target in data.targets:
        budget = run.time_budget
        if budget is not None:
            left = budget - (time.monotonic() - started)
            budget = max(left / (len(data.targets) - len(fits)), SHORTEST_FIT_SECONDS)

        def progress(stage: str, done: int, total: int, name: str = target.name) -> None:
            run.progress(f"{name}: {stage}", done, total)

        own = replace(run, time_budget=budget, progress=progress)
        fits[target.name] = recipe.fit(data.for_target(target), options, own)
    return fits
