"""`overtone read`: shows what Overtone finds in a file."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.options import JsonOption

if TYPE_CHECKING:
    from app.spectra.spectrum import Spectrum

command = typer.Typer()

MOST_LISTED = 50


@command.command()
def read(
    file: Annotated[Path, typer.Argument(help="A table, an instrument's file or an ENVI header.")],
    as_json: JsonOption = False,
) -> None:
    """Show the spectra in a file. With --json, print them as a request body."""
    from app.cli.terminal import plain
    from app.imaging.envi import is_header, read_cube_spectra
    from app.spectra.readers import read_spectra

    content = file.read_bytes()
    notes: list[str] = []
    if is_header(content):
        spectra = read_cube_spectra(file)
    else:
        spectra = read_spectra(content, file.name, notes=notes)
    (_print_json if as_json else _print_summary)(spectra)
    for note in notes:
        print(plain(note), file=sys.stderr if as_json else sys.stdout)


def _print_json(spectra: "list[Spectrum]") -> None:
    """One spectrum at a time, so that a large table is never held as text."""
    import msgspec

    from app.spectra.readers.json_body import spectrum_as_json

    for index, spectrum in enumerate(spectra):
        opening = b",\n" if index else b'{"spectra": [\n'
        sys.stdout.buffer.write(opening + msgspec.json.encode(spectrum_as_json(spectrum)))
    sys.stdout.buffer.write(b"\n]}\n")


def _print_summary(spectra: "list[Spectrum]") -> None:
    from app.cli.terminal import plain, print_table

    print_table(
        ["Sample", "Points", "Axis", "Quantity", "Lowest", "Highest"],
        map(_summary, spectra[:MOST_LISTED]),
    )
    shown = f"; the first {MOST_LISTED} are shown" if len(spectra) > MOST_LISTED else ""
    print(f"{len(spectra):,} {'spectrum' if len(spectra) == 1 else 'spectra'}{shown}.")
    if headers := dict.fromkeys(header for spectrum in spectra for header in spectrum.columns):
        print(plain(f"Columns: {', '.join(headers)}"))


def _summary(spectrum: "Spectrum") -> list[object]:
    axis, values = spectrum.axis, spectrum.values
    unit = spectrum.axis_unit or "(unit not stated)"
    return [
        spectrum.sample_id,
        len(values),
        f"{axis[0]:.6g} to {axis[-1]:.6g} {unit}" if axis is not None and len(axis) else "none",
        spectrum.quantity or "not stated",
        *(f"{extreme():.4g}" if len(values) else "" for extreme in (values.min, values.max)),
    ]
