"""Measurements that were refused, with the cause. Only the newest are kept."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, JsonValue
from sqlalchemy import Connection, select

from app.history.paging import Page, read_page
from app.history.tables.records import refusals

MAX_REFUSALS = 10_000


class Refusal(BaseModel):
    """The instrument, sample and lot are given as far as the request could be read."""

    id: str
    received_at: datetime
    task: str
    caller: str
    path: str
    http_status: int
    field: str | None
    cause: str
    fix: str | None = None
    code: str | None = None
    parameters: dict[str, JsonValue] | None = None
    instrument_id: str | None = None
    sample_id: str | None = None
    lot: str | None = None


def add_refusals(connection: Connection, new: Sequence[Refusal], keep: int = MAX_REFUSALS) -> None:
    connection.execute(refusals.insert(), [refusal.model_dump() for refusal in new])
    oldest_kept = select(refusals.c.id).order_by(refusals.c.id.desc()).offset(keep - 1).limit(1)
    connection.execute(refusals.delete().where(refusals.c.id < oldest_kept.scalar_subquery()))


def list_refusals(
    connection: Connection, *, task: str | None = None, cursor: str | None = None, limit: int
) -> Page[Refusal]:
    query = select(refusals) if task is None else select(refusals).filter_by(task=task)
    return read_page(
        connection, query, refusals.c.id, cursor=cursor, limit=limit, item=Refusal.model_validate
    )
