from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.context import author, open_site
from app.cli.options import (
    DEFAULT_DATABASE_URL,
    DEFAULT_STORE,
    TIME,
    DatabaseOption,
    ReasonOption,
    StoreOption,
)
from app.cli.terminal import counting, say
from app.history import archiving
from app.history.records import RecordFilter
from app.quality.release.retention import spectra_in_use

command = typer.Typer()


@command.command()
def archive(
    file: Annotated[Path, typer.Argument(help="A new file, such as 2026.jsonl.gz.")],
    before: Annotated[datetime, TIME],
    reason: ReasonOption,
    task: Annotated[str | None, typer.Option(help="Only this one's.")] = None,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Move the records that were received before a time out of history, into a file."""
    wanted = RecordFilter(task=task, until=before)
    with (
        open_site(store, database_url, create=False) as site,
        counting("Records moved") as moved,
    ):
        count = archiving.archive(
            site.database, author(reason), wanted, file, moved, spectra_in_use
        )
    say(f"{count:,} records are now in {file}, and no longer in history.")
