"""A trial write, for readiness. A full disk may still have room for a small one, so it is large."""

import secrets

from sqlalchemy import Connection

from app.history.database import insert_ignoring
from app.history.tables.records import idempotency_keys

BALLAST_BYTES = 1024 * 1024
NOBODY = {"caller": "", "key": ""}


def write_ballast(connection: Connection) -> None:
    remove_ballast(connection)
    ballast = secrets.token_bytes(BALLAST_BYTES)  # Random, so that no database compresses it.
    row = {**NOBODY, "digest": "", "record_id": "", "reply": ballast}
    connection.execute(insert_ignoring(connection, idempotency_keys), row)


def remove_ballast(connection: Connection) -> None:
    connection.execute(idempotency_keys.delete().filter_by(**NOBODY))
