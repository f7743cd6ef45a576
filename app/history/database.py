"""Connections and transactions, the same on SQLite and Postgres."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    Insert,
    Table,
    exc,
    func,
    make_url,
)

from app.errors import InvalidInputError, UnavailableError

# How long a write waits for a lock, or anything for a connection.
WAIT_SECONDS = 4
VALUES_A_QUERY = 500

Value = TypeVar("Value")
Row = Sequence[str | int | bytes | bytearray | None]


class Database(ABC):
    """Safe to share between threads. Its calls block, so the server makes them off its loop."""

    engine: Engine

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._translated(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on the disk when the block ends, or undone if it raises."""
        with self._translated(), self._transaction() as connection:
            yield connection

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """A connection that reads the database as it is now, whatever is written meanwhile."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Connection]:
        """A transaction that no other process has at the same time, even on an empty database."""

    @abstractmethod
    def insert_rows(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        """Insert whole rows, already in the driver's types, the fastest way that there is."""

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[Connection]: ...

    def is_absent(self) -> bool:
        """Whether connecting would create it."""
        return False

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        driver = self.engine.dialect.loaded_dbapi
        try:
            yield
        except (exc.DBAPIError, driver.Error, exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, driver.DataError):
                raise InvalidInputError(
                    "A value is too large, or has a NUL character.", code="unstorable_value"
                ) from error
            if isinstance(cause, driver.IntegrityError):
                raise
            raise UnavailableError(
                "The history database is not available: {detail}.",
                "Try again shortly; if this lasts, check the database and its disk.",
                code="database_unavailable",
                detail=str(cause).partition("\n")[0],
            ) from error
        except (UnicodeEncodeError, OverflowError) as error:
            raise InvalidInputError(
                "A value is too large, or is not valid Unicode.", code="unencodable_value"
            ) from error


def driver_of(connection: Connection) -> Any:
    """The sqlite3 or psycopg connection, for the few statements that every commit runs."""
    return connection.connection.driver_connection


def run_directly(connection: Connection, statement: str, *values: object) -> list[Any]:
    """The rows of a statement with a `?` for each value, without SQLAlchemy's overhead."""
    if connection.dialect.name == "postgresql":
        statement = statement.replace("?", "%s")
    cursor = driver_of(connection).execute(statement, values)
    return cursor.fetchall() if cursor.description else []


def lock(connection: Connection, name: str) -> None:
    """Take the lock of this name until the transaction ends. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        key = int.from_bytes(name[:8].encode())
        driver_of(connection).execute(f"SELECT pg_advisory_xact_lock({key})")


def insert_ignoring(connection: Connection, table: Table) -> Insert:
    """An INSERT that skips the rows whose key is taken."""
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement: Insert = dialect.insert(table).on_conflict_do_nothing()
    return statement


def in_parts(values: Collection[Value]) -> Iterator[list[Value]]:
    """The values in lists that are short enough for one IN (...)."""
    listed = list(values)
    for start in range(0, len(listed), VALUES_A_QUERY):
        yield listed[start : start + VALUES_A_QUERY]


def unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """The column, as an expression that keeps the planner off its index."""
    return func.coalesce(column, None)


def connect(url: str) -> Database:
    """The database at `url`, as it is. `app.history.schema.open_database` also migrates it."""
    address = _parse(url)
    if address.get_backend_name() == "sqlite":
        from app.history.sqlite import Sqlite

        return Sqlite(address)
    from app.history.postgres import Postgres

    return Postgres(address)


def _parse(url: str) -> URL:
    try:
        address = make_url(url)
        if address.get_backend_name() in ("sqlite", "postgresql", "postgres"):
            return address
    except (exc.ArgumentError, ValueError):
        pass
    # The URL is not repeated, as it may hold a password.
    raise InvalidInputError(
        "The database URL is neither SQLite's nor Postgres's.",
        "Use sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.",
        code="database_url",
    )
