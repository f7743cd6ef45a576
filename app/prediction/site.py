"""What the operations work on: a running service, or a store and database opened by a command."""

from collections.abc import Iterable
from functools import cache
from typing import Protocol

from app.errors import InvalidInputError
from app.history.database import Database
from app.models.manifest import ClassTarget, Manifest, ValueTarget
from app.models.model import Model
from app.models.store import ModelStore


class Site(Protocol):
    store: ModelStore
    database: Database

    def model(self, task: str, version: int | None = None) -> Model: ...


class LocalSite:
    def __init__(self, store: ModelStore, database: Database) -> None:
        self.store = store
        self.database = database
        self._load = cache(Model)

    def model(self, task: str, version: int | None = None) -> Model:
        return self._load(self.store.folder(task, version))


def version_of(model: Model) -> int:
    return int(model.identity.version)


def as_spelled(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is, but for letter case and padding."""
    alike = [each for each in known if each.strip().casefold() == name.strip().casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def find_target(model: Model, name: str | None) -> ValueTarget | ClassTarget:
    """A model with one target needs no name for it."""
    targets = {target.name: target for target in model.manifest.targets}
    if name is None and len(targets) == 1:
        return model.manifest.targets[0]
    if found := as_spelled(name or "", targets):
        return targets[found]
    raise InvalidInputError(
        "No target is named." if name is None else "{model} has no target {name!r}.",
        "Its targets are: {targets}.",
        code="unknown_target",
        field="target",
        model=model.name,
        name=name or "",
        targets=", ".join(targets),
    )


def value_targets(manifest: Manifest) -> list[ValueTarget]:
    return [target for target in manifest.targets if isinstance(target, ValueTarget)]


def validated_error(target: ValueTarget | ClassTarget) -> float | None:
    """The standard error from the model's own cross-validation, which no later drift can move."""
    return target.metrics.get("rmse") or None
