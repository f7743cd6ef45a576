"""The order in which records were committed, which their ids do not give."""

from sqlalchemy import Column, Table, Text

from app.history.tables import Serial, metadata

# `records` are ids with spaces between them: a row for each commit costs less than one for each.
feed = Table(
    "feed",
    metadata,
    Column("position", Serial, primary_key=True),
    Column("records", Text, nullable=False),
)

# Rows that Postgres has committed, and that no reader has yet moved to the feed.
feed_arrivals = Table(
    "feed_arrivals",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("records", Text, nullable=False),
)
