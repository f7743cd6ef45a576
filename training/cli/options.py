"""Options of the commands that read a lab's table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer

from app.errors import InvalidInputError, excerpt
from app.spectra.spectrum import AxisUnit, Quantity
from app.text.lab_values import lab_number

if TYPE_CHECKING:
    from training.data.table_layout import Layout

DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table of spectra, or a folder of their files.")
]
TargetOption = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COL", help="A column to predict. Repeat it for several."),
]
GroupOption = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="Scans that share this column stay together."),
]
CovariateOption = Annotated[
    list[str] | None,
    typer.Option("--covariate", metavar="COL", help="A number known at each scan. Repeatable."),
]
NoCovariatesOption = Annotated[
    bool, typer.Option("--no-covariates", help="Leave out the task's own covariates.")
]
ReferencesOption = Annotated[
    Path | None, typer.Option("--references", metavar="FILE", help="Lab values, kept apart.")
]
JoinInOrderOption = Annotated[
    bool, typer.Option("--join-in-order", help="Pair --references with the scans row by row.")
]
TestOption = Annotated[
    Path | None,
    typer.Option("--test", metavar="FILE", help="Other samples to score on. They steer nothing."),
]
QuantityOption = Annotated[
    Quantity | None,
    typer.Option("--quantity", case_sensitive=False, help="What the values are, if not stated."),
]
AxisUnitOption = Annotated[
    AxisUnit | None,
    typer.Option("--axis-unit", case_sensitive=False, help="The axis's unit, if not stated."),
]
UnitOption = Annotated[
    list[str] | None,
    typer.Option("--unit", metavar="TARGET=U", help="A target's unit. Repeatable."),
]
KindOption = Annotated[
    list[str] | None,
    typer.Option("--kind", metavar="TARGET=class|number", help="How to read a target's column."),
]
SeedOption = Annotated[
    int, typer.Option("--seed", min=0, max=2**31 - 1, help="One seed gives one model.")
]
AsPublishedOption = Annotated[
    bool, typer.Option("--as-published", help="Use the paper's own settings.")
]
OptionsFileOption = Annotated[
    Path | None, typer.Option("--options", metavar="FILE.toml", help="Recipe options to change.")
]


def given_layout(
    targets: TargetOption,
    group: GroupOption,
    covariates: CovariateOption,
    quantity: QuantityOption,
    axis_unit: AxisUnitOption,
    units: UnitOption,
    kinds: KindOption,
    pure_class: str | None = None,
) -> "Layout":
    from training.data.table_layout import Layout
    from training.data.targets import Kind

    return Layout(
        targets or (),
        group,
        covariates or (),
        quantity,
        axis_unit,
        parse_pairs("--unit", units, "TARGET=VALUE"),
        cast(
            dict[str, Kind],
            parse_pairs("--kind", kinds, "TARGET=class or TARGET=number", get_args(Kind)),
        ),
        pure_class,
    )


def parse_pairs(
    option: str, pairs: Sequence[str] | None, form: str, allowed: Sequence[str] = ()
) -> dict[str, str]:
    """`NAME=VALUE` options as a mapping, whose values are among `allowed`, if any are."""
    parsed = {}
    for pair in pairs or ():
        # Either a target's name or a reason may hold an equals sign.
        parts = pair.rpartition("=") if form.startswith("TARGET") else pair.partition("=")
        name, _, value = (part.strip() for part in parts)
        if not name or not value or (allowed and value not in allowed):
            raise InvalidInputError(f"{option} cannot be {excerpt(pair)}.", f"Write it as {form}.")
        parsed[name] = value
    return parsed


def parse_errors(option: str, pairs: Sequence[str] | None, form: str) -> dict[str, float]:
    """`TARGET=NUMBER` options as a mapping."""
    errors = {}
    for name, text in parse_pairs(option, pairs, form).items():
        if (error := lab_number(text)) is None:
            raise InvalidInputError(
                f"{option} gives {excerpt(text)} for {excerpt(name)}.", "Write a number, as 0.5."
            )
        errors[name] = error
    return errors
