"""The tables of records and refused requests."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    text,
)

from app.history.tables import Microseconds, Name, Serial, UtcTime, metadata

# `app.history.rows` fills these columns in this order.
predictions = Table(
    "predictions",
    metadata,
    Column("id", Name, primary_key=True),
    Column("received_at", Microseconds, nullable=False),
    Column("task", Name, nullable=False),
    Column("version", Integer, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("trained_on", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("source", Text, nullable=False),
    # These seven are as they were sent.
    Column("sample_id", Name),
    Column("lot", Name),
    Column("instrument_id", Name),
    Column("product", Name),
    Column("claimed", Name),
    Column("stream", Name),
    Column("measured_at", Microseconds),
    Column("status", Name, nullable=False),
    Column("verdict", Name),
    Column("linked_id", Name),  # an earlier record of the same scan, by another task
    Column("context", BigInteger, nullable=False),
    Column("scanned_at", Microseconds, nullable=False),  # measured_at, or else received_at
    Column("sample_key", Name),
    Column("lot_key", Name),
    Column("sample", Name),  # the id of its sample; null where that is its own id
    Column("void", Text),  # JSON: when, by whom and why
    Column("archived", Boolean),
    Column("result", Text, nullable=False),  # JSON, as it was sent back
    Column("request", Text),  # JSON: the request's fields that have no column
    Column("axis_id", Name),
    Column("value_size", SmallInteger),  # bytes a value, as sent: 4 or 8
    Column("packing", SmallInteger),  # see `app.history.packing`
    Column("spectrum", LargeBinary),  # last, so that SQLite reads the others without it
    Index("predictions_by_measurement", "context", "scanned_at", "id"),
)

# A partial index costs nothing for a record that leaves its column empty.
for name, filled, indexed in [
    ("receipt", "measured_at", ("context", "received_at", "id")),
    ("sample", "sample_key", ("sample_key", "sample", "scanned_at", "id", "context")),
    ("lot", "lot_key", ("lot_key", "scanned_at", "id", "context")),
    ("link", "linked_id", ("linked_id",)),
]:
    Index(
        f"predictions_by_{name}",
        *(predictions.c[column] for column in indexed),
        sqlite_where=text(f"{filled} IS NOT NULL"),
        postgresql_where=text(f"{filled} IS NOT NULL"),
    )

# See `app.history.contexts`.
contexts = Table(
    "contexts",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),
    Column("task", Name, nullable=False),
    Column("version", Integer, nullable=False),
    Column("instrument_id", Name, nullable=False),
    Column("product", Name, nullable=False),
    Column("claimed", Name, nullable=False),
    Column("stream", Name, nullable=False),
    Column("status", Name, nullable=False),
    Column("verdict", Name, nullable=False),
    Column("timed", Boolean, nullable=False),
    Column("voided", Boolean, nullable=False),
    Column("archived", Boolean, nullable=False),
)

axes = Table(
    "axes",
    metadata,
    Column("id", Name, primary_key=True),  # a hash of the points
    Column("points", LargeBinary, nullable=False),  # little-endian float64
)

# A queue: what each commit changed, until lots, lab values and charts catch up.
scan_changes = Table(
    "scan_changes",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("changes", Text, nullable=False),  # JSON
)

cube_maps = Table(
    "cube_maps",
    metadata,
    Column("record_id", Name, primary_key=True),
    Column("png", LargeBinary, nullable=False),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("caller", Name, primary_key=True),
    Column("key", Name, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("record_id", Name, nullable=False),  # the reply's first record
    Column("reply", LargeBinary, nullable=False),
)

refusals = Table(
    "refusals",
    metadata,
    Column("id", Name, primary_key=True),
    Column("received_at", UtcTime, nullable=False),
    Column("task", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("http_status", Integer, nullable=False),
    Column("field", Text),
    Column("cause", Text, nullable=False),
    Column("fix", Text),
    Column("code", Text),
    Column("parameters", JSON(none_as_null=True)),
    Column("instrument_id", Text),
    Column("sample_id", Text),
    Column("lot", Text),
)
