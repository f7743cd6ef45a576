"""How a task is monitored: its check samples, and the standard errors of its control charts."""

from functools import cached_property
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from app.errors import InvalidInputError
from app.history.alarms import lock_alarms
from app.history.audit import Author
from app.history.due_charts import DueChart, Series, mark_charts_due
from app.history.lab_checks import check_year
from app.history.lots import reconsider_lots_since
from app.history.settings import Slot, current_setting, save_setting
from app.history.units import scaled, unit_conversions
from app.models.model import Model
from app.models.targets import Target, ValueTarget
from app.prediction.site import Site, find_target
from app.quality.specifications import calculated_targets
from app.text.lab_values import LARGEST
from app.text.names import MAX_NAME_LENGTH, check_text, find_name, name_key

KIND = "monitoring"
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST, strict=True)]


class CheckSample(BaseModel):
    """A stable sample that is scanned daily under this name.

    It is held to its certified `values` or else to its baseline on each instrument. `since` is when
    its present material came into use: earlier scans are left out, and the baseline starts again.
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

    @cached_property
    def check_keys(self) -> frozenset[str]:
        return frozenset(name_key(sample.sample_id) for sample in self.check_samples)

    def is_check_sample(self, name: str | None) -> bool:
        return bool(name and self.check_samples) and name_key(name or "") in self.check_keys

    def states(self, target: str) -> bool:
        """Whether any number here is in the target's unit."""
        certified = any(target in sample.values for sample in self.check_samples)
        return certified or target in self.standard_errors


class MonitoringInForce(Monitoring):
    version: int = Field(default=0, description="0 if none is set. Send it back as `based_on`.")


def get_monitoring(connection: Connection, task: str) -> MonitoringInForce:
    setting = current_setting(connection, Slot(KIND, task))
    body = {**setting.body, "version": setting.version} if setting and setting.body else {}
    return MonitoringInForce.model_validate(body)


def set_monitoring(
    site: Site, author: Author, task: str, monitoring: Monitoring, based_on: int | None = None
) -> MonitoringInForce:
    """Replace it. A check sample keeps its `values` and `since` unless they are given."""
    model = site.model(task)
    with site.database.write() as connection:
        lock_alarms(connection)

        def by_target(numbers: dict[str, float]) -> dict[str, float]:
            return {charted_target(connection, model, name).name: x for name, x in numbers.items()}

        known = {name_key(s.sample_id): s for s in get_monitoring(connection, task).check_samples}
        samples = {}
        for sample in monitoring.check_samples:
            check_text(sample.sample_id, "sample_id")
            check_year(sample.since, "since")
            key = name_key(sample.sample_id)
            if sample.values:
                sample = sample.model_copy(update={"values": by_target(sample.values)})
            samples[key] = _continued(sample, known.get(key))
        errors = by_target(monitoring.standard_errors)
        checked = Monitoring(check_samples=list(samples.values()), standard_errors=errors)
        body = checked.model_dump(mode="json")
        save_setting(connection, author, Slot(KIND, task), body, based_on=based_on)
        mark_charts_due(connection, [DueChart(Series(task, None))])
        reconsider_lots_since(connection, task, None)
        return get_monitoring(connection, task)


def _continued(sample: CheckSample, before: CheckSample | None) -> CheckSample:
    if before is None:
        return sample
    kept = {name: getattr(before, name) for name in {"values", "since"} - sample.model_fields_set}
    continued = sample.model_copy(update=kept)
    if kept.get("values") and continued.since != before.since:
        raise InvalidInputError(
            "The check sample {name!r} has certified values, which new material cannot keep.",
            "Give the new material's values, or say that it has none.",
            code="new_material_without_values",
            field="values",
            name=sample.sample_id,
        )
    return continued


def restate_monitoring(
    connection: Connection, author: Author, task: str, target: str, factor: float
) -> None:
    """Multiply a target's certified values and standard error by `factor`, for a new unit."""
    monitoring = get_monitoring(connection, task)
    if monitoring.states(target):
        body = monitoring.model_dump(mode="json", exclude={"version"})
        for numbers in (body["standard_errors"], *(s["values"] for s in body["check_samples"])):
            if target in numbers:
                numbers[target] = scaled(numbers[target], factor)
        save_setting(connection, author, Slot(KIND, task), body)


def chosen_error(
    connection: Connection, task: str, monitoring: Monitoring, target: Target
) -> float | None:
    """The standard error that was set for the target's charts, in this version's unit."""
    if (error := monitoring.standard_errors.get(target.name)) is None:
        return None
    return unit_conversions(connection, task).lab_value(target.name, error, target.unit)


def all_targets(connection: Connection, model: Model) -> list[Target]:
    """The model's targets, then the task's calculated values."""
    return [*model.manifest.targets, *calculated_targets(connection, model)]


def find_any_target(connection: Connection, model: Model, name: str | None) -> Target:
    """A target of the model's, or a calculated value."""
    calculated = {target.name: target for target in calculated_targets(connection, model)}
    found = find_name(name or "", calculated)
    return calculated[found] if found else find_target(model, name)


def charted_target(connection: Connection, model: Model, name: str | None) -> ValueTarget:
    """The value target or calculated value of that name. Without a name, the model's first."""
    values = model.manifest.value_targets
    target = values[0] if name is None and values else find_any_target(connection, model, name)
    if not isinstance(target, ValueTarget):
        raise InvalidInputError(
            "{name} is not a number, so it has no control chart.",
            "See its confusion matrix under performance.",
            code="target_without_chart",
            field="target",
            name=target.name,
        )
    return target
