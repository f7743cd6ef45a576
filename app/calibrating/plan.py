"""What a chemist has chosen for a calibration: the options of `overtone train`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from app.models.manifest import Manifest
from app.spectra.spectrum import AxisUnit, Quantity
from app.text.names import MAX_NAME_LENGTH, UNSTORABLE

MOST_TARGETS = 100
MOST_EXCLUSIONS = 5000
LONGEST_REASON = 1000


def _storable(text: str) -> str:
    if UNSTORABLE.search(text):
        raise ValueError("It has a NUL or a character that is not valid Unicode")
    return text


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_storable)
]
Name = Annotated[Text, Field(max_length=MAX_NAME_LENGTH)]
# A scan without a name goes by its file's, and its number there.
SampleName = Annotated[Text, Field(max_length=3 * MAX_NAME_LENGTH)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class TargetChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name
    kind: Literal["number", "class"] | None = None
    unit: Name | None = None
    accept: Positive | None = Field(default=None, description="The RMSEP that is good enough.")
    lab_error: Positive | None = Field(default=None, description="The reference method's SEL.")


class Plan(BaseModel):
    """Whatever is left out is read from the files, or is as the serving model has it."""

    model_config = ConfigDict(extra="forbid")

    targets: list[TargetChoice] = Field(default=[], max_length=MOST_TARGETS)
    covariates: list[Name] = Field(default=[], max_length=MOST_TARGETS)
    group: Name | None = None
    quantity: Quantity | None = None
    axis_unit: AxisUnit | None = None
    join_in_order: bool = False
    extend: bool = Field(default=False, description="Add these samples to the serving model's.")
    recipe: Name | None = Field(default=None, description="`identity` makes a library.")
    time_budget: Positive | None = Field(default=None, description="Seconds.")
    exclude: dict[SampleName, Annotated[Text, Field(max_length=LONGEST_REASON)]] = Field(
        default={}, max_length=MOST_EXCLUSIONS, description="The reason, by the sample's name."
    )

    def reads_like(self, other: "Plan") -> bool:
        """Whether both have the same preview."""
        later = {"time_budget": True, "targets": {"__all__": {"accept", "lab_error"}}}
        return self.model_dump(exclude=later) == other.model_dump(exclude=later)  # type: ignore[arg-type]


def plan_like(model: Manifest) -> Plan:
    """The plan that a task's next calibration starts from. What was excluded stays so."""
    return Plan(
        targets=[TargetChoice(name=target.name) for target in model.targets],
        covariates=[covariate.name for covariate in model.covariates],
        exclude=model.data.excluded,
    )
