from typing import Annotated

import typer

from app.cli.context import assignments, author, number, on_site, print_json, validated
from app.cli.options import JsonOption, ReasonOption
from app.cli.setting_options import BasedOnOption, NamedVersionOption, by_name
from app.cli.terminal import print_table, say
from app.prediction.site import Site
from app.prediction.specification import Specification
from app.quality.specifications import (
    SpecificationInForce,
    get_specification,
    list_products,
    set_specification,
)
from app.text.names import find_name

command = typer.Typer(help="Set what a task's products must meet.", no_args_is_help=True)

ByTarget = Annotated[list[str] | None, typer.Option(metavar="TARGET=NUMBER")]
Share = Annotated[
    list[str] | None, typer.Option(metavar="CLASS=SHARE", help="Of a cube's pixels, from 0 to 1.")
]
Product = Annotated[str | None, typer.Option(help="Left out: for spectra that name no product.")]


@command.command()
@on_site
def show(
    site: Site,
    task: str,
    product: Product = None,
    version: NamedVersionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the specification in force."""
    site.store.versions(task)
    with site.database.read() as connection:
        found = get_specification(connection, task, version, product=product)
    print_json(found) if as_json else _print(found)


@command.command()
@on_site
def products(site: Site, task: str, as_json: JsonOption = False) -> None:
    """Show every product's specification."""
    site.store.versions(task)
    with site.database.read() as connection:
        found = list_products(connection, task)
    if as_json:
        print_json(found)
    elif not found.items:
        say(f"{task} has no products.")
    for each in () if as_json else found.items:
        _print(each)


@command.command("set")
@on_site
def replace(
    site: Site,
    task: str,
    reason: ReasonOption,
    product: Product = None,
    low: ByTarget = None,
    high: ByTarget = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="TARGET=CLASS")] = None,
    low_share: Share = None,
    high_share: Share = None,
    bias: Annotated[
        list[str] | None,
        typer.Option(metavar="TARGET=NUMBER", help="Added to the product's values."),
    ] = None,
    based_on: BasedOnOption = None,
) -> None:
    """Replace the whole specification. Results already given keep their verdicts."""
    classes: dict[str, list[str]] = {}
    for target, label in assignments(allow, "--allow TARGET=CLASS"):
        classes.setdefault(find_name(target, classes) or target, []).append(label)
    specification = validated(
        Specification,
        limits=_limits(low, high, "--{end} TARGET=NUMBER"),
        classes=classes,
        shares=_limits(low_share, high_share, "--{end}-share CLASS=SHARE"),
        bias={name: number(text) for name, text in by_name(bias, "--bias TARGET=NUMBER").items()},
    )
    by = author(reason)
    _print(set_specification(site, by, task, specification, product=product, based_on=based_on))


@command.command()
@on_site
def withdraw(
    site: Site,
    task: str,
    reason: ReasonOption,
    product: Product = None,
    based_on: BasedOnOption = None,
) -> None:
    """Take a specification out of force."""
    _print(set_specification(site, author(reason), task, None, product=product, based_on=based_on))


def _limits(
    low: list[str] | None, high: list[str] | None, shape: str
) -> dict[str, dict[str, float]]:
    limits: dict[str, dict[str, float]] = {}
    for end, given in (("low", low), ("high", high)):
        for name, text in by_name(given, shape.format(end=end)).items():
            limits.setdefault(find_name(name, limits) or name, {})[end] = number(text)
    return limits


def _print(found: SpecificationInForce) -> None:
    subject = f"{found.task}, product {found.product}" if found.product else found.task
    if (specification := found.specification) is None:
        say(f"{subject} has no specification.")
        return
    say(f"{subject}, specification {found.version}")
    shares = {f"share of {name}": each for name, each in specification.shares.items()}
    print_table(
        ["Target", "Low", "High", "Unit", "Allowed"],
        [
            (name, each.low, each.high, found.units.get(name), None)
            for name, each in (specification.limits | shares).items()
        ]
        + [
            (name, None, None, None, ", ".join(each))
            for name, each in specification.classes.items()
        ],
    )
    for name, added in specification.bias.items():
        say(f"Bias of {name}: {added:+g}, for version {found.bias_version} of the model")
