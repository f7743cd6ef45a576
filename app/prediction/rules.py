"""A snapshot of the keys and settings that a request is answered under."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sqlalchemy import Connection

from app.history.audit import read_revision
from app.history.keys import list_keys
from app.history.settings import Setting, current_settings, setting_version
from app.models.result import Result
from app.prediction.correction import Correction
from app.prediction.specification import Specification
from app.roles import Caller

Rule = TypeVar("Rule")


@dataclass(frozen=True)
class Versioned(Generic[Rule]):
    version: int
    rule: Rule


@dataclass(frozen=True)
class TaskRules:
    """`corrections` are by the model's SHA-256 and the instrument's id."""

    specification: Versioned[Specification] | None = None
    corrections: Mapping[tuple[str, str], Versioned[Correction]] = field(default_factory=dict)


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


def named_settings(connection: Connection, task: str, result: Result) -> list[Setting]:
    """The versions of the settings that a stored result names."""
    named = {"specification": result.specification, "correction": result.correction}
    found = (setting_version(connection, kind, task, n) for kind, n in named.items() if n)
    return [setting for setting in found if setting]


def task_rules(settings: Sequence[Setting]) -> TaskRules:
    """Parse one task's settings into its rules."""
    specifications = [
        Versioned(each.version, Specification.model_validate(each.body))
        for each in settings
        if each.kind == "specification"
    ]
    corrections = {
        (each.model, each.name): Versioned(each.version, Correction.model_validate(each.body))
        for each in settings
        if each.kind == "correction"
    }
    return TaskRules(specifications[0] if specifications else None, corrections)
