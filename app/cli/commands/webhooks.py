from typing import Annotated, get_args

import typer

from app.cli.context import author, on_site, validated
from app.cli.options import ReasonOption
from app.cli.terminal import print_table
from app.integrations.webhooks import Webhook, list_webhooks, remove_webhook, set_webhook
from app.prediction.announcements import EventType
from app.prediction.site import Site

command = typer.Typer(help="Announce fails, rejections and alarms.", no_args_is_help=True)


@command.command("set")
@on_site
def put(
    site: Site,
    name: str,
    url: str,
    reason: ReasonOption,
    event: Annotated[
        list[str] | None, typer.Option(help="fail, rejected or alarm.", show_default="all")
    ] = None,
    task: Annotated[str | None, typer.Option(help="Only this one's events.")] = None,
) -> None:
    """Set a webhook. A new one's signing secret is printed, once."""
    webhook = validated(Webhook, url=url, task=task, events=event or get_args(EventType))
    secret = set_webhook(site, author(reason), name, webhook).secret
    if secret:
        typer.echo(secret)


@command.command("list")
@on_site
def show(site: Site) -> None:
    """List the webhooks, and what waits to be sent to each."""
    with site.database.read() as connection:
        webhooks = list_webhooks(connection)
    print_table(
        ["Name", "URL", "Events", "Task", "Waiting", "Error"],
        [
            (each.name, each.url, ", ".join(each.events), each.task, each.waiting, each.last_error)
            for each in webhooks
        ],
    )


@command.command()
@on_site
def withdraw(site: Site, name: str, reason: ReasonOption) -> None:
    """Remove a webhook, with any messages that still wait for it."""
    with site.database.write() as connection:
        remove_webhook(connection, author(reason), name)
