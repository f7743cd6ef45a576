"""History in Postgres, which any number of replicas can share."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Dialect, Table, create_engine, event, exc
from sqlalchemy.pool import ConnectionPoolEntry

from app.history.database import WAIT_SECONDS, Database, Row, driver_of, lock

# A peer that vanished is noticed within seconds. The URL may override any of these.
CONNECTION_DEFAULTS = {
    "application_name": "overtone",
    "client_encoding": "utf8",
    "connect_timeout": str(WAIT_SECONDS),
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}


class Postgres(Database):
    def __init__(self, url: URL) -> None:
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**CONNECTION_DEFAULTS, **url.query}),
            # Transactions are begun by `_begin`. A pooler cannot carry prepared statements.
            connect_args={"autocommit": True, "prepare_threshold": None},
            pool_size=4,
            max_overflow=12,
            pool_timeout=WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "checkout", _begin)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.read() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            connection.exec_driver_sql("SELECT 1").all()  # Starts it.
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.write() as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            lock(connection, "overtone")
            yield connection

    def insert_rows(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        driver = driver_of(connection)
        copying = f"COPY {table.name} FROM STDIN (FORMAT BINARY)"
        with driver.cursor() as cursor, cursor.copy(copying) as copy:
            copy.set_types(_column_types(table, self.engine.dialect))
            for row in rows:
                copy.write_row(row)

    def _transaction(self) -> AbstractContextManager[Connection]:
        return self.engine.begin()


@cache
def _column_types(table: Table, dialect: Dialect) -> list[int]:
    names = (column.type.compile(dialect).split()[0].lower() for column in table.columns)
    return [psycopg.postgres.types[name].oid for name in names]


def _configure(connection: psycopg.Connection[Any], record: ConnectionPoolEntry) -> None:
    # PgBouncer keeps these two for each client. Any other setting must be made in the transaction.
    connection.execute("SET TIME ZONE 'UTC'; SET DateStyle = ISO")
    begin = f"BEGIN; SET LOCAL jit = off; SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
    # A server tuned for speed would confirm commits that are not yet on its disk.
    if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
        begin += "; SET LOCAL synchronous_commit = on"
    record.info["begin"] = begin


def _begin(connection: psycopg.Connection[Any], record: ConnectionPoolEntry, proxy: object) -> None:
    """Start the transaction, which also shows whether a pooled connection is still alive."""
    try:
        connection.execute(record.info["begin"])
    except psycopg.OperationalError as error:
        raise exc.InvalidatePoolError(str(error)) from error  # The pool connects again.
