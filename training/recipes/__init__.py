"""Recipes, one a file: `camm_cnn.py` defines the recipe `camm-cnn`, as `RECIPE`."""

import importlib
import pkgutil
from typing import Any

from app.errors import InvalidInputError, excerpt
from training.recipe import Recipe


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
