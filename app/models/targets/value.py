"""A target that is a measured quantity, such as protein content."""

import math
from collections.abc import Sequence
from operator import attrgetter
from statistics import NormalDist
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.errors import InvalidInputError
from app.models.sentences import sentence
from app.models.targets.base import (
    NEAREST,
    UP,
    Arrays,
    BasePrediction,
    BaseTarget,
    Cells,
    OutputTensor,
    Reader,
    Rounding,
    Verdict,
)
from app.spectra.spectrum import Floats
from app.text.lab_values import lab_number

NORMAL_95 = NormalDist().inv_cdf(0.975)


def half_width_output(target: str) -> str:
    """The name of the output [batch] that holds half of a target's 95% interval."""
    return f"overtone.half_width.{target}"


class ValuePrediction(BasePrediction, tag="value", omit_defaults=True):
    """A value with its 95% interval. A content that cannot be negative may be too low to detect."""

    value: float
    unit: str | None
    interval: tuple[float, float]
    below_detection_limit: bool = False

    @property
    def estimate(self) -> float:
        return self.value

    @property
    def half_width(self) -> float:
        """The longer side of the interval, whose other side may have been cut off at zero."""
        return max(self.interval[1] - self.value, self.value - self.interval[0])

    def covers(self, lab_value: float | str) -> bool:
        return not isinstance(lab_value, str) and self.interval[0] <= lab_value <= self.interval[1]

    def text(self) -> str:
        value = f"{self.value:.5g} {self.unit or ''}".strip()
        remark = ", below the detection limit" if self.below_detection_limit else ""
        return f"{value} ({self.interval[0]:.5g} to {self.interval[1]:.5g}){remark}"

    def cells(self) -> Cells:
        return Cells(self.value, self.unit, *self.interval)

    def is_close(self, other: Self, tolerance: float) -> bool:
        ends = zip(self.interval, other.interval, strict=True)
        return all(abs(mine - theirs) <= tolerance * self.half_width for mine, theirs in ends)

    @classmethod
    def mean(cls, scans: Sequence[Self]) -> Self:
        n = len(scans)
        value = math.fsum(scan.value for scan in scans) / n
        variance = math.fsum((scan.value - value) ** 2 for scan in scans) / max(n - 1, 1)
        # The calibration errs alike on every scan of a sample, so averaging narrows nothing. Scans
        # that scatter more than it allows for widen the interval.
        half = max(
            math.fsum(scan.half_width for scan in scans) / n, NORMAL_95 * math.sqrt(variance / n)
        )
        undetected = all(scan.below_detection_limit for scan in scans)
        floor = 0.0 if any(scan.interval[0] == 0 for scan in scans) else -math.inf
        low = max(value - half, min(floor, *(scan.interval[0] for scan in scans)))
        return cls(value, scans[0].unit, (low, value + half), undetected)

    @classmethod
    def disagree(cls, scans: Sequence[Self]) -> bool:
        """Whether no one value lies in every scan's interval."""
        return max(scan.interval[0] for scan in scans) > min(scan.interval[1] for scan in scans)


class Limits(BaseModel):
    """The allowed range of a value, ends included. One end may be left open."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _bound_something(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("give low, high or both")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        return self

    def verdict(self, interval: tuple[float, float]) -> Verdict:
        """Only an interval that lies wholly on one side of each limit decides."""
        least, most = interval
        low, high = self.low, self.high
        if (low is not None and most < low) or (high is not None and least > high):
            return "fail"
        if (low is None or least >= low) and (high is None or most <= high):
            return "pass"
        return "review"


class ValueTarget(BaseTarget[ValuePrediction]):
    """A measured quantity, calibrated from `low` to `high`. Its output is [batch]."""

    kind: Literal["value"] = "value"
    unit: str | None = None
    low: float
    high: float
    accept: float | None = Field(default=None, description="The RMSEP that the lab accepts.")
    lab_error: float | None = Field(default=None, description="The lab's standard error (SEL).")
    widest_half_width: float | None = Field(
        default=None, description="A scan whose interval would be wider is rejected."
    )
    detection_limit: float | None = Field(
        default=None, description="Set for a content that cannot be negative."
    )
    widening: dict[str, float] | None = Field(
        default=None, description="By check: what each unit of score over 1 adds to a half width."
    )

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def decimals(self) -> int:
        """Enough for a ten-thousandth of the range, and a hundredth of a typical half width."""
        step = min(self.span / 1e4, self.metrics.get("half_width", math.inf) / 100)
        return min(max(0, math.ceil(-math.log10(step))), 22) if step > 0 else 6

    def known_answer_scale(self, expected: Floats) -> float:
        return self.span

    def columns(self, outputs: Arrays) -> list[Floats]:
        return [outputs[self.name][:, None], outputs[half_width_output(self.name)][:, None]]

    def rounding(self) -> list[Rounding]:
        # Left in whole steps, whose sums and differences are exact.
        return [Rounding(10.0**self.decimals, offset, 1) for offset in (NEAREST, UP)]

    def reader(self, first: int) -> Reader[ValuePrediction]:
        steps, unit = 10.0**self.decimals, self.unit

        def read(row: list[float], outputs: Arrays, index: int) -> ValuePrediction:
            value, half = row[first], row[first + 1]
            interval = ((value - half) / steps, (value + half) / steps)
            return ValuePrediction(value / steps, unit, interval)

        def read_content(row: list[float], outputs: Arrays, index: int) -> ValuePrediction:
            found = read(row, outputs, index)
            if found.interval[0] < 0:
                # A content near zero is as uncertain as any, so the interval keeps half its width.
                found.interval = (0.0, max(found.interval[1], row[first + 1] / steps))
                found.value = max(found.value, 0.0)
            found.below_detection_limit = found.value < (self.detection_limit or 0)
            return found

        return read if self.detection_limit is None else read_content

    def ceilings(self) -> list[float | None]:
        return [None, self.widest_half_width]

    def rejection_reason(self, outputs: Arrays, row: int) -> str | None:
        if float(outputs[half_width_output(self.name)][row]) <= (
            self.widest_half_width or math.inf
        ):
            return None
        return sentence("too_wide", name=self.name, low=f"{self.low:.6g}", high=f"{self.high:.6g}")

    def range_reason(self, outputs: Arrays, row: int) -> str | None:
        value = float(outputs[self.name][row])
        if self.low <= value <= self.high:
            return None
        side = "above_range" if value > self.high else "below_range"
        return sentence(side, name=self.name, low=f"{self.low:.6g}", high=f"{self.high:.6g}")

    def lab_value(self, given: float | str) -> float:
        if (number := lab_number(given)) is None:
            raise InvalidInputError(
                "The value of {target} is {value!r}, which is not a usable number.",
                "Give a number with a decimal point, or leave the sample out.",
                code="lab_value_not_a_number",
                field="value",
                target=self.name,
                value=given,
            )
        return number

    def certain(self, lab_value: float | str) -> ValuePrediction:
        number = self.lab_value(lab_value)
        return ValuePrediction(number, self.unit, (number, number))

    def tensors(self) -> dict[str, OutputTensor]:
        return {
            self.name: OutputTensor((), attrgetter("value")),
            f"{self.name}.interval": OutputTensor((2,), attrgetter("interval")),
        }
