from typing import Annotated

import typer

from app.cli.context import author, on_site, print_json
from app.cli.options import JsonOption, ReasonOption
from app.cli.setting_options import BasedOnOption, by_name
from app.cli.terminal import print_table, say
from app.prediction.site import Site
from app.quality.material_routes import Routing, get_routing, set_routing

command = typer.Typer(
    help="Send each material that a task identifies to its calibration.", no_args_is_help=True
)


@command.command()
@on_site
def show(site: Site, task: str, as_json: JsonOption = False) -> None:
    """Show the routes in force."""
    site.store.versions(task)
    with site.database.read() as connection:
        found = get_routing(connection, task)
    print_json(found) if as_json else _print(found)


@command.command("set")
@on_site
def replace(
    site: Site,
    task: str,
    routes: Annotated[list[str], typer.Argument(metavar="MATERIAL=TASK...")],
    reason: ReasonOption,
    based_on: BasedOnOption = None,
) -> None:
    """Replace all of the task's routes."""
    given = by_name(routes, "MATERIAL=TASK")
    _print(set_routing(site, author(reason), task, given, based_on=based_on))


@command.command()
@on_site
def withdraw(site: Site, task: str, reason: ReasonOption, based_on: BasedOnOption = None) -> None:
    """Only identify from now on."""
    _print(set_routing(site, author(reason), task, {}, based_on=based_on))


def _print(found: Routing) -> None:
    if not found.routes:
        say(f"{found.task} routes no material.")
        return
    say(f"{found.task}, routing {found.version}")
    print_table(["Material", "Task"], found.routes.items())
