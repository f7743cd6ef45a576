"""The tables of lots, the decisions on them, and their certificates."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text

from app.history.tables import Microseconds, Name, Serial, UtcTime, metadata

lots = Table(
    "lots",
    metadata,
    Column("lot_key", Name, primary_key=True),
    Column("task", Name, primary_key=True),
    Column("lot", Text, nullable=False),
    Column("last_measured_at", Microseconds, nullable=False),
    Column("changes", BigInteger, nullable=False),  # counts whatever may change the verdict
    # The rest is for lists, and holds while `judged` equals `changes`.
    Column("judged", BigInteger),
    Column("sample_count", Integer),
    Column("product", Text),
    Column("verdict", Text),
    Column("decision", Text),
    Column("held", Boolean),
)

# Append-only: a lot's latest is in force.
lot_decisions = Table(
    "lot_decisions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("task", Name, nullable=False),
    Column("lot_key", Name, nullable=False),
    Column("decision", Text, nullable=False),
    Column("verdict", Text),
    Column("evidence", Text, nullable=False),  # a digest of what the verdict rested on
    Column("at", UtcTime, nullable=False),
    Column("by", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Index("lot_decisions_by_lot", "task", "lot_key", "id"),
)

certificates = Table(
    "certificates",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("task", Name, nullable=False),
    Column("lot_key", Name, nullable=False),
    Column("lot", Text, nullable=False),
    Column("verdict", Text),
    Column("evidence", Text, nullable=False),  # a digest of what it states
    Column("issued_at", UtcTime, nullable=False),
    Column("issued_by", Text, nullable=False),
    Column("superseded", Boolean, nullable=False),
    Index("certificates_by_lot", "task", "lot_key", "number"),
)

# Append-only: each certificate as it was issued.
certificate_pages = Table(
    "certificate_pages",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("language", Name, primary_key=True),
    Column("html", Text, nullable=False),
)
