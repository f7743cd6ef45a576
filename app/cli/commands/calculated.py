from typing import Annotated

import typer

from app.cli.context import author, on_site, print_json, validated
from app.cli.options import JsonOption, ReasonOption
from app.cli.setting_options import BasedOnOption, NamedVersionOption
from app.cli.terminal import print_table, say
from app.prediction.calculated import CalculatedValue
from app.prediction.site import Site
from app.quality.calculated_values import (
    CalculatedValues,
    get_calculated,
    set_calculated,
    withdraw_calculated,
)

command = typer.Typer(help="Calculate values from a task's targets.", no_args_is_help=True)


@command.command()
@on_site
def show(
    site: Site, task: str, version: NamedVersionOption = None, as_json: JsonOption = False
) -> None:
    """Show the calculated values in force."""
    site.store.versions(task)
    with site.database.read() as connection:
        found = get_calculated(connection, task, version)
    print_json(found) if as_json else _print(found)


# A formula may start with a minus sign, which is then no option.
@command.command("set", context_settings={"ignore_unknown_options": True})
@on_site
def replace(
    site: Site,
    task: str,
    name: str,
    formula: Annotated[str, typer.Argument(help='Such as "100 * protein / (100 - moisture)".')],
    reason: ReasonOption,
    unit: str | None = None,
    based_on: BasedOnOption = None,
) -> None:
    """Add a calculated value, or replace the one of that name."""
    value = validated(CalculatedValue, name=name, formula=formula, unit=unit)
    _print(set_calculated(site, author(reason), task, value, based_on=based_on))


@command.command()
@on_site
def withdraw(
    site: Site, task: str, name: str, reason: ReasonOption, based_on: BasedOnOption = None
) -> None:
    """Calculate a value no more. Results already given keep it."""
    _print(withdraw_calculated(site, author(reason), task, name, based_on=based_on))


def _print(found: CalculatedValues) -> None:
    if not found.values:
        say(f"{found.task} has no calculated values.")
        return
    say(f"{found.task}, calculated values {found.version}")
    print_table(["Name", "Formula", "Unit"], [(e.name, e.formula, e.unit) for e in found.values])
