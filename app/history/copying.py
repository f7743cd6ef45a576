"""Copies a whole database, from either kind to either kind."""

import pkgutil
from collections.abc import Callable
from importlib import import_module

from sqlalchemy import Connection, MetaData, Table, func, select

from app.errors import ConflictError
from app.history import tables
from app.history.tables.governance import revision

ROWS_AT_A_TIME = 500


def all_tables() -> MetaData:
    for module in pkgutil.iter_modules(tables.__path__):
        import_module(f"{tables.__name__}.{module.name}")
    return tables.metadata


def copy_tables(source: Connection, target: Connection, copied: Callable[[int], object]) -> None:
    """From a snapshot into the transaction of an empty database. `copied` hears of each step."""
    every = all_tables().sorted_tables
    for table in every:
        if table is not revision and target.execute(select(table).limit(1)).first():
            raise ConflictError("The database is not empty.", "Restore into a new one.")
    target.execute(revision.delete())
    for table in every:
        rows = source.execute(select(table).execution_options(yield_per=ROWS_AT_A_TIME))
        for part in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in part])
            copied(len(part))
        _continue_numbering(target, table)


def _continue_numbering(connection: Connection, table: Table) -> None:
    serial = table.autoincrement_column
    if serial is not None and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        connection.execute(select(func.setval(sequence, func.max(serial))))
