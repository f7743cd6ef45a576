"""A task's specification, and how it is monitored."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from app.errors import InvalidInputError, NotFoundError, excerpt
from app.history.audit import Author
from app.history.settings import Setting, Slot, current_setting, save_setting, setting_version
from app.models.model import Model
from app.models.targets import ClassTarget
from app.prediction.site import Site, find_target
from app.prediction.specification import Specification
from app.text.names import MAX_NAME_LENGTH, check_text, find_name

LARGEST = 1e15
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST, strict=True)]


class SpecificationInForce(BaseModel):
    """`specification` is null where none is set."""

    task: str
    version: int | None = None
    created_at: datetime | None = None
    specification: Specification | None = None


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


def get_specification(
    connection: Connection, task: str, version: int | None = None
) -> SpecificationInForce:
    """The one in force, or an earlier version."""
    if version is None:
        return _in_force(task, current_setting(connection, Slot("specification", task)))
    if setting := setting_version(connection, "specification", task, version):
        return _in_force(task, setting)
    raise NotFoundError(f"{excerpt(task)} has no specification {version}.", field="version")


def set_specification(
    site: Site, author: Author, task: str, specification: Specification | None
) -> SpecificationInForce:
    """None withdraws it. Results already given keep their verdicts."""
    model = site.model(task)
    body = _for_model(specification, model).model_dump(mode="json") if specification else None
    with site.database.write() as connection:
        if body is None and get_specification(connection, task).specification is None:
            raise NotFoundError(f"{task} has no specification to withdraw.")
        version = save_setting(connection, author, Slot("specification", task), body)
        return get_specification(connection, task, version)


def get_monitoring(connection: Connection, task: str) -> Monitoring:
    setting = current_setting(connection, Slot("monitoring", task))
    return Monitoring.model_validate(setting.body) if setting else Monitoring()


def set_monitoring(site: Site, author: Author, task: str, monitoring: Monitoring) -> Monitoring:
    model = site.model(task)

    def by_target(numbers: dict[str, float]) -> dict[str, float]:
        return {_value_target(model, name): number for name, number in numbers.items()}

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


def _in_force(task: str, setting: Setting | None) -> SpecificationInForce:
    if setting is None:
        return SpecificationInForce(task=task)
    return SpecificationInForce(
        task=task,
        version=setting.version,
        created_at=setting.created_at,
        specification=Specification.model_validate(setting.body) if setting.body else None,
    )


def _for_model(specification: Specification, model: Model) -> Specification:
    """With targets and classes spelled as the model spells them."""
    limits = {_value_target(model, name): each for name, each in specification.limits.items()}
    classes = dict(_allowed(model, name, each) for name, each in specification.classes.items())
    if len(limits) + len(classes) < len(specification.targets):
        raise InvalidInputError("A target is specified twice.", "Name each once.", field="target")
    return Specification(limits=limits, classes=classes)


def _value_target(model: Model, name: str) -> str:
    target = find_target(model, name)
    if isinstance(target, ClassTarget):
        raise InvalidInputError(
            f"{target.name} is a class, so it takes no numbers.",
            f"Its classes are: {', '.join(target.classes)}.",
            field="target",
        )
    return target.name


def _allowed(model: Model, name: str, classes: list[str]) -> tuple[str, list[str]]:
    target = find_target(model, name)
    if not isinstance(target, ClassTarget):
        raise InvalidInputError(
            f"{target.name} is a value, so it has no classes.", "Give it limits.", field="classes"
        )
    allowed = []
    for each in classes:
        if (spelled := find_name(each, target.classes)) is None:
            raise InvalidInputError(
                f"{target.name} has no class {excerpt(each)}.",
                f"Its classes are: {', '.join(target.classes)}.",
                field="classes",
            )
        allowed.append(spelled)
    return target.name, list(dict.fromkeys(allowed))
