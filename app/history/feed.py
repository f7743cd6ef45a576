"""Records in an order that only ever grows at its end, for programs that follow the history.

Neither ids nor a sequence give one: on Postgres, a worker may commit an earlier number after a
reader has passed it. So commits there are first noted as arrivals, and readers, one at a time, give
positions to those that have become visible. Writers never wait for each other or for a reader.
SQLite has one writer at a time, which takes the next position itself.
"""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, select

from app.errors import ConflictError
from app.history.database import Database, driver_of, lock
from app.history.tables.feed import feed, feed_arrivals

IDS_A_ROW = 100
ROWS_A_MOVE = 1000
CURSOR_PATTERN = r"^(0|latest|[0-9]{1,18}\.[0-9a-f-]{36})$"
INSERTS = {
    "sqlite": "INSERT INTO feed (records) VALUES (?)",
    "postgresql": "INSERT INTO feed_arrivals (records) VALUES (%s)",
}


@dataclass(frozen=True)
class FeedCursor:
    """The place just after one record. By default, the start."""

    position: int = 0
    record_id: str = ""

    def __str__(self) -> str:
        return f"{self.position}.{self.record_id}".rstrip(".")

    @classmethod
    def parse(cls, text: str) -> Self:
        position, _, record_id = text.partition(".")
        return cls(int(position), record_id)


def add_to_feed(connection: Connection, record_ids: list[str]) -> None:
    """Call this in the transaction that stores the records, or that changes them."""
    insert, driver = INSERTS[connection.dialect.name], driver_of(connection)
    for start in range(0, len(record_ids), IDS_A_ROW):
        driver.execute(insert, [" ".join(record_ids[start : start + IDS_A_ROW])])


def read_feed(database: Database, after: FeedCursor, limit: int) -> list[FeedCursor]:
    """The places of the next `limit` records, or of as many as there are."""
    with database.read() as connection:
        found = _following(connection, after, limit)
        if len(found) == limit or not connection.execute(select(feed_arrivals).limit(1)).first():
            return found
    _place_arrivals(database)
    with database.read() as connection:
        return _following(connection, after, limit)


def end_of_feed(database: Database) -> FeedCursor:
    """The place after every record that has been committed."""
    while _place_arrivals(database) == ROWS_A_MOVE:
        pass
    with database.read() as connection:
        last = connection.execute(select(feed).order_by(feed.c.position.desc()).limit(1)).first()
    return FeedCursor(last.position, last.records.split()[-1]) if last else FeedCursor()


def _following(connection: Connection, after: FeedCursor, limit: int) -> list[FeedCursor]:
    query = select(feed).where(feed.c.position >= after.position).order_by(feed.c.position)
    rows = iter(connection.execute(query.limit(limit + 1)).all())
    found: list[FeedCursor] = []
    if after.position:
        own = next(rows, None)
        ids = own.records.split() if own and own.position == after.position else []
        if after.record_id not in ids:
            raise ConflictError(
                "This cursor is not from this history, which may have been restored from a backup.",
                "Start again without a cursor, and pass over the ids that you already have.",
                code="foreign_cursor",
                field="cursor",
            )
        found += [FeedCursor(after.position, id) for id in ids[ids.index(after.record_id) + 1 :]]
    for position, records in rows:
        if len(found) >= limit:
            break
        found += [FeedCursor(position, id) for id in records.split()]
    return found[:limit]


def _place_arrivals(database: Database) -> int:
    with database.write() as connection:
        lock(connection, "feed")
        oldest = select(feed_arrivals).order_by(feed_arrivals.c.id).limit(ROWS_A_MOVE)
        if rows := connection.execute(oldest).all():
            connection.execute(feed.insert(), [{"records": row.records} for row in rows])
            moved = feed_arrivals.c.id.in_([row.id for row in rows])
            connection.execute(feed_arrivals.delete().where(moved))
    return len(rows)
