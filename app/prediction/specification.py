"""What a product must meet."""

from collections.abc import Mapping
from typing import Annotated, Self, assert_never

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.models.targets import (
    ClassPrediction,
    IdentityPrediction,
    Limits,
    Prediction,
    ValuePrediction,
    Verdict,
)
from app.text.lab_values import LARGEST

SPECIFICATION = "specification"
MOST_TARGETS = 200


class Specification(BaseModel):
    """Limits on values, allowed classes or materials, and limits on a cube's shares of pixels."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    limits: dict[str, Limits] = Field(default={}, max_length=MOST_TARGETS)
    classes: dict[str, list[str]] = Field(default={}, max_length=MOST_TARGETS)
    shares: dict[str, Limits] = Field(
        default={}, max_length=MOST_TARGETS, description="For cubes: by class, from 0 to 1."
    )
    bias: dict[str, Annotated[float, Field(ge=-LARGEST, le=LARGEST, strict=True)]] = Field(
        default={}, max_length=MOST_TARGETS, description="Added to a product's predicted values."
    )

    @model_validator(mode="after")
    def _specify_something(self) -> Self:
        if not (self.limits or self.classes or self.shares):
            raise ValueError("give limits or allowed classes for at least one target")
        if not all(self.classes.values()):
            raise ValueError("allow at least one class")
        ends = (end for each in self.shares.values() for end in (each.low, each.high))
        if not all(end is None or 0 <= end <= 1 for end in ends):
            raise ValueError("a share lies between 0 and 1, so 1% is 0.01")
        return self

    @property
    def targets(self) -> list[str]:
        return [*self.limits, *self.classes]

    def target_verdict(self, target: str, prediction: Prediction | None) -> Verdict:
        """`review` also where a version lacks the target, or has it as another kind."""
        match prediction:
            case None:
                return "review"
            case ValuePrediction():
                limits = self.limits.get(target)
                return limits.verdict(prediction.interval) if limits else "review"
            case ClassPrediction() | IdentityPrediction():
                allowed = self.classes.get(target)
                return prediction.verdict(allowed) if allowed else "review"
            case _:
                assert_never(prediction)


class StoredSpecification(Specification):
    """With its product as spelled, the units of its limits, and the model that its bias is for."""

    product: str | None = None
    units: Mapping[str, str] = {}
    bias_version: int | None = None
    bias_sha256: str | None = None
