from typing import Annotated

import typer
from pydantic import ValidationError

from app.cli.options import DEFAULT_DATABASE_URL, DEFAULT_STORE, DatabaseOption, StoreOption
from app.errors import invalid_input

command = typer.Typer()


@command.command()
def serve(
    store: StoreOption = DEFAULT_STORE,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
    workers: Annotated[int | None, typer.Option(help="Processes.", show_default="1")] = None,
) -> None:
    """Serve the models over HTTP, with the console at /."""
    from app.api.server.launch import run_server
    from app.settings import Settings

    given = {"host": host, "port": port, "workers": workers}
    options = {name: value for name, value in given.items() if value is not None}
    try:
        settings = Settings(store=store, database_url=database_url, **options)  # type: ignore[arg-type]
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0]).upper()
        raise invalid_input(error.errors(), f"Check the option, or OVERTONE_{name}.") from error
    run_server(settings)
