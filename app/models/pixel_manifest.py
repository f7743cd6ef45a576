"""The manifest's description of pixel.onnx, the graph that classifies single pixels of a cube.

Its inputs are `spectra` [pixels, bands] and `covariates` [pixels, 1], which holds the cube's noise
as a standard deviation in the model's quantity.
"""

from pydantic import BaseModel, Field

PIXEL_FILE = "pixel.onnx"

PROBABILITIES_OUTPUT = "probabilities"  # [pixels, classes], were all classes equally common
DISTANCE_OUTPUT = "distance"  # [pixels]; about 1 for a pixel of a known class
BLEND_OUTPUT = "blend"  # [pixels, classes]; how much of each seems mixed into the pure class


class NoiseLevel(BaseModel, frozen=True, allow_inf_nan=False):
    """How pixels of held-out samples fared with this much noise added.

    The lists follow the target's classes, and are empty unless it names a pure class.
    """

    noise: float
    accuracy: float
    unknown_above: float = Field(description="A pixel at a greater distance is of no known class.")
    found: list[float] = Field(
        default=[], description="The share of an adulterant's pixels that is named."
    )
    false_alarms: list[list[float]] = Field(
        default=[],
        description="[a][b]: pixels wrongly called b, for each that is rightly called a.",
    )


class PixelAnswer(BaseModel, frozen=True, allow_inf_nan=False):
    """A pixel, and what the graph gave for it at export."""

    values: list[float]
    noise: float
    probabilities: list[float]
    distance: float


class PixelManifest(BaseModel, frozen=True, allow_inf_nan=False):
    sha256: str
    target: str
    bands: list[int] = Field(min_length=2, description="Positions on the model's axis.")
    levels: list[NoiseLevel] = Field(min_length=1, description="By rising noise.")
    blend_above: list[float] = Field(
        default=[], description="The most blend that pure samples show."
    )
    known_answers: list[PixelAnswer] = Field(min_length=1)
