"""A snapshot of the keys and settings that a request is answered under."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from app.errors import excerpt
from app.history.audit import read_revision
from app.history.keys import list_keys
from app.history.settings import Setting, current_settings, setting_version
from app.models.model import Model
from app.models.result import ModelIdentity, Result
from app.models.sentences import sentence
from app.prediction.calculated import CALCULATED, NO_CALCULATIONS, Calculations
from app.prediction.correction import CORRECTION, Instruments, Versioned
from app.prediction.specification import SPECIFICATION, StoredSpecification
from app.prediction.verdicts import Criteria
from app.roles import Caller
from app.text.names import name_key

Body = TypeVar("Body", bound=BaseModel)

SPECTRAL_DRIFT = "spectral_drift"
ROUTING = "routing"


class OpenDrift(BaseModel, frozen=True):
    """An open `spectral_drift` alarm, and how far each value may be off meanwhile."""

    alarm: int
    offsets: dict[str, float]


class Routes(BaseModel, frozen=True):
    routes: dict[str, str]


@dataclass(frozen=True)
class TaskRules:
    """One task's settings, parsed.

    `specifications` are by the key of the product's name, which is empty for the task's own.
    `drifts` are by the model's SHA-256 and the key of the instrument's name. `routes` name the
    task that quantifies each material, by the key of its name. `has_products` stands in for the
    specifications when a record of an unknown product is replayed.
    """

    specifications: Mapping[str, Versioned[StoredSpecification]] = field(default_factory=dict)
    instruments: Instruments = field(default_factory=Instruments)
    calculated: Versioned[Calculations] | None = None
    drifts: Mapping[tuple[str, str], Versioned[OpenDrift]] = field(default_factory=dict)
    routes: Mapping[str, str] = field(default_factory=dict)
    has_products: bool = False
    _criteria: dict[tuple[ModelIdentity, str], Criteria] = field(default_factory=dict, init=False)

    @property
    def is_specified(self) -> bool:
        return bool(self.specifications) or self.has_products

    @property
    def calculations(self) -> Calculations:
        return self.calculated.rule if self.calculated else NO_CALCULATIONS

    def criteria(self, model: Model, product: str | None) -> Criteria:
        """What a product is judged by. One without a specification never gets another's."""
        key = name_key(product) if product and self.is_specified else ""
        if (known := self._criteria.get((model.identity, key))) is not None:
            return known
        found = self.specifications.get(key)
        if found is None and self.is_specified:
            why = sentence("unknown_product" if key else "no_product", product=excerpt(product))
            return Criteria(model.manifest, self.calculations, objection=why)
        criteria = Criteria(model.manifest, self.calculations, found)
        self._criteria[model.identity, key] = criteria
        return criteria

    def bias(self, product: str | None, model: Model) -> Mapping[str, float]:
        """What is added to a product's values, after the instrument's correction."""
        return self.criteria(model, product).bias

    def drift(self, model: Model, instrument_id: str | None) -> Versioned[OpenDrift] | None:
        return self.drifts.get((model.identity.sha256, name_key(instrument_id or "")))


NO_RULES = TaskRules()


@dataclass(frozen=True)
class Rules:
    """`callers` are by their key's digest. `settings` holds every kind in force, as stored."""

    revision: int
    keys_have_existed: bool
    callers: Mapping[str, Caller]
    tasks: Mapping[str, TaskRules]
    settings: Mapping[str, Sequence[Setting]]

    def for_task(self, task: str) -> TaskRules:
        return self.tasks.get(task, NO_RULES)


def load_rules(connection: Connection) -> Rules:
    # The revision is read first: a change that slips in after it only causes another load.
    revision = read_revision(connection)
    keys = list_keys(connection)
    by_kind: dict[str, list[Setting]] = defaultdict(list)
    by_task: dict[str, list[Setting]] = defaultdict(list)
    for setting in current_settings(connection):
        by_kind[setting.kind].append(setting)
        by_task[setting.task].append(setting)
    return Rules(
        revision,
        keys_have_existed=bool(keys),
        callers={
            key.digest: Caller(key.name, key.role, key.instrument_id)
            for key in keys
            if key.revoked_at is None
        },
        tasks={task: task_rules(settings) for task, settings in by_task.items()},
        settings=dict(by_kind),
    )


def load_task_rules(connection: Connection, task: str) -> TaskRules:
    return task_rules(current_settings(connection, task=task))


def named_settings(connection: Connection, task: str, result: Result) -> list[Setting]:
    """The versions of the settings that a stored result names."""
    named = {
        SPECIFICATION: result.specification,
        CORRECTION: result.correction,
        CALCULATED: result.calculated,
        SPECTRAL_DRIFT: result.drift,
    }
    found = (setting_version(connection, kind, task, n) for kind, n in named.items() if n)
    return [setting for setting in found if setting]


def task_rules(settings: Sequence[Setting]) -> TaskRules:
    """Parse one task's settings into its rules."""

    def parsed(kind: str, schema: type[Body]) -> dict[tuple[str, str], Versioned[Body]]:
        return {
            (each.model, each.name): Versioned(each.version, schema.model_validate(each.body))
            for each in settings
            if each.kind == kind
        }

    specifications = parsed(SPECIFICATION, StoredSpecification)
    return TaskRules(
        specifications={product: each for (_, product), each in specifications.items()},
        instruments=Instruments.of(settings),
        calculated=next(iter(parsed(CALCULATED, Calculations).values()), None),
        drifts=parsed(SPECTRAL_DRIFT, OpenDrift),
        routes={
            name_key(material): task
            for each in parsed(ROUTING, Routes).values()
            for material, task in each.rule.routes.items()
        },
    )
