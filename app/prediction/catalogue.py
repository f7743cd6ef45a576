"""The models that a worker has loaded, kept in step with the store."""

import logging
import threading
from functools import lru_cache
from pathlib import Path

from app.errors import BrokenModelError, OvertoneError
from app.models.model import Model
from app.models.store import ModelStore
from app.prediction.lane import Lane

log = logging.getLogger(__name__)

Signature = tuple[tuple[str, int, int], ...]


class Catalogue:
    """`serving` and `broken` are replaced whole, so the event loop reads them without a lock."""

    def __init__(self, store: ModelStore) -> None:
        self.store = store
        self.serving: dict[str, Lane] = {}
        self.broken: dict[str, str] = {}
        self._refreshing = threading.Lock()
        # Pinned versions, and failures, are remembered until the folder's files change.
        self._attempt = lru_cache(maxsize=16)(_load)

    def refresh(self) -> None:
        """Load whatever the store now points to. A model that fails leaves the others alone."""
        with self._refreshing:
            serving, broken = {}, {}
            for task in self.store.tasks():
                lane = self.serving.get(task)
                try:
                    lane = self.lane(task)
                except (OvertoneError, OSError) as error:
                    # The model that was serving, if any, goes on until the new one loads.
                    broken[task] = str(error)
                    if self.broken.get(task) != broken[task]:
                        log.error("model cannot serve", extra={"task": task, "cause": str(error)})
                if lane is not None:
                    serving[task] = lane
                    if lane is not self.serving.get(task):
                        log.info("model serving", extra={"model": lane.model.name})
            self.serving, self.broken = serving, broken

    def lane(self, task: str, version: int | None = None) -> Lane:
        """A version, or the one that the store points to, loaded if need be. This blocks."""
        folder = self.store.folder(task, version)
        current = self.serving.get(task)
        if current is not None and current.model.folder == folder:
            return current
        loaded = self._attempt(folder, _signature(folder))
        if isinstance(loaded, BrokenModelError):
            raise BrokenModelError(loaded.cause, loaded.fix)
        return loaded


def _load(folder: Path, signature: Signature) -> Lane | BrokenModelError:
    try:
        return Lane(Model(folder))
    except BrokenModelError as error:
        return BrokenModelError(error.cause, error.fix)


def _signature(folder: Path) -> Signature:
    files = ((path.name, path.stat()) for path in sorted(folder.iterdir()))
    return tuple((name, stat.st_size, stat.st_ctime_ns) for name, stat in files)
