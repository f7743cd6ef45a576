"""The record of each task's versions, and of which one serves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from app.history.database import insert_ignoring
from app.history.tables.versions import model_versions, serving_versions


@dataclass
class RecordedVersions:
    """One task's. `hashes` are the graphs' SHA-256, by version."""

    hashes: dict[int, str] = field(default_factory=dict)
    have_served: set[int] = field(default_factory=set)
    serving: int | None = None
    previous: tuple[int, ...] = ()


def recorded_versions(connection: Connection) -> dict[str, RecordedVersions]:
    """By task."""
    found: dict[str, RecordedVersions] = defaultdict(RecordedVersions)
    for task, version, previous in connection.execute(select(serving_versions)):
        found[task].serving, found[task].previous = version, tuple(previous)
    for task, version, sha256, has_served in connection.execute(select(model_versions)):
        found[task].hashes[version] = sha256
        if has_served:
            found[task].have_served.add(version)
    return dict(found)


def record_hashes(connection: Connection, task: str, hashes: Mapping[int, str]) -> None:
    """A version that is on record already keeps its hash."""
    rows = [
        {"task": task, "version": version, "sha256": sha256, "has_served": False}
        for version, sha256 in hashes.items()
    ]
    if rows:
        connection.execute(insert_ignoring(connection, model_versions), rows)


def record_serving(
    connection: Connection, task: str, version: int, previous: Sequence[int]
) -> None:
    """Call this under the lock on settings."""
    connection.execute(serving_versions.delete().filter_by(task=task))
    connection.execute(
        serving_versions.insert().values(task=task, version=version, previous=list(previous))
    )
    served = model_versions.c.version.in_([version, *previous])
    connection.execute(
        model_versions.update().filter_by(task=task).where(served).values(has_served=True)
    )
