"""Stores and fetches the maps of cubes."""

from sqlalchemy import Connection, insert, select

from app.errors import NotFoundError
from app.history.tables.records import cube_maps


def add_map(connection: Connection, *, record_id: str, png: bytes) -> None:
    connection.execute(insert(cube_maps).values(record_id=record_id, png=png))


def get_map(connection: Connection, record_id: str) -> bytes:
    png: bytes | None = connection.scalar(select(cube_maps.c.png).filter_by(record_id=record_id))
    if png is None:
        raise NotFoundError(
            "There is no cube's record {id!r}.", code="no_cube_record", field="id", id=record_id
        )
    return png
