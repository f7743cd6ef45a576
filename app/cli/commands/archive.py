from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_DATABASE_URL, TIME, DatabaseOption, ReasonOption
from app.cli.quality import author
from app.cli.terminal import counting, say
from app.history.records import RecordFilter
from app.history.schema import open_database
from app.integrations import archive as archiving

command = typer.Typer()


@command.command()
def archive(
    file: Annotated[Path, typer.Argument(help="A new file, such as 2026.jsonl.gz.")],
    before: Annotated[datetime, TIME],
    reason: ReasonOption,
    task: Annotated[str | None, typer.Option(help="Only this one's.")] = None,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Move the records that were received before a time out of the database, into a file."""
    wanted = RecordFilter(task=task, until=before)
    with open_database(database_url, create=False) as database, counting("Records moved") as moved:
        count = archiving.archive(database, author(reason), wanted, file, moved)
    say(f"{count:,} records are now in {file}, and no longer in the database.")
