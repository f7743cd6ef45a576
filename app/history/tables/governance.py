"""Who may do what, the settings that shape results, and the trail of changes to them."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, Table, Text

from app.history.tables import Name, Serial, UtcTime, metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Name, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("instrument_id", Text),
    Column("created_at", UtcTime, nullable=False),
    Column("revoked_at", UtcTime),
)

# Append-only: the highest version of a (kind, task, model, name) is in force.
settings = Table(
    "settings",
    metadata,
    Column("kind", Name, primary_key=True),
    Column("task", Name, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("model", Text, nullable=False),  # the SHA-256 of the model that it belongs to, or ""
    Column("name", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("body", JSON(none_as_null=True)),  # null withdraws the setting
)

# One row, counting changes to keys, settings and serving versions. Workers watch it.
revision = Table("revision", metadata, Column("number", BigInteger, nullable=False))

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", UtcTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Name, nullable=False),
    Column("task", Name),
    Column("subject", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("before", JSON(none_as_null=True)),
    Column("after", JSON(none_as_null=True)),
    Index("audit_by_task", "task", "id"),
    Index("audit_by_action", "action", "id"),
)
