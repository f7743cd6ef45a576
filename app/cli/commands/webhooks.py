from typing import Annotated, get_args

import typer

from app.cli.context import author, open_site, validated
from app.cli.options import (
    DEFAULT_DATABASE_URL,
    DEFAULT_STORE,
    DatabaseOption,
    ReasonOption,
    StoreOption,
)
from app.cli.terminal import print_table
from app.integrations.webhooks import Webhook, list_webhooks, remove_webhook, set_webhook
from app.prediction.announcements import EventType

command = typer.Typer(help="Announce fails, rejections and alarms.", no_args_is_help=True)


@command.command("set")
def put(
    name: str,
    url: str,
    reason: ReasonOption,
    event: Annotated[
        list[str] | None, typer.Option(help="fail, rejected or alarm.", show_default="all")
    ] = None,
    task: Annotated[str | None, typer.Option(help="Only this one's events.")] = None,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Set a webhook. A new one's signing secret is printed, once."""
    webhook = validated(Webhook, url=url, task=task, events=event or get_args(EventType))
    with open_site(store, database_url) as site:
        secret = set_webhook(site, author(reason), name, webhook).secret
    if secret:
        typer.echo(secret)


@command.command("list")
def show(
    store: StoreOption = DEFAULT_STORE, database_url: DatabaseOption = DEFAULT_DATABASE_URL
) -> None:
    """List the webhooks, and what waits to be sent to each."""
    with open_site(store, database_url) as site, site.database.read() as connection:
        webhooks = list_webhooks(connection)
    print_table(
        ["Name", "URL", "Events", "Task", "Waiting", "Error"],
        [
            (each.name, each.url, ", ".join(each.events), each.task, each.waiting, each.last_error)
            for each in webhooks
        ],
    )


@command.command()
def withdraw(
    name: str,
    reason: ReasonOption,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Remove a webhook, with any messages that still wait for it."""
    with open_site(store, database_url) as site, site.database.write() as connection:
        remove_webhook(connection, author(reason), name)
