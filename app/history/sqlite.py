"""History in one SQLite file.

Before 3.51.3, SQLite can lose a commit in WAL mode if one connection commits while another
checkpoints. So no connection checkpoints by itself: a checkpoint runs only while the write lock is
held on its behalf, which keeps every writer out, in this process or another.
"""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Table, create_engine, event, exc

from app.errors import InvalidInputError, UnavailableError
from app.history.database import WAIT_SECONDS, Database, Row, driver_of

OLDEST_SQLITE = (3, 32)  # Before it, a statement takes only 999 values.
# Writers wait for a checkpoint, so a larger one would save a little work but lengthen that pause.
CHECKPOINT_BYTES = 4 * 2**20
ROWS_A_STATEMENT = 64
STATEMENTS_KEPT = 128  # As many as the driver keeps prepared.


class Sqlite(Database):
    def __init__(self, url: URL) -> None:
        if url.database in (None, "", ":memory:"):
            raise InvalidInputError(
                "History in memory would be lost.",
                "Name a file, as in sqlite:///overtone.db.",
                code="database_in_memory",
            )
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise UnavailableError(
                "This Python has SQLite {found}, and Overtone needs {needed} or later.",
                "Use a newer Python, or keep the history in Postgres.",
                code="sqlite_too_old",
                found=sqlite3.sqlite_version,
                needed=".".join(map(str, OLDEST_SQLITE)),
            )
        self.path = Path(str(url.database)).resolve()
        self._log = self.path.with_name(f"{self.path.name}-wal")
        # SQLite's own lock is polled, so this process's writers take their turns here first.
        self._turn = threading.Lock()
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
        # Always the same connection, whose cache of pages another's writes would empty.
        self._writer: Connection | None = None
        self._checkpointing: threading.Thread | None = None

    def is_absent(self) -> bool:
        return not self.path.exists()

    def close(self) -> None:
        if self._checkpointing is not None:
            self._checkpointing.join()
        if self._writer is not None:
            self._writer.close()
        super().close()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN")
            connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()  # Starts it.
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        # Changing the journal mode fails, rather than waits, if another process is doing the same.
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            if not self.path.exists() or not self.path.stat().st_size:
                self.path.touch()
                self.path.chmod(0o600)
            with self.read() as connection:
                # Several spectra to a page: a third less work for a large batch.
                connection.exec_driver_sql("PRAGMA page_size = 16384")
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.write() as connection:
                yield connection

    def insert_rows(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        # Many rows a statement, since the driver gives up the GIL, and waits for it, at each one.
        driver = driver_of(connection)
        for start in range(0, len(rows), ROWS_A_STATEMENT):
            part = rows[start : start + ROWS_A_STATEMENT]
            # Binding is slow, so a column that holds only None is not bound, and in a full
            # statement, one that holds a single value is bound once.
            size, shape = len(part), []
            values: list[object] = []
            for column in zip(*part, strict=True):
                first = column[0]
                same = first is column[-1] and (first is None or size == ROWS_A_STATEMENT)
                bound = (
                    (0 if first is None else 1) if same and column.count(first) == size else size
                )
                shape.append(bound)
                values += column[:bound]
            driver.execute(_insertion(table.name, tuple(shape), size), values)

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        if not self._turn.acquire(timeout=WAIT_SECONDS):
            raise sqlite3.OperationalError("database is locked")
        is_due = False
        try:
            with self._holding_write_lock() as connection:
                yield connection
            with suppress(OSError):
                is_due = self._log.stat().st_size > CHECKPOINT_BYTES
        finally:
            if not (is_due and self._start_checkpoint()):
                self._turn.release()

    @contextmanager
    def _holding_write_lock(self) -> Iterator[Connection]:
        connection = self._writer = self._writer or self.engine.connect()
        with connection.begin():
            driver_of(connection).execute("BEGIN IMMEDIATE")
            yield connection

    def _start_checkpoint(self) -> bool:
        """Hand the turn to a checkpoint that the caller need not wait for, if a thread starts."""
        checkpointing = threading.Thread(target=self._checkpoint, name="checkpoint")
        try:
            checkpointing.start()
        except RuntimeError:
            return False
        self._checkpointing = checkpointing
        return True

    def _checkpoint(self) -> None:
        # The commits are already durable, so a failure here is only a reason to try again later.
        try:
            with (
                suppress(sqlite3.Error, exc.DBAPIError),
                self._holding_write_lock(),
                self.engine.connect() as other,
            ):
                other.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()
        finally:
            self._turn.release()


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


@lru_cache(maxsize=STATEMENTS_KEPT)
def _insertion(table: str, shape: tuple[int, ...], size: int) -> str:
    """An INSERT of `size` rows, whose columns have as many values each as `shape` says."""
    starts = list(accumulate(shape, initial=1))
    rows = (
        ",".join(
            f"?{start + row % n}" if n else "NULL" for start, n in zip(starts, shape, strict=False)
        )
        for row in range(size)
    )
    # A failure undoes the whole transaction, so the statement needs no journal of its own.
    return f"INSERT OR FAIL INTO {table} VALUES ({'),('.join(rows)})"


def _configure(connection: sqlite3.Connection, record: object) -> None:
    for pragma in (
        "synchronous = FULL",
        "fullfsync = ON",
        "foreign_keys = ON",
        "wal_autocheckpoint = 0",
        # The log is cut back to this after a checkpoint, so that a larger one is due for the next.
        f"journal_size_limit = {CHECKPOINT_BYTES}",
    ):
        connection.execute(f"PRAGMA {pragma}")
