"""How a task is monitored: its check samples, and the standard errors of its control charts."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from app.errors import InvalidInputError
from app.history.audit import Author
from app.history.settings import Slot, current_setting, save_setting
from app.models.model import Model
from app.models.targets import ValueTarget
from app.prediction.site import Site, find_target
from app.text.lab_values import LARGEST
from app.text.names import MAX_NAME_LENGTH, check_text, name_key

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST, strict=True)]


class CheckSample(BaseModel):
    """A stable sample that is scanned daily under this name.

    Without `values`, it is held to its first readings on each instrument from `since` on.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    sample_id: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    values: dict[str, Number] = Field(default={}, max_length=200)
    since: AwareDatetime | None = None


class Monitoring(BaseModel):
    """`standard_errors`, by target, replace the validated ones in the control charts' limits."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    check_samples: list[CheckSample] = Field(default=[], max_length=10)
    standard_errors: dict[str, Annotated[Number, Field(ge=1 / LARGEST)]] = Field(
        default={}, max_length=200
    )

    @property
    def check_names(self) -> set[str]:
        return {sample.sample_id for sample in self.check_samples}

    def is_check_sample(self, name: str | None) -> bool:
        return name_key(name or "") in map(name_key, self.check_names)

    def states(self, target: str) -> bool:
        """Whether any number here is in the target's unit."""
        certified = any(target in sample.values for sample in self.check_samples)
        return certified or target in self.standard_errors


def get_monitoring(connection: Connection, task: str) -> Monitoring:
    setting = current_setting(connection, Slot("monitoring", task))
    return Monitoring.model_validate(setting.body) if setting else Monitoring()


def set_monitoring(site: Site, author: Author, task: str, monitoring: Monitoring) -> Monitoring:
    model = site.model(task)

    def by_target(numbers: dict[str, float]) -> dict[str, float]:
        return {charted_target(model, name).name: number for name, number in numbers.items()}

    samples = {}
    for sample in monitoring.check_samples:
        check_text(sample.sample_id, "sample_id")
        samples[sample.sample_id] = sample.model_copy(update={"values": by_target(sample.values)})
    checked = Monitoring(
        check_samples=list(samples.values()), standard_errors=by_target(monitoring.standard_errors)
    )
    with site.database.write() as connection:
        save_setting(connection, author, Slot("monitoring", task), checked.model_dump(mode="json"))
    return checked


def restate_monitoring(
    connection: Connection, author: Author, task: str, target: str, factor: float
) -> None:
    """Multiply a target's certified values and standard error by `factor`, for a new unit."""
    monitoring = get_monitoring(connection, task)
    if monitoring.states(target):
        body = monitoring.model_dump(mode="json")
        for numbers in (body["standard_errors"], *(s["values"] for s in body["check_samples"])):
            if target in numbers:
                numbers[target] *= factor
        save_setting(connection, author, Slot("monitoring", task), body)


def charted_target(model: Model, name: str | None) -> ValueTarget:
    """The value target of that name. Without a name, the model's first."""
    values = model.manifest.value_targets
    target = values[0] if name is None and values else find_target(model, name)
    if not isinstance(target, ValueTarget):
        raise InvalidInputError(
            f"{target.name} is not a number, so it has no control chart.",
            "See its confusion matrix under performance.",
            field="target",
        )
    return target
