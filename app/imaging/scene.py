"""A corrected cube, seen on a model's axis and in its quantity."""

from collections.abc import Callable

import numpy as np

from app.errors import InvalidInputError
from app.imaging.flat_field import CorrectedCube
from app.spectra.alignment import Aligner
from app.spectra.axes import Resampling, check_axis, in_unit, plan_resampling
from app.spectra.quantities import convert
from app.spectra.spectrum import Floats, Indices, Quantity

# lines -> float32 [pixels, points], line by line; not finite where a pixel has no value
PixelReader = Callable[[slice], Floats]

BRIGHTNESS_BANDS = 8
# A cube whose typical value is above this is not in that quantity.
CEILINGS: dict[Quantity, float] = {
    "absorbance": 10,
    "reflectance": 3,
    "transmittance": 3,
    "reflectance_percent": 300,
    "transmittance_percent": 300,
}
SEND_FRAMES = (
    "Give its white and dark frames, or state its quantity or its reflectance scale factor."
)


class Scene:
    """`quantity` overrides what the header says that an uncorrected cube holds."""

    def __init__(
        self,
        corrected: CorrectedCube,
        aligner: Aligner,
        owner: str,
        quantity: Quantity | None = None,
    ) -> None:
        self.cube = corrected.cube
        self.points = np.arange(len(aligner.axis))
        self._corrected = corrected
        self._aligner = aligner
        self._wanted = aligner.quantity
        self._given = _given_quantity(corrected, quantity, aligner.quantity, owner)
        self._resampling = self._plan(aligner, owner)

    def describe(self, point: int) -> str:
        return f"{self._aligner.axis[point]:g} {self._aligner.axis_unit}"

    def reader(self, points: Indices) -> PixelReader:
        """Reads these points of the model's axis, touching only the bands that they need."""
        neighbours = self._resampling.neighbours[:, points]
        if len(neighbours) == 1:
            read = self._band_reader(neighbours[0])
            return lambda lines: convert(read(lines), self._given, self._wanted)

        bands, positions = np.unique(neighbours, return_inverse=True)
        weights = self._resampling.weights[:, points].astype(np.float32)
        resample = Resampling(positions.reshape(neighbours.shape), weights)
        read = self._band_reader(bands)

        def read_resampled(lines: slice) -> Floats:
            with np.errstate(all="ignore"):
                return resample(convert(read(lines), self._given, self._wanted))

        return read_resampled

    def brightness(self) -> Floats:
        """How much light each pixel [lines, samples] returns; not finite where it is defective."""
        points = np.linspace(0, len(self.points), BRIGHTNESS_BANDS + 2)[1:-1].astype(np.intp)
        read = self._band_reader(self._resampling.neighbours[0, points])
        with np.errstate(all="ignore"):
            level = np.concatenate([read(lines).mean(axis=1) for lines in self.cube.blocks()])
        self._check_scale(level[np.isfinite(level)])
        if self._given in ("absorbance", "kubelka_munk"):
            level = convert(level, self._given, "reflectance")
        return level.reshape(self.cube.lines, self.cube.samples)

    def _band_reader(self, bands: Indices) -> PixelReader:
        bridges = self._corrected.bridges(bands)

        def read(lines: slice) -> Floats:
            values = self._corrected.read(lines, bands, bridges)
            return values.transpose(0, 2, 1).reshape(-1, len(bands))

        return read

    def _plan(self, aligner: Aligner, owner: str) -> Resampling:
        cube = self.cube
        if cube.axis is None and cube.bands != len(aligner.axis):
            raise InvalidInputError(
                "The cube has {bands} bands and no wavelengths, but {model} has {points} points.",
                "Add the wavelength list to its header.",
                code="cube_without_wavelengths",
                field="header",
                bands=cube.bands,
                model=owner,
                points=len(aligner.axis),
            )
        usable = np.delete(np.arange(cube.bands), cube.bad_bands)
        axis = (aligner.axis if cube.axis is None else cube.axis)[usable]
        check_axis(axis)
        if cube.axis is not None:
            axis = in_unit(axis, cube.axis_unit, aligner.axis_unit)
        plan = plan_resampling(axis, aligner.axis, aligner.axis_unit, owner)
        return Resampling(usable[plan.neighbours], plan.weights)

    def _check_scale(self, levels: Floats) -> None:
        ceiling = CEILINGS.get(self._given, np.inf)
        if np.count_nonzero(levels > ceiling) <= len(levels) / 4:
            return
        raise InvalidInputError(
            "The cube's values are about {level:.3g}, which is too high for {quantity}.",
            "Check the white frame." if self._corrected.has_white else SEND_FRAMES,
            code="cube_too_bright",
            field="data",
            level=np.median(levels[levels > ceiling][::7]),
            quantity=self._given,
        )


def _given_quantity(
    corrected: CorrectedCube, stated: Quantity | None, wanted: Quantity, owner: str
) -> Quantity:
    if corrected.has_white:
        if wanted == "counts":
            raise InvalidInputError(
                "A white frame turns the cube into reflectance, but {model} reads raw counts.",
                "Leave the white frame out, or train on corrected cubes.",
                code="white_frame_for_counts",
                field="white_header",
                model=owner,
            )
        return "transmittance" if wanted.startswith("transmittance") else "reflectance"
    given = stated or corrected.cube.quantity or wanted
    if given == "counts" and wanted not in ("counts", "unspecified"):
        raise InvalidInputError(
            "The cube holds raw counts, but {model} needs {quantity}.",
            SEND_FRAMES,
            code="cube_of_counts",
            field="white_header",
            model=owner,
            quantity=wanted,
        )
    return given
