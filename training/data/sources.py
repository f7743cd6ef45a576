"""A lab's spectra, from a file or a folder, with its lab values joined on."""

from pathlib import Path

from msgspec.structs import replace

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.spectra.readers import MAX_VALUES, NoSpectraError, file_stem, read_records, read_spectra
from app.spectra.spectrum import Spectrum
from training.data.lab_join import FileScan, join_references

# What Windows and macOS leave in folders and archives; Excel's lock files start with ~$.
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def read_labelled_spectra(
    path: Path, references: Path | None = None
) -> tuple[list[Spectrum], list[str]]:
    """The spectra, with the references among their `columns`, and notes for the user."""
    if path.is_dir():
        scans, notes = _read_folder(path, references)
    else:
        scans, notes = _read_scans(path, path.name), []
    if references is None:
        return [scan.spectrum for scan in scans], notes
    records = read_records(references.read_bytes(), references.name)
    spectra, join_notes = join_references(scans, records, references.name)
    return spectra, notes + join_notes


def _read_scans(file: Path, name: str) -> list[FileScan]:
    return [FileScan(spectrum, name) for spectrum in read_spectra(file.read_bytes(), name)]


def _read_folder(folder: Path, references: Path | None) -> tuple[list[FileScan], list[str]]:
    scans: list[FileScan] = []
    others: dict[str, NoSpectraError] = {}
    values = 0
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        if _is_clutter(name) or not file.is_file() or (references and file.samefile(references)):
            continue
        try:
            found = _read_scans(file, name.as_posix())
        except NoSpectraError as error:
            others[name.as_posix()] = error
            continue
        scans += found
        values += sum(len(scan.spectrum.values) for scan in found)
        if values > MAX_VALUES:
            raise TooLargeError(f"{excerpt(folder)} holds more than {MAX_VALUES:,} values.")
    if not scans:
        cause = f"The folder {excerpt(folder)} holds no spectra."
        raise InvalidInputError(cause, str(next(iter(others.values()), "")))

    # A README may be passed over, but a file like those that were read may be a lost scan.
    suffixes = {Path(scan.file).suffix.casefold() for scan in scans}
    for other, refusal in others.items():
        if Path(other).suffix.casefold() in suffixes:
            raise InvalidInputError(
                refusal.cause,
                f"{refusal.fix} If it is not a scan, give it as --references or move it away.",
            )
    notes = [f"Passed over {refusal.cause}" for refusal in others.values()]
    return _with_origins(scans), notes


def _is_clutter(name: Path) -> bool:
    return any(part.startswith((".", "~$")) or part.casefold() in CLUTTER for part in name.parts)


def _with_origins(scans: list[FileScan]) -> list[FileScan]:
    """Adds the columns `file` and `folder`, so that a subfolder can be a class or a group."""
    # Instruments left at their default give every scan the same title.
    one_to_a_file = len({scan.file for scan in scans}) == len(scans)
    untitled = one_to_a_file and len({scan.spectrum.sample_id for scan in scans}) == 1
    placed = []
    for spectrum, file in scans:
        folder = file.rpartition("/")[0]
        columns = {"file": file, **({"folder": folder} if folder else {}), **spectrum.columns}
        name = file_stem(file) if untitled else spectrum.sample_id
        placed.append(FileScan(replace(spectrum, sample_id=name, columns=columns), file))
    return placed
