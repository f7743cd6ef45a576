"""Turns labelled cubes into a table that `overtone train` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.imaging.flat_field import CorrectedCube
from app.imaging.scene import Scene
from app.integrations.spreadsheet import csv_chunks
from app.spectra.alignment import Aligner
from app.spectra.axes import describe_range
from app.spectra.spectrum import Quantity
from training.imaging.labelled_cubes import LabelledCube
from training.imaging.regions import circular_regions

OWNER = "the table"
Row = list[str | float]


@dataclass(frozen=True)
class Extraction:
    """`low` and `high` crop the axis. `quantity` overrides the headers of uncorrected cubes."""

    regions: int = 40
    radius: int = 10
    low: float | None = None
    high: float | None = None
    quantity: Quantity | None = None
    seed: int = 0
    regions_as_samples: bool = False


def extract_table(cubes: Sequence[LabelledCube], how: Extraction) -> Iterator[Row]:
    """The header, then a row for each region, all on the first cube's axis and quantity."""
    aligner = _table_axis(cubes[0].files.open(), how)
    names = list(dict.fromkeys(name for cube in cubes for name in cube.columns))
    points = [f"{point:.9g} {aligner.axis_unit}" for point in aligner.axis]
    yield ["sample_id", "region", *names, "quantity", "origin", *points]

    random = np.random.default_rng(how.seed)
    for cube in cubes:
        corrected = cube.files.open()
        try:
            _check_same_quantity(corrected, aligner, how)
            scene = Scene(corrected, aligner, OWNER, how.quantity)
            regions = circular_regions(scene, cube.box, how.regions, how.radius, random)
        except InvalidInputError as error:
            name = excerpt(cube.files.header.name)
            raise InvalidInputError(f"{name}: {error.cause}", error.fix) from error
        for region in regions:
            place = f"{cube.sample_id} line {region.line} sample {region.sample}"
            yield [
                place if how.regions_as_samples else cube.sample_id,
                place,
                *(cube.columns.get(name, "") for name in names),
                aligner.quantity,
                "simulated" if corrected.cube.simulated else "measured",
                *(float(f"{value:.7g}") for value in region.spectrum),
            ]


def write_table(rows: Sequence[Row], file: BinaryIO) -> None:
    file.writelines(csv_chunks(rows[0], [rows[1:]]))


def _quantity(corrected: CorrectedCube, how: Extraction) -> Quantity:
    if corrected.has_white:
        return "reflectance"
    return how.quantity or corrected.cube.quantity or "unspecified"


def _check_same_quantity(corrected: CorrectedCube, aligner: Aligner, how: Extraction) -> None:
    if (own := _quantity(corrected, how)) != aligner.quantity:
        raise InvalidInputError(
            f"Its values are {own}, but the first cube's are {aligner.quantity}.",
            "Give every cube its white frame, or none of them.",
        )


def _table_axis(first: CorrectedCube, how: Extraction) -> Aligner:
    cube = first.cube
    if cube.axis is None:
        raise InvalidInputError(
            "The first cube has no wavelengths.", "Add the wavelength list to its header."
        )
    axis = np.delete(cube.axis, cube.bad_bands)
    kept = axis[(axis >= (how.low or 0)) & (axis <= (how.high or np.inf))]
    if len(kept) < 2:
        raise InvalidInputError(
            "Fewer than two good bands lie between --from and --to.",
            f"The first cube covers {describe_range(cube.axis, cube.axis_unit)}.",
        )
    return Aligner(OWNER, kept, cube.axis_unit, _quantity(first, how))
