"""Stores and fetches the maps of cubes."""

from sqlalchemy import Connection, insert, select

from app.errors import NotFoundError, excerpt
from app.history.tables.records import cube_maps


def add_map(connection: Connection, *, record_id: str, png: bytes) -> None:
    connection.execute(insert(cube_maps).values(record_id=record_id, png=png))


def get_map(connection: Connection, record_id: str) -> bytes:
    png: bytes | None = connection.scalar(select(cube_maps.c.png).filter_by(record_id=record_id))
    if png is None:
        raise NotFoundError(f"There is no cube's record {excerpt(record_id)}.", field="id")
    return png
