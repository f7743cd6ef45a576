"""The only deletion of records, which `app.history.archiving` does once they are in a file."""

from collections.abc import Sequence

from sqlalchemy import Connection, exists, select, tuple_

from app.history.database import Database
from app.history.tables.cubes import cube_maps
from app.history.tables.records import idempotency_keys, predictions

KEYS_AT_A_TIME = 500


def remove_records(connection: Connection, ids: Sequence[str]) -> None:
    connection.execute(cube_maps.delete().where(cube_maps.c.record_id.in_(ids)))
    connection.execute(predictions.delete().where(predictions.c.id.in_(ids)))


def remove_spent_keys(database: Database) -> None:
    """Idempotency keys whose records are gone, a few at a time so that predictions go on."""
    columns = idempotency_keys.c
    name = tuple_(columns.caller, columns.key)
    spent = (
        select(columns.caller, columns.key)
        .where(~exists().where(predictions.c.id == columns.record_id))
        .order_by(columns.caller, columns.key)
        .limit(KEYS_AT_A_TIME)
    )
    last: tuple[str, ...] = ("", "")
    while True:
        with database.read() as connection:
            found = connection.execute(spent.where(name > last)).all()
        if not found:
            return
        with database.write() as connection:
            for caller, key in found:
                connection.execute(idempotency_keys.delete().filter_by(caller=caller, key=key))
        last = tuple(found[-1])
