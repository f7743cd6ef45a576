"""What a product must meet, and the verdict that follows from a result."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.models.result import Result
from app.models.targets import ClassPrediction, Limits, Prediction, ValuePrediction, Verdict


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
            return prediction.verdict(self.classes[target])
        # Also where a pinned version lacks the target: what was not measured has not passed.
        return "review"
