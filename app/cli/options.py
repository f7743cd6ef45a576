"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_STORE = Path("models_store")
DEFAULT_DATABASE_URL = "sqlite:///overtone.db"

StoreOption = Annotated[
    Path, typer.Option("--store", envvar="OVERTONE_STORE", help="The folder of your models.")
]
DatabaseOption = Annotated[
    str,
    typer.Option(
        "--database-url",
        envvar="OVERTONE_DATABASE_URL",
        help="sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
ReasonOption = Annotated[str, typer.Option("--reason", help="Why, for the audit trail.")]
