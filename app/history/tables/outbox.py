"""Messages that have yet to reach their destination."""

from sqlalchemy import Column, Index, Integer, SmallInteger, Table, Text

from app.history.tables import Name, UtcTime, metadata

outbox = Table(
    "outbox",
    metadata,
    Column("webhook", Name, primary_key=True),
    Column("event_id", Name, primary_key=True),
    Column("due_at", UtcTime, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("last_error", Text),
    Column("body", Text, nullable=False),
    Column("queue", SmallInteger, nullable=False, server_default="0"),
    Index("outbox_by_queue", "webhook", "queue", "due_at"),
)
