"""The result for one cube."""

from typing import Literal

import msgspec

from app.models.result import ModelIdentity, Result

Finding = Literal["adulterated", "not_detected", "inconclusive"]

SHARE_NOTE = "Shares count pixels on the sample's surface. They are not shares of its mass."


class AdulterantTest(msgspec.Struct):
    """One class's share of the pixels, against the most that false alarms would give it.

    `detection_limit` is the true share that would be expected to reach that limit.
    """

    fraction: float
    false_alarm_limit: float
    detection_limit: float | None


class Adulteration(msgspec.Struct):
    finding: Finding
    pure_class: str
    adulterants: list[str]
    summary: str
    tests: dict[str, AdulterantTest]


class PixelCounts(msgspec.Struct):
    """Every pixel of the frame is in the sample, in the background, or defective."""

    sample: int
    background: int
    defective: int


class CubeSummary(msgspec.Struct):
    """`sha256` is the data file's, and is taken where the result is stored."""

    lines: int
    samples: int
    bands: int
    simulated: bool
    sha256: str | None = None


class CubeResult(Result, kw_only=True):
    """`fractions` and `unknown_fraction` share out the sample; `masked_fraction` is of the frame.

    `map` says where the PNG is, and `legend` gives its colours. `predictions` is null, and the
    one diagnostic is the pixels' noise.
    """

    model: ModelIdentity
    target: str
    fractions: dict[str, float]
    unknown_fraction: float
    masked_fraction: float
    adulteration: Adulteration | None
    note: str = SHARE_NOTE
    pixels: PixelCounts
    cube: CubeSummary
    legend: dict[str, str]
    map: str | None = None
