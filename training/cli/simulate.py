"""`overtone simulate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

command = typer.Typer()

MAX_SAMPLES = 10_000


@command.command()
def simulate(
    task: Annotated[str, typer.Argument(help="wool, starch, tobacco, indigo or guzheng.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write here instead of to stdout.")
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_SAMPLES, help="By default, as many as the shipped model had."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="One seed gives one table.")] = 0,
) -> None:
    """Write a table of simulated spectra, which is also the template for your own."""
    from training.simulation.simulator import simulate
    from training.simulation.tasks import find_description

    table = simulate(find_description(task), samples, seed)
    if output is None:
        table.write_csv(sys.stdout)
        return
    with output.open("w", encoding="utf-8", newline="") as file:
        table.write_csv(file)
    typer.echo(f"Wrote {len(table.spectra)} simulated spectra to {output}.", err=True)
