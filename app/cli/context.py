"""What commands have in common: the open site, the author of a change, and their arguments."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import update_wrapper
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import typer
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from app.cli.options import DEFAULT_DATABASE_URL, DEFAULT_STORE, DatabaseOption, StoreOption
from app.cli.terminal import local_actor
from app.defaults import DEFAULT_DATABASE
from app.errors import InvalidInputError, NotFoundError, invalid_input
from app.history.audit import Author
from app.history.database import Database
from app.history.schema import open_database
from app.models.store import ModelStore
from app.prediction.site import LocalSite
from app.quality.upkeep import try_to_catch_up
from app.text.numbers import parse_number

Schema = TypeVar("Schema", bound=BaseModel)

VersionOption = Annotated[int | None, typer.Option(min=1, help="Instead of the serving one.")]
InstrumentOption = Annotated[str | None, typer.Option("--instrument-id", help="Only this one.")]


@contextmanager
def open_history(
    database_url: str, store: Path = DEFAULT_STORE, *, create: bool = True
) -> Iterator[Database]:
    """A history that is missing is created only where it was named, or beside a site's models.

    Anywhere else the command was probably run in the wrong folder, and would change nothing that
    the service sees.
    """
    in_site = store.is_dir() and store.resolve().parent == Path.cwd().resolve()
    if database_url == DEFAULT_DATABASE_URL and not in_site and not DEFAULT_DATABASE.exists():
        raise NotFoundError(
            "There is no history in {folder}.",
            "Run this in the service's folder, or give its --database-url. "
            "To start a new site here, run `overtone init`.",
            code="no_history_here",
            folder=Path.cwd(),
        )
    with open_database(database_url, create=create) as database:
        yield database


@contextmanager
def open_site(store: Path, database_url: str, *, create: bool = True) -> Iterator[LocalSite]:
    """The models and the history, brought up to date, since no server may be running."""
    with open_history(database_url, store, create=create) as database:
        site = LocalSite(ModelStore(store), database)
        try_to_catch_up(site)
        yield site


def on_site(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --store and --database-url, and the open site as its first argument."""

    def run(
        *,
        store: StoreOption = DEFAULT_STORE,
        database_url: DatabaseOption = DEFAULT_DATABASE_URL,
        **options: object,
    ) -> None:
        with open_site(store, database_url) as site:
            command(site, **options)

    _, *own = signature(command).parameters.values()
    *shared, _ = signature(run).parameters.values()
    update_wrapper(run, command)
    vars(run)["__signature__"] = Signature([*own, *shared])
    run.__annotations__ = {each.name: each.annotation for each in [*own, *shared]}
    return run


def author(reason: str) -> Author:
    return Author(local_actor(), reason)


def validated(schema: type[Schema], **fields: Any) -> Schema:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise invalid_input(error.errors()) from error


def assignments(given: list[str] | None, shape: str) -> list[tuple[str, str]]:
    """The two sides of each NAME=TEXT."""
    for each in given or ():
        if "=" not in each:
            raise InvalidInputError(
                "{text!r} has no equals sign.",
                "Write {shape}.",
                code="no_equals_sign",
                text=each,
                shape=shape,
            )
    return [(name, text) for name, _, text in (each.partition("=") for each in given or ())]


def number(text: str) -> float:
    if (value := parse_number(text)) is None:
        raise InvalidInputError(
            "{text!r} is not a number.", "Write it as 10.5.", code="not_a_number", text=text
        )
    return value


def print_json(value: object) -> None:
    """In the shape of the HTTP reply."""
    typer.echo(to_json(value, fallback=msgspec.to_builtins))


def figure(value: float | str | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:.4g}"


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
