"""overtone simulate: a table of simulated spectra, or a hyperspectral cube of a starch dish."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from app.errors import InvalidInputError, excerpt
from app.text.numbers import parse_number

command = typer.Typer()

MAX_SAMPLES = 10_000
CUBES = "With --cube"


@command.command()
def simulate(
    task: Annotated[str, typer.Argument(help="wool, starch, tobacco, indigo or guzheng.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "--out", "-o", metavar="FILE", help="By default stdout, or dish.hdr."
        ),
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_SAMPLES, help="By default, as many as the shipped model had."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="One seed gives one result.")] = 0,
    cube: Annotated[
        bool, typer.Option("--cube", help="For starch: an ENVI cube, with white and dark frames.")
    ] = False,
    adulterants: Annotated[
        list[str] | None,
        typer.Option(
            "--adulterant",
            metavar="STARCH=PERCENT",
            help="Its share of the pixels. Repeatable.",
            rich_help_panel=CUBES,
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="STARCH", help="By default lotus_root.", rich_help_panel=CUBES),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="In pixels; by default 200x200.", rich_help_panel=CUBES),
    ] = None,
    noise: Annotated[
        float | None,
        typer.Option(help="A share of the white level; by default 0.005.", rich_help_panel=CUBES),
    ] = None,
) -> None:
    """Write simulated spectra. Their table is also the template for your own."""
    from training.simulation import simulator
    from training.simulation.tasks import find_description

    description = find_description(task)
    dish = {"base": base, "noise": noise, **_frame(size)}
    dish = {name: value for name, value in dish.items() if value is not None}
    if cube:
        if task != "starch" or samples:
            raise InvalidInputError("--cube writes one dish of starch, and takes no --samples.")
        from training.imaging.dishes import write_dish

        headers = write_dish(output or Path("dish.hdr"), _shares(adulterants), seed=seed, **dish)
        typer.echo(f"Wrote a simulated dish: {', '.join(map(str, headers))}.", err=True)
    elif dish or adulterants:
        raise InvalidInputError("--adulterant, --base, --size and --noise go with --cube.")
    elif output:
        table = simulator.simulate(description, samples, seed)
        table.save(output)
        typer.echo(f"Wrote {len(table.spectra)} simulated spectra to {output}.", err=True)
    else:
        simulator.simulate(description, samples, seed).write_csv(sys.stdout)


def _frame(size: str | None) -> dict[str, Any]:
    if size is None:
        return {}
    match = re.fullmatch(r"([0-9]{1,6}) *[xX×] *([0-9]{1,6})", size.strip())
    if not match:
        raise InvalidInputError(f"--size cannot be {excerpt(size)}.", "Write it as 640x666.")
    return {"samples": int(match[1]), "lines": int(match[2])}


def _shares(adulterants: list[str] | None) -> dict[str, float]:
    shares: dict[str, float] = {}
    for pair in adulterants or ():
        name, _, share = (part.strip() for part in pair.partition("="))
        if (percent := parse_number(share.removesuffix("%"))) is None:
            raise InvalidInputError(
                f"--adulterant cannot be {excerpt(pair)}.", "Write it as potato=0.2, in percent."
            )
        shares[name] = shares.get(name, 0) + percent
    return shares
