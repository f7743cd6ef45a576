from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_DATABASE_URL, DEFAULT_STORE, DatabaseOption, StoreOption
from app.cli.terminal import counting, say
from app.history import backups as backup
from app.history.schema import open_database
from app.models.store import ModelStore

command = typer.Typer()


@command.command()
def restore(
    folder: Annotated[Path, typer.Argument(help="What `overtone backup` wrote.")],
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Put a backup into an empty database, SQLite or Postgres, and its models into a store."""
    with open_database(database_url) as database, counting("Rows copied") as copied:
        backup.restore(folder, ModelStore(store), database, copied)
    say(f"Restored from {folder}.")
