"""Options and arguments of the commands that show or change a versioned setting."""

from typing import Annotated

import typer

from app.cli.context import assignments
from app.quality.specifications import by_spelled_name
from app.text.names import name_key

MAX_VERSION = 999_999_999

NamedVersionOption = Annotated[
    int | None, typer.Option("--version", min=1, max=MAX_VERSION, help="One that a result names.")
]
BasedOnOption = Annotated[
    int | None,
    typer.Option(min=0, help="Change nothing unless this version is in force; 0 for none."),
]


def by_name(given: list[str] | None, shape: str) -> dict[str, str]:
    """Each NAME=TEXT. A name that is given twice is refused, so that neither is lost unseen."""
    pairs = assignments(given, shape)
    names = {name_key(name): name for name, _ in pairs}
    return by_spelled_name(pairs, lambda name: names[name_key(name)], "name")
