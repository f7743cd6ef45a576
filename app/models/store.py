"""The folders of model versions, and the pointer that says which version of a task serves."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
from filelock import FileLock

from app.durable import building_folder, replacing
from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError, excerpt
from app.models.manifest import Manifest
from app.models.model import Model, read_manifest

SHIPPED_STORE = Path(__file__).resolve().parents[2] / "models_store"
SHIPPED_FILE = "shipped.txt"
POINTER_FILE = "serving.json"
TASK_NAME = re.compile(r"\w[\w.-]{0,63}")
VERSION_NAME = re.compile(r"[1-9][0-9]{0,8}")


class Pointer(msgspec.Struct, frozen=True):
    """The serving version, and those that served before it, oldest first."""

    version: int
    previous: tuple[int, ...] = ()


def check_task_name(task: str) -> None:
    if not TASK_NAME.fullmatch(task):
        raise InvalidInputError(
            f"{excerpt(task)} cannot name a task.",
            "Use up to 64 letters, digits, hyphens, dots and underscores.",
            field="task",
        )


class ModelStore:
    """A user's folder of models, on top of the shipped ones. Only the user's is written to."""

    def __init__(self, root: Path, shipped: Path = SHIPPED_STORE) -> None:
        self.root = root
        # In a checkout the default store is the shipped one, so not all that is there was shipped.
        listing = shipped / SHIPPED_FILE
        names = listing.read_text().split() if listing.is_file() else []
        self._shipped = [shipped / name for name in names if (shipped / name).is_dir()]

    def tasks(self) -> list[str]:
        names = {folder.parent.name for folder in self._shipped}
        names |= {path.name for path in _subfolders(self.root, TASK_NAME)}
        return sorted(name for name in names if self._folders(name))

    def versions(self, task: str) -> list[int]:
        versions = sorted(self._folders(task))
        if not versions:
            raise NotFoundError(
                f"There is no task {excerpt(task)}.",
                f"The tasks are: {', '.join(self.tasks()[:30]) or 'none yet'}.",
                field="task",
            )
        return versions

    def folder(self, task: str, version: int | None = None) -> Path:
        """The folder of a version, or of the serving one."""
        if version is None:
            version = self.pointer(task).version
        folder = self._folders(task).get(version)
        if folder is None:
            raise NotFoundError(
                f"The task {excerpt(task)} has no version {version}.",
                f"Its versions are: {', '.join(map(str, self.versions(task)[-30:]))}.",
                field="version",
            )
        return folder

    def manifest(self, task: str, version: int | None = None) -> Manifest:
        return read_manifest(self.folder(task, version))

    def load(self, task: str, version: int | None = None) -> Model:
        return Model(self.folder(task, version))

    def pointer(self, task: str) -> Pointer:
        """Until something else is promoted, a task's first version serves."""
        first = self.versions(task)[0]
        try:
            return msgspec.json.decode((self.root / task / POINTER_FILE).read_bytes(), type=Pointer)
        except FileNotFoundError:
            return Pointer(first)
        except (OSError, msgspec.DecodeError) as error:
            raise BrokenModelError(
                f"{POINTER_FILE} of {task} cannot be read: {error}.",
                "Delete it, then promote the version that should serve.",
            ) from error

    def lock(self, task: str) -> FileLock:
        """Held while a task's versions or pointer change. One thread may take it again."""
        check_task_name(task)
        (self.root / task).mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / task / ".lock", is_singleton=True)

    def promoted(self, task: str, version: int) -> Pointer:
        """The pointer as it would be with `version` serving."""
        current = self.pointer(task)
        if current.version == version:
            raise ConflictError(f"Version {version} of {task} is already serving.")
        return Pointer(version, (*current.previous, current.version))

    def rolled_back(self, task: str) -> Pointer:
        """The pointer as it was before the last promotion."""
        current = self.pointer(task)
        if not current.previous:
            raise ConflictError(f"No other version of {task} has served before this one.")
        return Pointer(current.previous[-1], current.previous[:-1])

    def point(self, task: str, pointer: Pointer) -> None:
        with self.lock(task), replacing(self.root / task / POINTER_FILE) as staging:
            staging.write_bytes(msgspec.json.encode(pointer))

    def publish(self, task: str, files: Mapping[str, bytes]) -> int:
        """Add `files` as the task's next version, whole or not at all, and return its number."""
        with self.lock(task):
            earlier = self._folders(task)
            version = max(earlier, default=0) + 1
            folder = self.root / task / str(version)
            with building_folder(folder) as staging:
                for name, content in files.items():
                    (staging / name).write_bytes(content)
            if earlier and self._replaces_simulated(task, read_manifest(folder), earlier):
                self.point(task, self.promoted(task, version))
        return version

    def _replaces_simulated(self, task: str, new: Manifest, earlier: Mapping[int, Path]) -> bool:
        try:
            return (
                new.decides
                and self.manifest(task).trained_on == "simulated"
                and not any(read_manifest(folder).decides for folder in earlier.values())
            )
        except BrokenModelError:
            return False  # With a damaged version in the store, a person should choose.

    def _folders(self, task: str) -> dict[int, Path]:
        if not TASK_NAME.fullmatch(task):
            return {}
        shipped = [folder for folder in self._shipped if folder.parent.name == task]
        own = _subfolders(self.root / task, VERSION_NAME)
        return {int(folder.name): folder for folder in (*shipped, *own)}


def _subfolders(parent: Path, name: re.Pattern[str]) -> list[Path]:
    if not parent.is_dir():
        return []
    return [path for path in parent.iterdir() if name.fullmatch(path.name) and path.is_dir()]
