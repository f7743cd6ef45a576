from pathlib import Path
from typing import Annotated, get_args

import typer

from app.cli.context import author, on_site, validated
from app.cli.options import ReasonOption
from app.cli.setting_options import BasedOnOption
from app.cli.terminal import print_table
from app.integrations.tls import read_authority
from app.integrations.webhooks import (
    DEFAULT_EVENTS,
    Webhook,
    list_webhooks,
    remove_webhook,
    set_webhook,
)
from app.prediction.announcements import EventType
from app.prediction.site import Site

command = typer.Typer(
    help="Tell other systems of results, alarms and decisions.", no_args_is_help=True
)


@command.command("set")
@on_site
def put(
    site: Site,
    name: str,
    url: str,
    reason: ReasonOption,
    event: Annotated[
        list[str] | None,
        typer.Option(help=", ".join(get_args(EventType)), show_default=", ".join(DEFAULT_EVENTS)),
    ] = None,
    task: Annotated[str | None, typer.Option(help="Only this one's events.")] = None,
    product: Annotated[str | None, typer.Option(help="Only this one's, and alarms.")] = None,
    claimed: Annotated[str | None, typer.Option(help="Only this material's, and alarms.")] = None,
    ca_file: Annotated[Path | None, typer.Option(help="Your own authority's certificate.")] = None,
    based_on: BasedOnOption = None,
) -> None:
    """Set a webhook. A new one's signing secret is printed, once."""
    webhook = validated(
        Webhook,
        url=url,
        events=event or DEFAULT_EVENTS,
        task=task,
        product=product,
        claimed=claimed,
        ca_certificate=read_authority(ca_file),
    )
    secret = set_webhook(site, author(reason), name, webhook, based_on).secret
    if secret:
        typer.echo(secret)


@command.command("list")
@on_site
def show(site: Site) -> None:
    """List the webhooks, and what waits to be sent to each."""
    with site.database.read() as connection:
        webhooks = list_webhooks(connection)
    print_table(
        ["Name", "URL", "Events", "Only", "Waiting", "Error"],
        [
            (
                *(each.name, each.url, ", ".join(each.events)),
                ", ".join(filter(None, (each.task, each.product, each.claimed))),
                each.waiting,
                "Disabled by HTTP 410: set it again." if each.disabled else each.last_error,
            )
            for each in webhooks
        ],
    )


@command.command()
@on_site
def withdraw(site: Site, name: str, reason: ReasonOption) -> None:
    """Remove a webhook, with any messages that still wait for it."""
    with site.database.write() as connection:
        remove_webhook(connection, author(reason), name)
