"""A backup is a folder with the history as one SQLite file, and the user's models."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, select

from app.durable import building_folder, replacing
from app.errors import ConflictError, InvalidInputError
from app.history.contexts import recorded_tasks
from app.history.database import Database
from app.history.schema import all_tables, open_database
from app.history.sqlite import sqlite_url
from app.models.store import ModelStore

HISTORY_FILE = "overtone.db"
MODELS_FOLDER = "models_store"
ROWS_AT_A_TIME = 500
# Starting a service on a database puts rows in these, and leaves it as good as empty.
FILLED_AT_START = {"revision", "model_versions", "serving_versions", "trainers"}
UNFINISHED = shutil.ignore_patterns(".*")


def back_up(
    store: ModelStore, database: Database, folder: Path, copied: Callable[[int], object]
) -> list[str]:
    """Copy the history and the models as they are at one moment, while the service runs.

    Returns the tasks that have records but no model, as they would if the store is the wrong one.
    """
    if folder.exists() and any(folder.iterdir()):
        raise ConflictError(
            "{folder} is not empty.",
            "Name a new folder for each backup.",
            code="backup_exists",
            folder=folder,
        )
    with building_folder(folder, private=True) as staging, ExitStack() as reading:
        tasks = [task for task in store.tasks() if (store.root / task).is_dir()]
        with ExitStack() as no_promotions:
            for task in tasks:
                no_promotions.enter_context(store.lock(task))
            snapshot = reading.enter_context(database.snapshot())
            for task in tasks:
                shutil.copytree(
                    store.root / task, staging / MODELS_FOLDER / task, ignore=UNFINISHED
                )
        with open_database(sqlite_url(staging / HISTORY_FILE)) as copy, copy.write() as target:
            copy_tables(snapshot, target, copied)
        return sorted(set(recorded_tasks(snapshot)) - set(store.tasks()))


def restore(
    folder: Path, store: ModelStore, database: Database, copied: Callable[[int], object]
) -> None:
    """Copy a backup into an empty database of either kind, and its models into a store."""
    if not (folder / HISTORY_FILE).is_file():
        raise InvalidInputError(
            "{folder} is not a backup: it has no {file}.",
            code="not_a_backup",
            folder=folder,
            file=HISTORY_FILE,
        )
    models = folder / MODELS_FOLDER
    files = {path: store.root / path.relative_to(models) for path in models.rglob("*.*")}
    files = {source: target for source, target in files.items() if source.is_file()}
    for source, target in files.items():
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise ConflictError(
                "{file} differs from the backup's.",
                "Restore into a new store.",
                code="store_differs",
                file=target,
            )
    with (
        _working_copy(folder, store.root) as saved,
        saved.snapshot() as snapshot,
        database.write() as connection,
    ):
        copy_tables(snapshot, connection, copied)
        # Before the commit, so that a restore that fails here can be run again.
        for source, target in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as staging:
                shutil.copyfile(source, staging)


@contextmanager
def _working_copy(folder: Path, room: Path) -> Iterator[Database]:
    """A backup's history, opened as a copy: it may be read-only, and must not be migrated."""
    room.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".restoring-", dir=room) as staging:
        for name in (HISTORY_FILE, f"{HISTORY_FILE}-wal"):
            if (folder / name).exists():
                shutil.copyfile(folder / name, Path(staging, name))
        with open_database(sqlite_url(Path(staging, HISTORY_FILE)), create=False) as database:
            yield database


def copy_tables(source: Connection, target: Connection, copied: Callable[[int], object]) -> None:
    """Copy every row into an empty database, calling `copied` with each chunk's size."""
    every = all_tables().sorted_tables
    for table in every:
        if table.name not in FILLED_AT_START and target.execute(select(table).limit(1)).first():
            raise ConflictError(
                "The database is not empty.", "Restore into a new one.", code="database_not_empty"
            )
    for table in every:
        if table.name in FILLED_AT_START:
            target.execute(table.delete())
        rows = source.execute(select(table).execution_options(yield_per=ROWS_AT_A_TIME))
        for part in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in part])
            copied(len(part))
        serial = table.autoincrement_column
        if serial is not None and target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))
