"""Calibrations that are being worked on in the console, and their files."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from sqlalchemy import Connection, select

from app.errors import NotFoundError
from app.history.database import Database, in_parts, insert_ignoring
from app.history.ids import new_ids
from app.history.tables.calibrations import (
    calibration_contents,
    calibration_files,
    calibrations,
    training_jobs,
)

PART_BYTES = 128 * 1024
PARTS_A_TRANSACTION = 16


@dataclass(frozen=True)
class CalibrationRow:
    id: str
    task: str
    created_by: str
    changed_at: datetime
    version: int
    plan: dict[str, Any]
    preview: str | None
    spectra: str | None


@dataclass(frozen=True)
class FileRow:
    """`role` is None until a person or a trainer has said what the file holds."""

    id: str
    calibration: str
    name: str
    size: int
    role: str | None = None
    found: dict[str, Any] | None = None


def add_calibration(connection: Connection, task: str, actor: str, plan: dict[str, Any]) -> str:
    now, (id,) = new_ids(1)
    values = {"task": task, "created_by": actor, "changed_at": now, "version": 1, "plan": plan}
    connection.execute(calibrations.insert().values(id=id, **values))
    return id


def get_calibration(connection: Connection, id: str, *, locked: bool = False) -> CalibrationRow:
    """Whatever changes a calibration, its files or its contents first takes it `locked`."""
    query = select(calibrations).filter_by(id=id)
    row = connection.execute(query.with_for_update() if locked else query).mappings().first()
    if row is None:
        raise NotFoundError(
            "There is no such calibration.", "It may have been deleted.", code="no_calibration"
        )
    return CalibrationRow(**row)


def list_calibrations(connection: Connection) -> list[CalibrationRow]:
    query = select(calibrations).order_by(calibrations.c.changed_at.desc())
    return [CalibrationRow(**row) for row in connection.execute(query).mappings()]


def update_calibration(connection: Connection, id: str, **values: object) -> None:
    changed = calibrations.update().filter_by(id=id)
    connection.execute(changed.values(changed_at=datetime.now(UTC), **values))


def delete_calibration(connection: Connection, id: str) -> None:
    for table in (training_jobs, calibration_contents, calibration_files):
        connection.execute(table.delete().filter_by(calibration=id))
    connection.execute(calibrations.delete().filter_by(id=id))


def list_files(connection: Connection, calibration: str) -> list[FileRow]:
    query = select(calibration_files).filter_by(calibration=calibration).order_by("id")
    return [FileRow(**row) for row in connection.execute(query).mappings()]


def add_file_rows(connection: Connection, files: Collection[FileRow]) -> None:
    connection.execute(calibration_files.insert(), [vars(each) for each in files])


def update_file(connection: Connection, id: str, **values: object) -> None:
    connection.execute(calibration_files.update().filter_by(id=id).values(**values))


def delete_files(connection: Connection, calibration: str, ids: Collection[str]) -> None:
    for some in in_parts(ids):
        connection.execute(calibration_files.delete().where(calibration_files.c.id.in_(some)))
    delete_contents(connection, calibration, ids)


def store_contents(database: Database, calibration: str, contents: Mapping[str, bytes]) -> None:
    """Store bytes by key, in transactions so short that no prediction waits long for one.

    Nothing refers to the keys until the caller's own transaction does.
    """
    parts = (
        {"calibration": calibration, "key": key, "part": at, "content": whole[at : at + PART_BYTES]}
        for key, whole in contents.items()
        for at in range(0, len(whole), PART_BYTES)
    )
    while rows := list(islice(parts, PARTS_A_TRANSACTION)):
        with database.write() as connection:
            get_calibration(connection, calibration, locked=True)
            connection.execute(insert_ignoring(connection, calibration_contents), rows)


def read_content(connection: Connection, calibration: str, key: str) -> Iterator[bytes]:
    query = select(calibration_contents.c.content).filter_by(calibration=calibration, key=key)
    return iter(connection.scalars(query.order_by(calibration_contents.c.part)))


def delete_contents(connection: Connection, calibration: str, keys: Collection[str]) -> None:
    own = calibration_contents.delete().filter_by(calibration=calibration)
    for some in in_parts(keys):
        connection.execute(own.where(calibration_contents.c.key.in_(some)))
