from typing import Annotated

import typer

from app.cli.context import author, open_history
from app.cli.options import DEFAULT_DATABASE_URL, DatabaseOption, ReasonOption
from app.cli.terminal import print_table
from app.history.keys import create_key, list_keys, revoke_key
from app.roles import Role

command = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@command.command()
def create(
    name: str,
    role: Annotated[Role, typer.Option(case_sensitive=False)],
    instrument_id: Annotated[
        str | None, typer.Option(help="Tie the key to this instrument_id.")
    ] = None,
    reason: ReasonOption = "No reason given.",
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Print a new key. From the first key on, every request but the probes needs one."""
    with open_history(database_url) as database, database.write() as connection:
        key = create_key(connection, author(reason), name, role, instrument_id or None)
    typer.echo(key)
    typer.echo("Keep this key: only its hash is stored.", err=True)


@command.command("list")
def show(database_url: DatabaseOption = DEFAULT_DATABASE_URL) -> None:
    """List every key that has existed."""
    with open_history(database_url) as database, database.read() as connection:
        keys = list_keys(connection)
    print_table(
        ["Name", "Role", "Instrument", "Created (UTC)", "State"],
        [
            (
                key.name,
                key.role,
                key.instrument_id,
                f"{key.created_at:%Y-%m-%d %H:%M}",
                f"revoked {key.revoked_at:%Y-%m-%d %H:%M}" if key.revoked_at else "in use",
            )
            for key in keys
        ],
    )


@command.command()
def revoke(
    name: str,
    reason: ReasonOption = "No reason given.",
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Stop a key from working, at once and on every worker."""
    with open_history(database_url) as database, database.write() as connection:
        revoke_key(connection, author(reason), name)
    typer.echo("The key is revoked.")
