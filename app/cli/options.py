"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from app.defaults import DEFAULT_DATABASE_URL as DEFAULT_DATABASE_URL
from app.defaults import DEFAULT_STORE as DEFAULT_STORE
from app.text.times import parse_time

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
CovariateOption = Annotated[list[str] | None, typer.Option("--covariate", metavar="NAME=NUMBER")]
ReasonOption = Annotated[str, typer.Option("--reason", help="Why, for the audit trail.")]


TIME = typer.Option(
    parser=parse_time, metavar="TIME", help="As 2027-01-02 08:30, in the site's zone."
)
TimeOption = Annotated[datetime | None, TIME]
