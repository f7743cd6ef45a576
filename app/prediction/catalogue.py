"""Which models serve: the store as checked against the history, and those that a worker holds."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection

from app.errors import BrokenModelError, NotFoundError, OvertoneError, UnavailableError
from app.history.audit import Author, advance_revision, list_changes, record_change, write_nothing
from app.history.database import Database
from app.history.lab_values import list_lab_values
from app.history.model_versions import (
    RecordedVersions,
    record_hashes,
    record_serving,
    recorded_versions,
)
from app.history.scans import find_scans
from app.history.settings import current_settings
from app.models.manifest import MANIFEST_FILE, Manifest
from app.models.model import Model, read_manifest
from app.models.store import ModelStore, Pointer
from app.prediction.lane import Lane
from app.text.names import same_name

# A task that is being copied in may show its versions before its pointer.
COPYING_SECONDS = 10
TOOK_OVER = Author("overtone", "The first fit model of measured spectra replaces a simulated one.")
FOUND_SERVING = Author("overtone", "It was serving when the task was first seen in the store.")

log = logging.getLogger(__name__)

Stamp = tuple[str, int, int, int]


@dataclass(frozen=True)
class FolderContents:
    """The hashes of a task's unrecorded versions, and its pointer if that can be read."""

    hashes: Mapping[int, str]
    pointer: Pointer | None


class RecordedStore(ModelStore):
    """A store whose folder is trusted only for what the history has not seen yet.

    The version on record serves, whatever the pointer's file says, and a version whose hash is
    not the one on record cannot be opened. Only `reread` and `record_new` use the database.
    """

    def __init__(self, store: ModelStore, database: Database) -> None:
        super().__init__(store.root, store.shipped)
        self._database = database
        self._records: dict[str, RecordedVersions] = {}
        self._examined: dict[str, FolderContents] = {}
        self._copying_until: dict[str, float] = {}
        self._reading = threading.Lock()
        self.reread()
        with suppress(UnavailableError):  # A full disk must not keep the service from starting.
            self.record_new()
        self._copying_until.clear()

    def pointer(self, task: str) -> Pointer:
        record = self._record(task)
        if record.serving is None:
            return super().pointer(task)
        self.versions(task)
        return Pointer(record.serving, record.previous)

    def folder(self, task: str, version: int | None = None) -> Path:
        folder = super().folder(task, version)
        recorded = self._record(task).hashes.get(int(folder.name))
        if recorded and _hash_in(folder) not in (None, recorded):
            raise BrokenModelError(
                "The folder of {task} version {version} does not hold the model on record.",
                "Restore it from a backup. To use the model that is there now, first rename its "
                "folder to {next}, then promote that version.",
                code="version_replaced",
                task=task,
                version=folder.name,
                next=self.next_version(task),
            )
        return folder

    def next_version(self, task: str) -> int:
        """A number that records name is not given again, even if its folder is gone."""
        return max(super().next_version(task), max(self._record(task).hashes, default=0) + 1)

    def publish(self, task: str, files: Mapping[str, bytes]) -> int:
        version = super().publish(task, files)
        self.record_new()
        return version

    def pointer_problem(self, task: str) -> str | None:
        """What is wrong with the pointer's file, if anything."""
        serving = self.pointer(task).version
        try:
            named = super().pointer(task).version
        except BrokenModelError as error:
            return str(error)
        if named == serving:
            return None
        return (
            f"serving.json of {task} names version {named}, but no promotion is on record, so "
            f"version {serving} still serves. Promote the version that should serve."
        )

    def problems(self, task: str) -> list[str]:
        """Each way in which the task's folder disagrees with the history."""
        found, recorded = [self.pointer_problem(task)], self._record(task).hashes
        for version, folder in self._folders(task).items():
            try:
                if _hash_in(folder) != recorded.get(version):
                    self.folder(task, version)
            except BrokenModelError as error:
                found.append(str(error))
        return [each for each in found if each]

    def reread(self) -> None:
        """Take in what others have put on record."""
        with self._reading, self._database.read() as connection:
            self._records = recorded_versions(connection)

    def record_new(self) -> None:
        """Put new tasks and versions on record. This writes, so call it outside any transaction."""
        for task in self.tasks():
            try:
                contents = self._unrecorded(task)
            except BrokenModelError:
                continue  # Loading the task reports it.
            named = contents.pointer and contents.pointer.version
            moved = named != self._record(task).serving
            if (contents.hashes or moved) and contents != self._examined.get(task):
                with self._database.write() as connection:
                    write_nothing(connection)  # It waits for any promotion that is under way.
                    contents = self._unrecorded(task)
                    self._adopt(connection, task, contents)
                self.reread()
            self._examined[task] = contents

    def _record(self, task: str) -> RecordedVersions:
        return self._records.get(task) or RecordedVersions()

    def _unrecorded(self, task: str) -> FolderContents:
        folders, recorded = self._folders(task), self._record(task).hashes
        hashes = {version: _hash_in(folders[version]) for version in folders.keys() - recorded}
        pointer = None
        with suppress(BrokenModelError, NotFoundError):
            pointer = super().pointer(task)
        return FolderContents({version: each for version, each in hashes.items() if each}, pointer)

    def _adopt(self, connection: Connection, task: str, contents: FolderContents) -> None:
        """Record the folder's new versions, and its pointer if that needs no promotion."""
        record = recorded_versions(connection).get(task) or RecordedVersions()
        record_hashes(connection, task, contents.hashes)
        pointer = contents.pointer
        if pointer is None or pointer.version == record.serving:
            return
        if record.serving is None:
            if record.hashes and max(record.hashes) not in self._folders(task):
                return  # This is not the store that made the history's records.
            self._copying_until[task] = time.monotonic() + COPYING_SECONDS
        before = record.serving or _last_promoted(connection, task) or self.versions(task)[0]
        took_over = pointer.version not in record.have_served and self._may_take_over(
            connection, task, before, pointer.version
        )
        if record.serving is not None:
            copying = time.monotonic() < self._copying_until.get(task, 0) and not record.previous
            if not took_over and (not copying or find_scans(connection, task, limit=1)):
                return
            advance_revision(connection)
        record_serving(connection, task, pointer.version, pointer.previous)
        if pointer.version != before:
            hashes = {**contents.hashes, **record.hashes}
            record_change(
                connection,
                TOOK_OVER if took_over else FOUND_SERVING,
                "model.take_over" if took_over else "model.found",
                task=task,
                subject=f"version {before} to version {pointer.version}",
                before={"version": before},
                after={"version": pointer.version, "sha256": hashes.get(pointer.version)},
            )

    def _may_take_over(self, connection: Connection, task: str, old: int, new: int) -> bool:
        """Not if limits or lab values would have to be restated, which takes a promotion."""
        if not self._takes_over(task, old, new):
            return False
        return not changed_units(self.manifest(task, old), self.manifest(task, new)) or not (
            current_settings(connection, task=task)
            or list_lab_values(connection, task=task, limit=1).items
        )


def changed_units(old: Manifest, new: Manifest) -> dict[str, tuple[str | None, str | None]]:
    """The old and new unit of each target whose numbers have changed their meaning.

    Where only one of the two states a unit, that shows in calibrated ranges that do not overlap.
    """
    earlier = {target.name: target for target in old.value_targets}
    return {
        now.name: (was.unit, now.unit)
        for now in new.value_targets
        if (was := earlier.get(now.name)) and not same_name(was.unit or "", now.unit or "")
        if (was.unit and now.unit) or was.high < now.low or now.high < was.low
    }


def _last_promoted(connection: Connection, task: str) -> int | None:
    changes = [
        change
        for action in ("model.promote", "model.rollback")
        for change in list_changes(connection, task=task, action=action, limit=1).items
    ]
    after = max(changes, key=lambda change: change.id).after if changes else None
    return int(str(after["version"])) if isinstance(after, dict) else None


def _hash_in(folder: Path) -> str | None:
    """The SHA-256 that the folder's manifest states, if it can be read."""
    try:
        return _read_hash(folder, _stamp(folder / MANIFEST_FILE))
    except OSError:
        return None


@lru_cache(maxsize=4096)
def _read_hash(folder: Path, stamp: Stamp) -> str | None:
    try:
        return read_manifest(folder).sha256
    except BrokenModelError:
        return None


class Catalogue:
    """`serving` and `broken` are replaced whole, so the event loop reads them without a lock."""

    def __init__(self, store: RecordedStore) -> None:
        self.store = store
        self.serving: dict[str, Lane] = {}
        self.broken: dict[str, str] = {}
        self._refreshing = threading.Lock()
        # Pinned versions, and failures, are remembered until the folder's files change.
        self._attempt = lru_cache(maxsize=16)(_load)

    def refresh(self, *, changed: bool = False) -> None:
        """Load whatever should serve now. A model that fails leaves the others alone.

        `changed` says that the history's revision has moved on, as it does with a promotion.
        """
        if changed:
            self.store.reread()
        with suppress(UnavailableError):  # What is new serves meanwhile, and is recorded later.
            self.store.record_new()
        with self._refreshing:
            serving, broken = {}, {}
            for task in self.store.tasks():
                lane = self.serving.get(task)
                try:
                    lane = self.lane(task)
                    problems = self.store.problems(task)
                except (OvertoneError, OSError) as error:
                    # The model that was serving, if any, goes on until the new one loads.
                    problems = [str(error)]
                if problems:
                    broken[task] = cause = " ".join(problems)
                    if self.broken.get(task) != cause:
                        log.error("model cannot serve", extra={"task": task, "cause": cause})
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
        loaded = self._attempt(folder, tuple(map(_stamp, sorted(folder.iterdir()))))
        if isinstance(loaded, BrokenModelError):
            raise loaded.with_traceback(None)
        return loaded


def _load(folder: Path, stamps: tuple[Stamp, ...]) -> Lane | BrokenModelError:
    try:
        return Lane(Model(folder))
    except BrokenModelError as error:
        error.__cause__ = error.__context__ = None  # They would keep the graph in memory.
        return error.with_traceback(None)


def _stamp(file: Path) -> Stamp:
    """Changes when the file does. A copy may keep its mtime, and on Windows ctime never moves."""
    stat = file.stat()
    return file.name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
