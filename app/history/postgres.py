"""History in Postgres, which any number of replicas can share."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Table, create_engine, event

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
            pool_size=4,
            max_overflow=12,
            pool_timeout=WAIT_SECONDS,
            pool_pre_ping=True,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)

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
        with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _transaction(self) -> AbstractContextManager[Connection]:
        return self.engine.begin()


def _configure(connection: psycopg.Connection[Any], record: object) -> None:
    connection.execute(f"SET TIME ZONE 'UTC'; SET jit = off; SET lock_timeout = '{WAIT_SECONDS}s'")
    # A server tuned for speed would confirm commits that are not yet on its disk.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'"
    )
    connection.commit()
