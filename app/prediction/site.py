"""What the operations work on: a running service, or a store and database opened by a command."""

from functools import cache
from typing import Protocol

from app.errors import InvalidInputError
from app.history.database import Database
from app.models.model import Model
from app.models.store import ModelStore
from app.models.targets import Target
from app.prediction.catalogue import RecordedStore
from app.text.names import find_name


class Site(Protocol):
    store: RecordedStore
    database: Database

    def model(self, task: str, version: int | None = None) -> Model: ...


class LocalSite:
    def __init__(self, store: ModelStore, database: Database) -> None:
        self.store = RecordedStore(store, database)
        self.database = database
        self._load = cache(Model)

    def model(self, task: str, version: int | None = None) -> Model:
        return self._load(self.store.folder(task, version))


def version_of(model: Model) -> int:
    return int(model.identity.version)


def find_target(model: Model, name: str | None) -> Target:
    """A model with one target needs no name for it."""
    targets = {target.name: target for target in model.manifest.targets}
    if name is None and len(targets) == 1:
        return model.manifest.targets[0]
    if found := find_name(name or "", targets):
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
