"""The result for one cube."""

import math
from typing import Literal

import msgspec

from app.models.result import ModelIdentity, Result
from app.models.targets.value import NORMAL_95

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

    def share_interval(self, name: str) -> tuple[float, float]:
        """The least and the most that a class's true share of the pixels may be.

        It allows for the number of pixels, for false alarms, for the pixels of an adulterant that
        go unnamed, and for unknown pixels, which may be of any class.
        """
        low, high = self._counted(name)
        if self.adulteration and name == self.adulteration.pure_class:
            others = sum(self._counted(each)[1] for each in self.adulteration.tests)
            low = min(low, 1 - self.unknown_fraction - others)
        return max(low, 0.0), min(high + self.unknown_fraction, 1.0)

    def _counted(self, name: str) -> tuple[float, float]:
        # Wilson's 95% score interval.
        share, spread = self.fractions[name], NORMAL_95**2 / self.pixels.sample
        margin = math.sqrt(spread * (share * (1 - share) + spread / 4))
        low, high = ((share + spread / 2 + each) / (1 + spread) for each in (-margin, margin))
        if self.adulteration and (test := self.adulteration.tests.get(name)):
            missed = (test.detection_limit or test.false_alarm_limit) / test.false_alarm_limit
            return low - test.false_alarm_limit, high * max(missed, 1.0)
        return low, high
