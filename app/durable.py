"""Writing files so that a crash or power cut leaves the old content or the new, never a part."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its names anyway.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a file name to write to, which takes the place of `path` once the block succeeds."""
    staging = _staging(path)
    try:
        staging.touch(0o600 if private else 0o666)
        yield staging
        sync(staging)
        staging.replace(path)
        sync(path.parent)
    finally:
        staging.unlink(missing_ok=True)


@contextmanager
def building_folder(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a folder to fill, which appears as `path` once the block succeeds."""
    staging = _staging(path)
    try:
        staging.mkdir(0o700 if private else 0o777)
        yield staging
        for each in (*staging.rglob("*"), staging):
            sync(each)
        with suppress(FileNotFoundError):
            path.rmdir()  # On Windows, renaming does not replace an empty folder.
        staging.rename(path)
        sync(path.parent)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _staging(path: Path) -> Path:
    """A hidden neighbour of `path`: on the same file system, so that renaming it is atomic."""
    path.parent.stat()  # So that a missing folder is reported by its own name.
    return path.parent / f".{path.name}.{uuid.uuid4().hex}"
