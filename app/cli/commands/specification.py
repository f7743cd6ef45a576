from typing import Annotated

import typer

from app.cli.context import assignments, author, number, on_site, print_json, validated
from app.cli.options import JsonOption, ReasonOption
from app.cli.terminal import print_table, say
from app.prediction.site import Site
from app.prediction.specification import Specification
from app.quality.task_settings import SpecificationInForce, get_specification, set_specification

command = typer.Typer(help="Set what a task's product must meet.", no_args_is_help=True)

Bound = Annotated[list[str] | None, typer.Option(metavar="TARGET=NUMBER")]


@command.command()
@on_site
def show(
    site: Site,
    task: str,
    version: Annotated[int | None, typer.Option(min=1, help="One that a result names.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the specification in force."""
    with site.database.read() as connection:
        site.store.versions(task)
        found = get_specification(connection, task, version)
    print_json(found) if as_json else _print(found)


@command.command("set")
@on_site
def replace(
    site: Site,
    task: str,
    reason: ReasonOption,
    low: Bound = None,
    high: Bound = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="TARGET=CLASS")] = None,
) -> None:
    """Replace the whole specification. Results already given keep their verdicts."""
    limits: dict[str, dict[str, float]] = {}
    for end, given in (("low", low), ("high", high)):
        for target, text in assignments(given, f"--{end} TARGET=NUMBER"):
            limits.setdefault(target, {})[end] = number(text)
    classes: dict[str, list[str]] = {}
    for target, label in assignments(allow, "--allow TARGET=CLASS"):
        classes.setdefault(target, []).append(label)
    specification = validated(Specification, limits=limits, classes=classes)
    _print(set_specification(site, author(reason), task, specification))


@command.command()
@on_site
def withdraw(site: Site, task: str, reason: ReasonOption) -> None:
    """Give no more verdicts for the task."""
    _print(set_specification(site, author(reason), task, None))


def _print(found: SpecificationInForce) -> None:
    if (specification := found.specification) is None:
        say(f"{found.task} has no specification.")
        return
    say(f"{found.task}, specification {found.version}")
    print_table(
        ["Target", "Low", "High", "Allowed"],
        [(target, each.low, each.high, None) for target, each in specification.limits.items()]
        + [(target, None, None, ", ".join(each)) for target, each in specification.classes.items()],
    )
