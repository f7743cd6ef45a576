"""What a product must meet, and the verdict that follows from a result."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.models.result import ClassPrediction, Prediction, Result, ValuePrediction, Verdict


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


class Specification(BaseModel):
    """Limits for value targets and allowed classes for class targets, by the target's name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    limits: dict[str, Limits] = Field(default={}, max_length=200)
    classes: dict[str, list[str]] = Field(default={}, max_length=200)

    @model_validator(mode="after")
    def _specify_something(self) -> Self:
        if not self.limits and not self.classes:
            raise ValueError("give limits or allowed classes for at least one target")
        if not all(self.classes.values()):
            raise ValueError("allow at least one class")
        return self

    @property
    def targets(self) -> list[str]:
        return [*self.limits, *self.classes]

    def verdict(self, result: Result) -> Verdict:
        """One failing target fails the product; otherwise one in doubt sends it to review."""
        if result.status != "ok" or result.predictions is None:
            return "review"
        verdict: Verdict = "pass"
        for target in self.targets:
            each = self.target_verdict(target, result.predictions.get(target))
            if each == "fail":
                return each
            if each == "review":
                verdict = each
        return verdict

    def target_verdict(self, target: str, prediction: Prediction | None) -> Verdict:
        if isinstance(prediction, ValuePrediction) and target in self.limits:
            return self.limits[target].verdict(prediction.interval)
        if isinstance(prediction, ClassPrediction) and target in self.classes:
            allowed = self.classes[target]
            possible = {each in allowed for each in (prediction.label, *prediction.plausible)}
            if len(possible) == 1:
                return "pass" if True in possible else "fail"
        # Also where a pinned version lacks the target: what was not measured has not passed.
        return "review"
