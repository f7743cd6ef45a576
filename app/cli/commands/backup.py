from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_DATABASE_URL, DEFAULT_STORE, DatabaseOption, StoreOption
from app.cli.terminal import counting, say
from app.history.backups import back_up
from app.history.schema import open_database
from app.models.store import ModelStore

command = typer.Typer()


@command.command()
def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="A new folder.")],
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Copy the history and your models as they are at one moment, while the service runs."""
    with open_database(database_url, create=False) as database, counting("Rows copied") as copied:
        missing = back_up(ModelStore(store), database, folder, copied)
    if missing:
        say(
            f"Warning: {', '.join(missing)} has records, but no model in {store}. "
            "If that is the wrong --store, back up again."
        )
    say(f"Backed up to {folder}.")
