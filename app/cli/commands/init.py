import typer

from app.cli.options import DEFAULT_DATABASE_URL, DatabaseOption
from app.cli.terminal import say
from app.history.schema import open_database

command = typer.Typer()


@command.command()
def init(database_url: DatabaseOption = DEFAULT_DATABASE_URL) -> None:
    """Start a site's history here, to set it up before the service first runs."""
    with open_database(database_url):
        say("The history is ready.")
