"""Keyset paging, newest first."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, RowMapping, Select

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the following page; null on the last.")


def read_page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    key: ColumnElement[Any],
    *,
    cursor: str | int | None,
    limit: int,
    item: Callable[[RowMapping], Item],
) -> Page[Item]:
    """Up to `limit` of the query's rows whose `key` lies below `cursor`."""
    if cursor is not None:
        query = query.where(key < cursor)
    rows = connection.execute(query.order_by(key.desc()).limit(limit + 1)).mappings().all()
    following = str(rows[limit - 1][key]) if len(rows) > limit else None
    return Page(items=[item(row) for row in rows[:limit]], next=following)
