"""The folders of model versions, and the pointer that says which version of a task serves."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from app.durable import building_folder, replacing
from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError
from app.models.manifest import Manifest
from app.models.model import Model, read_manifest
from app.text.names import find_name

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
            "{task!r} cannot name a task.",
            "Use up to 64 letters, digits, hyphens, dots and underscores.",
            code="bad_task_name",
            field="task",
            task=task,
        )


class ModelStore:
    """A user's folder of models, on top of the shipped ones. Only the user's is written to."""

    def __init__(self, root: Path, shipped: Path = SHIPPED_STORE) -> None:
        self.root = root
        self.shipped = shipped
        # In a checkout the default store is the shipped one, so not all that is there was shipped.
        listing = shipped / SHIPPED_FILE
        names = listing.read_text().split() if listing.is_file() else []
        self._shipped_folders = [shipped / name for name in names if (shipped / name).is_dir()]

    def tasks(self) -> list[str]:
        names = {folder.parent.name for folder in self._shipped_folders}
        names |= {path.name for path in _subfolders(self.root, TASK_NAME)}
        return sorted(filter(self._has_versions, names))

    def _has_versions(self, task: str) -> bool:
        try:
            return bool(self._folders(task))
        except BrokenModelError:
            return True  # So that it is reported, and holds up no other task.

    def versions(self, task: str) -> list[int]:
        versions = sorted(self._folders(task))
        if not versions:
            raise NotFoundError(
                "There is no task {task!r}.",
                "The tasks are: {tasks}.",
                code="no_such_task",
                field="task",
                task=task,
                tasks=", ".join(self.tasks()[:30]) or "-",
            )
        return versions

    def folder(self, task: str, version: int | None = None) -> Path:
        """The folder of a version, or of the serving one."""
        if version is None:
            version = self.pointer(task).version
        folder = self._folders(task).get(version)
        if folder is None:
            raise NotFoundError(
                "The task {task!r} has no version {version}.",
                "Its versions are: {versions}.",
                code="no_such_version",
                field="version",
                task=task,
                version=version,
                versions=", ".join(map(str, self.versions(task)[-30:])),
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
                "serving.json of {task} cannot be read: {detail}.",
                "Delete it, then promote the version that should serve.",
                code="pointer_unreadable",
                task=task,
                detail=str(error),
            ) from error

    @contextmanager
    def lock(self, task: str) -> Iterator[None]:
        """Held while a task's versions or pointer change. One thread may take it again."""
        check_task_name(task)
        known = find_name(task, self.tasks())
        if known not in (None, task):
            raise ConflictError(
                "The task {task!r} would differ from {known!r} only in how it is written.",
                "Write it the same way, or choose another name.",
                code="task_name_taken",
                field="task",
                task=task,
                known=known,
            )
        # Not in the task's own folder, which may have been copied in by another user.
        lock = FileLock(self.root / f".{task}.lock", is_singleton=True)
        with _writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def check_writable(self, task: str) -> None:
        """Raise now if a version of `task` could not be published later."""
        folder = self.root / task
        with self.lock(task), _writing(folder):
            tempfile.TemporaryFile(dir=folder if folder.is_dir() else self.root).close()

    def promoted(self, task: str, version: int) -> Pointer:
        """The pointer as it would be with `version` serving."""
        current = self.pointer(task)
        if current.version == version:
            raise ConflictError(
                "Version {version} of {task} is already serving.",
                code="already_serving",
                task=task,
                version=version,
            )
        return Pointer(version, (*current.previous, current.version))

    def rolled_back(self, task: str) -> Pointer:
        """The pointer as it was before the last promotion."""
        current = self.pointer(task)
        if not current.previous:
            raise ConflictError(
                "No other version of {task} has served before this one.",
                code="nothing_to_roll_back",
                task=task,
            )
        return Pointer(current.previous[-1], current.previous[:-1])

    def point(self, task: str, pointer: Pointer) -> None:
        with self.lock(task), _writing(self.root / task):
            (self.root / task).mkdir(exist_ok=True)
            with replacing(self.root / task / POINTER_FILE) as staging:
                staging.write_bytes(msgspec.json.encode(pointer))

    def next_version(self, task: str) -> int:
        return max(self._folders(task), default=0) + 1

    def add(self, task: str, files: Mapping[str, bytes]) -> int:
        """Add `files` as the task's next version, whole or not at all, and return its number."""
        with self.lock(task), _writing(self.root / task):
            version = self.next_version(task)
            (self.root / task).mkdir(exist_ok=True)
            with building_folder(self.root / task / str(version)) as staging:
                for name, content in files.items():
                    (staging / name).write_bytes(content)
        return version

    def publish(self, task: str, files: Mapping[str, bytes]) -> int:
        """As `add`, but the first fit model of measured spectra takes over from a simulated one."""
        with self.lock(task):
            version = self.add(task, files)
            with suppress(BrokenModelError):
                if self._takes_over(task, self.pointer(task).version, version):
                    self.point(task, self.promoted(task, version))
        return version

    def _takes_over(self, task: str, serving: int, version: int) -> bool:
        earlier = [folder for number, folder in self._folders(task).items() if number < version]
        try:
            return (
                self.manifest(task, serving).trained_on == "simulated"
                and self.manifest(task, version).decides
                and not any(read_manifest(folder).decides for folder in earlier)
            )
        except (BrokenModelError, NotFoundError):
            return False  # With a damaged version in the store, a person should choose.

    def _folders(self, task: str) -> dict[int, Path]:
        if not TASK_NAME.fullmatch(task):
            return {}
        shipped = [folder for folder in self._shipped_folders if folder.parent.name == task]
        own = _subfolders(self.root / task, VERSION_NAME)
        # A file system that ignores case opens the folder under spellings that are not its name.
        if own and task not in (path.name for path in self.root.iterdir()):
            own = []
        return {int(folder.name): folder for folder in (*shipped, *own)}


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConflictError(
            "The model store cannot be changed at {path}: {detail}.",
            "Make the user that runs Overtone its owner, and check that the disk has room.",
            code="store_not_writable",
            path=str(error.filename or folder),
            detail=error.strerror,
        ) from error


def _subfolders(parent: Path, name: re.Pattern[str]) -> list[Path]:
    try:
        paths = parent.iterdir() if parent.is_dir() else ()
        return [path for path in paths if name.fullmatch(path.name) and path.is_dir()]
    except PermissionError as error:
        raise BrokenModelError(
            "The model store cannot be read at {path}: {detail}.",
            "Make the user that runs Overtone its owner.",
            code="store_not_readable",
            path=str(parent),
            detail=error.strerror,
        ) from error
