"""Adds a version to a task, from a package or from a training's files."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from app.errors import BrokenModelError, InvalidInputError
from app.history.audit import Author, advance_revision, record_change
from app.history.model_versions import record_hashes
from app.models.manifest import MANIFEST_FILE, Manifest
from app.models.package import check_files, unpack
from app.models.store import check_task_name
from app.prediction.site import Site


@dataclass(frozen=True)
class AddedVersion:
    """`new` is false where the task had this very version already."""

    task: str
    version: str
    sha256: str
    new: bool
    serving: bool


def add_package(site: Site, author: Author, task: str, package: bytes) -> AddedVersion:
    """Check a package, and add it as the task's next version. A bad one changes nothing."""
    unpacked = unpack(package)
    packed_as = unpacked.label.task if unpacked.label else None
    return add_version(site, author, task, unpacked.files, packed_as=packed_as)


def add_version(
    site: Site,
    author: Author,
    task: str,
    files: Mapping[str, bytes],
    *,
    packed_as: str | None = None,
    numbered: Callable[[int], Mapping[str, bytes]] | None = None,
) -> AddedVersion:
    """Check a version's files, give them the task's next number, and audit that.

    The version waits for a promotion, unless it is the task's first. `numbered` gives the same
    files with reports that state the version's number.
    """
    store = site.store
    check_task_name(task)
    check_files(files)
    manifest = Manifest.model_validate_json(files[MANIFEST_FILE])
    with store.lock(task):
        store.reread()
        store.record_new()
        exists = task in store.tasks()
        if exists and packed_as not in (None, task):
            _check_same_job(site, task, str(packed_as), manifest)
        found = _same_version(site, task, files) if exists else None
        version = found or store.next_version(task)
        if not found:
            store.add(task, numbered(version) if numbered else files)
            try:
                _record(site, author, task, version, manifest)
            except BaseException:
                shutil.rmtree(store.root / task / str(version))
                raise
        store.record_new()
    serving = store.pointer(task).version == version
    return AddedVersion(task, str(version), manifest.sha256, not found, serving)


def _record(site: Site, author: Author, task: str, version: int, manifest: Manifest) -> None:
    with site.database.write() as connection:
        advance_revision(connection)
        record_hashes(connection, task, {version: manifest.sha256})
        record_change(
            connection,
            author,
            "model.add",
            task=task,
            subject=f"version {version}",
            after={
                "version": version,
                **manifest.model_dump(
                    mode="json", include={"sha256", "recipe", "trained_on", "fit_for_use"}
                ),
            },
        )


def _same_version(site: Site, task: str, files: Mapping[str, bytes]) -> int | None:
    """A version with this very manifest, which names the graphs' hashes, that can still serve."""
    for version in site.store.versions(task):
        with suppress(BrokenModelError, OSError):
            if (site.store.folder(task, version) / MANIFEST_FILE).read_bytes() == files[
                MANIFEST_FILE
            ]:
                site.store.load(task, version)
                return version
    return None


def _check_same_job(site: Site, task: str, packed_as: str, manifest: Manifest) -> None:
    """A task may go by another name where it was trained, but not also predict other things."""
    with suppress(BrokenModelError):
        predicted = {target.name for target in site.store.manifest(task).targets}
        if predicted.isdisjoint(target.name for target in manifest.targets):
            raise InvalidInputError(
                "The package is of the task {packed!r}, and predicts nothing that {task} does.",
                "Add it to its own task.",
                code="package_of_another_task",
                field="task",
                packed=packed_as,
                task=task,
            )
