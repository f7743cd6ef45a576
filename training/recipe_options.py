"""A recipe's options: its defaults or its paper's, with a TOML file's on top."""

import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from app.errors import InvalidInputError, excerpt, invalid_input
from app.text.names import did_you_mean
from training.recipe import Options
from training.recipes import BESIDE_AUTO, find_recipe, recipe_names


def recipe_options(name: str, path: Path | None = None, *, as_published: bool = False) -> Options:
    """Top-level keys apply to the recipe; those under `[name]` only to that one, and win."""
    recipe = find_recipe(name)
    base: Options | None = recipe.as_published if as_published else recipe.defaults
    if base is None:
        raise InvalidInputError(
            f"The recipe {name} comes from no paper, so it has no published settings.",
            "Leave out --as-published, or choose a paper's recipe with --recipe.",
        )
    if path is None:
        return base
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"{path.name} is not valid TOML: {error}.") from error
    tables = {key: given.pop(key) for key in recipe_names() if isinstance(given.get(key), dict)}
    try:
        own = given | tables.get(name.removeprefix(BESIDE_AUTO), {})
        return base.model_validate(_merged(base.model_dump(), own))
    except ValidationError as error:
        raise _explain(error, base, f"In {path.name}, for the recipe {name},") from error


def _merged(base: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    return dict(base) | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in given.items()
    }


def _explain(error: ValidationError, options: BaseModel, where: str) -> InvalidInputError:
    fault = error.errors()[0]
    if fault["type"] != "extra_forbidden":
        subject = f"{fault['loc'][0]} is {excerpt(fault['input'])}"
        return InvalidInputError(f"{where} {subject}.", invalid_input([{**fault, "loc": ()}]).cause)
    *tables, name = map(str, fault["loc"])
    known = list(type(reduce(getattr, tables, options)).model_fields)
    return InvalidInputError(
        f"{where} there is no option {excerpt('.'.join([*tables, name]))}.",
        did_you_mean(name, known) or f"The options are: {', '.join(known)}.",
    )
