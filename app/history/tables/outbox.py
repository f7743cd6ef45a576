"""Webhook messages that have yet to reach their receiver."""

from sqlalchemy import Column, Index, Integer, Table, Text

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
    Index("outbox_by_time", "webhook", "due_at"),
)
