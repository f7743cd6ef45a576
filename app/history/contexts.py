"""The combinations of task, version, instrument, product, status and so on that records have.

Each record names its context. There are few contexts, so a query first finds those that match its
filters and then reads only their records: one index serves any mix of filters.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from app.history.database import insert_ignoring
from app.history.tables.records import contexts
from app.text.names import name_key


class Context(NamedTuple):
    """Names are held as their keys, with "" for none. `timed`: a time of measurement was sent."""

    task: str
    version: int
    instrument_id: str
    product: str
    claimed: str
    stream: str
    status: str
    verdict: str
    timed: bool
    voided: bool = False
    archived: bool = False

    @property
    def id(self) -> int:
        """A hash of the fields, so that no writer has to look it up."""
        digest = hashlib.blake2b(msgspec.json.encode(self), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)


@lru_cache(maxsize=4096)
def context_of(task: str, version: int, timed: bool, *named: str | None) -> tuple[int, Context]:
    """The id and context of a new record. `named` are the context's six texts, as sent."""
    instrument_id, product, claimed, stream, status, verdict = (name_key(x or "") for x in named)
    context = Context(
        task, version, instrument_id, product, claimed, stream, status, verdict, timed
    )
    return context.id, context


def add_contexts(connection: Connection, new: Iterable[Context]) -> None:
    # In sorted order, so that two replicas cannot deadlock.
    if rows := [{"id": each.id, **each._asdict()} for each in sorted(set(new))]:
        connection.execute(insert_ignoring(connection, contexts), rows)


def changed_context(connection: Connection, context_id: int, mark: str) -> int:
    """The id of the same context with `mark` ("voided" or "archived") set. Adds it if new."""
    _, *fields = connection.execute(select(contexts).filter_by(id=context_id)).one()
    context = Context._make(fields)._replace(**{mark: True})  # type: ignore[arg-type]
    add_contexts(connection, [context])
    return context.id


def recorded_tasks(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(contexts.c.task).distinct()))
