"""A recipe's options: its defaults or its paper's, with a TOML file's on top."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from app.errors import InvalidInputError, excerpt
from training.recipe import Options
from training.recipes import find_recipe, recipe_names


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
        return base.model_validate(_merged(base.model_dump(), given | tables.get(name, {})))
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
    place = [str(part) for part in fault["loc"]]
    if fault["type"] != "extra_forbidden":
        subject = f"{place[0]} is {excerpt(fault['input'])}" if place else "the options conflict"
        return InvalidInputError(f"{where} {subject}.", f"{fault['msg']}.")
    for part in place[:-1]:
        options = getattr(options, part, options)
    known = list(type(options).model_fields)
    close = difflib.get_close_matches(place[-1], known, n=1)
    return InvalidInputError(
        f"{where} there is no option {excerpt('.'.join(place))}.",
        f"Did you mean {close[0]}?" if close else f"The options are: {', '.join(known)}.",
    )
