"""`overtone extract`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from app.spectra.spectrum import Quantity

command = typer.Typer()


@command.command()
def extract(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="ENVI headers, folders of them, or a table with a row for each: a column `cube`, "
            "your labels, and optionally `white`, `dark` and a box (`left`, `top`, `width`, "
            "`height`)."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write here instead of to stdout.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="The headers' class. By default, their folder's name.")
    ] = None,
    target: Annotated[str, typer.Option(help="The column for that class.")] = "class",
    white: Annotated[Path | None, typer.Option(help="The white frame's header.")] = None,
    dark: Annotated[Path | None, typer.Option(help="The dark frame's header.")] = None,
    regions: Annotated[int, typer.Option(min=1, max=10_000, help="Circles in each cube.")] = 40,
    radius: Annotated[int, typer.Option(min=0, max=100, help="In pixels; 0 is one pixel.")] = 10,
    low: Annotated[float | None, typer.Option("--from", help="Drop bands below this.")] = None,
    high: Annotated[float | None, typer.Option("--to", help="Drop bands above this.")] = None,
    quantity: Annotated[Quantity | None, typer.Option(help="Of cubes with no white frame.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="One seed gives one table.")] = 0,
    regions_as_samples: Annotated[
        bool,
        typer.Option(
            "--regions-as-samples",
            help="For a class with only one specimen, which could not be validated otherwise. "
            "The validation then says nothing about other specimens.",
        ),
    ] = False,
) -> None:
    """Write a training table from labelled cubes: the mean spectra of random circles."""
    from app.durable import replacing
    from training.imaging.extraction import Extraction, extract_table, write_table
    from training.imaging.labelled_cubes import gather_cubes

    cubes = gather_cubes(sources, target, label, white, dark)
    how = Extraction(regions, radius, low, high, quantity, seed, regions_as_samples)
    rows = list(extract_table(cubes, how))
    if output is None:
        write_table(rows, sys.stdout.buffer)
    else:
        with replacing(output) as staging, staging.open("wb") as file:
            write_table(rows, file)
    samples = len({row[0] for row in rows[1:]})
    typer.echo(f"Wrote {len(rows) - 1} spectra of {samples} samples.", err=True)
    if samples < 2 * len({tuple(cube.columns.values()) for cube in cubes}):
        typer.echo(
            "Training needs two samples of each class. With only one, use --regions-as-samples.",
            err=True,
        )
