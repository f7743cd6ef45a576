"""Options of the commands that show or change a versioned setting."""

from typing import Annotated

import typer

MAX_VERSION = 999_999_999

NamedVersionOption = Annotated[
    int | None, typer.Option("--version", min=1, max=MAX_VERSION, help="One that a result names.")
]
BasedOnOption = Annotated[
    int | None,
    typer.Option(min=0, help="Change nothing unless this version is in force; 0 for none."),
]
