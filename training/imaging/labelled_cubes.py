"""Cubes with what is known about them: from the command line, or from a table that lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from app.errors import InvalidInputError, excerpt
from app.imaging.envi import DATA_SUFFIXES, is_header
from app.imaging.frames import CubeFiles, without_frames
from app.spectra.readers import read_records
from app.text.names import name_key
from app.text.numbers import parse_number
from training.imaging.regions import Box

BOX_COLUMNS = tuple(each.name for each in fields(Box))
FILE_COLUMNS = ("cube", "white", "dark")


@dataclass(frozen=True)
class LabelledCube:
    """`columns` go into each of its rows. Its regions are all one sample."""

    files: CubeFiles
    sample_id: str
    columns: Mapping[str, str]
    box: Box | None = None


def gather_cubes(
    sources: Sequence[Path], target: str, label: str | None, white: Path | None, dark: Path | None
) -> list[LabelledCube]:
    """A header that no table lists has `label`, or else the name of its folder."""
    sources = [path for source in sources for path in _expand(source)]
    headers = [source for source in sources if _is_cube(source)]
    cubes = [
        LabelledCube(files, _name(files.header), {target: label or _folder(files.header)})
        for files in without_frames([CubeFiles.find(header, white, dark) for header in headers])
    ]
    for table in (source for source in sources if source not in headers):
        for record in read_records(table.read_bytes(), table.name):
            try:
                cubes.append(_listed_cube(record.cells, table.parent, white, dark))
            except InvalidInputError as error:
                where = f"{excerpt(table.name)}, row {record.row}"
                raise InvalidInputError(f"{where}: {error.cause}", error.fix) from error
    if not cubes:
        raise InvalidInputError("The table lists no cubes.", "Give it a row for each.")
    return cubes


def _listed_cube(
    cells: Mapping[str, str], folder: Path, white: Path | None, dark: Path | None
) -> LabelledCube:
    given = {name_key(header): cell for header, cell in cells.items()}
    if "cube" not in given:
        raise InvalidInputError("No cube is named.", "Give its .hdr file in a column headed cube.")
    paths = {name: folder / given[name] for name in FILE_COLUMNS if name in given}
    files = CubeFiles.find(paths["cube"], paths.get("white", white), paths.get("dark", dark))
    box = _box(given)
    place = f" at {box.left},{box.top}" if box else ""
    reserved = (*FILE_COLUMNS, *BOX_COLUMNS, "sample_id")
    columns = {header: cell for header, cell in cells.items() if name_key(header) not in reserved}
    return LabelledCube(files, given.get("sample_id", _name(files.header) + place), columns, box)


def _box(given: Mapping[str, str]) -> Box | None:
    if given.keys().isdisjoint(BOX_COLUMNS):
        return None
    sides = [parse_number(given.get(name, "")) for name in BOX_COLUMNS]
    whole = [int(side) for side in sides if side is not None and side >= 0 and side.is_integer()]
    if len(whole) == len(sides):
        return Box(*whole)
    raise InvalidInputError(f"A box needs whole numbers for {', '.join(BOX_COLUMNS)}.")


def _expand(source: Path) -> list[Path]:
    if source.suffix and source.suffix.lower() in DATA_SUFFIXES:
        raise InvalidInputError(f"{excerpt(source.name)} is a cube's data.", "Give its .hdr file.")
    if not source.is_dir():
        return [source]
    if headers := sorted(source.rglob("[!.]*.[hH][dD][rR]")):
        return headers
    raise InvalidInputError(f"The folder {excerpt(source)} has no .hdr files.")


def _is_cube(path: Path) -> bool:
    with path.open("rb") as file:
        return is_header(file.read(256)) or path.suffix.lower() == ".hdr"


def _folder(header: Path) -> str:
    return header.absolute().parent.name


def _name(header: Path) -> str:
    """Each class's folder may hold a dish1."""
    return f"{_folder(header)}/{header.stem}"
