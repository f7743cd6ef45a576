"""A lab's spectra, from files, folders and zips, with its lab values joined on."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from app.errors import InvalidInputError
from app.spectra.readers import file_stem, read_folder, read_lab_sheets, read_spectra
from app.spectra.readers.bundles import is_clutter
from app.spectra.readers.tables.records import LabSheet
from app.spectra.spectrum import Spectrum
from training.data.lab_join import join_references

Paths = Path | Sequence[Path]


def as_paths(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, Path) else list(paths)


def read_labelled_spectra(
    paths: Paths, references: Path | None = None, *, in_order: bool = False
) -> tuple[list[Spectrum], list[str]]:
    """The spectra, with the references among their `columns`, and notes for the user."""
    notes: list[str] = []
    scans = []
    inputs = as_paths(paths)
    if len({path.resolve() for path in inputs}) < len(inputs):
        raise InvalidInputError("One file or folder is given twice.", "Give each once.")
    for path in inputs:
        # Several inputs may have one name, as each year's train.csv does.
        name = path.as_posix() if len(inputs) > 1 else path.name
        if path.is_dir():
            scans += _titled_apart(read_folder(path, notes, except_for=references))
        else:
            scans += _titled_apart(read_spectra(path.read_bytes(), name, notes=notes))
    if references is None:
        if in_order:
            raise InvalidInputError("--join-in-order needs --references.")
        return scans, notes
    sheets = _lab_sheets(references, notes)
    spectra, join_notes = join_references(scans, sheets, references.name, in_order=in_order)
    return spectra, notes + join_notes


def _lab_sheets(references: Path, notes: list[str]) -> list[LabSheet]:
    """The sheets of one file of lab values, or of each file in a folder."""
    if not references.is_dir():
        return read_lab_sheets(references.read_bytes(), references.name, notes)
    files = sorted(p for p in references.iterdir() if p.is_file() and not is_clutter(p.name))
    return [
        dataclasses.replace(sheet, name=f"{file.name} {sheet.name}".strip())
        for file in files
        for sheet in read_lab_sheets(file.read_bytes(), file.name, notes)
    ]


def _titled_apart(scans: list[Spectrum]) -> list[Spectrum]:
    """No calibration is of one sample, so a title that heads every file names none."""
    if 1 < len(scans) == len({s.file for s in scans}) and len({s.sample_id for s in scans}) == 1:
        return [replace(scan, sample_id=file_stem(scan.file)) for scan in scans]
    return scans
