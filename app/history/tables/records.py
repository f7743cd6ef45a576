"""The tables of records and refused requests."""

from sqlalchemy import Column, Index, Integer, LargeBinary, SmallInteger, Table, Text, text

from app.history.tables import Name, UtcTime, metadata

NOT_OK = text("status <> 'ok'")

predictions = Table(
    "predictions",
    metadata,
    Column("id", Name, primary_key=True),
    Column("received_at", UtcTime, nullable=False),
    Column("task", Name, nullable=False),
    Column("version", Integer, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("trained_on", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("sample_id", Name),
    Column("instrument_id", Name),
    Column("lot", Name),
    Column("measured_at", UtcTime),
    Column("status", Name, nullable=False),
    Column("verdict", Name),
    Column("result", Text, nullable=False),  # JSON, as it was sent back
    Column("request", Text),  # JSON: the request's fields that have no column
    # The long columns come last, so that SQLite reads the others without them.
    Column("value_size", SmallInteger),  # bytes a value: 4 or 8
    Column("spectrum", LargeBinary),  # little-endian floats, as sent
    Column("axis", LargeBinary),  # little-endian float64, where one was sent
    Index("predictions_by_task", "task", "id"),
)

# Partial indexes cost nothing for an ok record with no verdict, sample, lot or instrument.
# Those with few distinct values carry the other filters, to skip mismatches without the table.
for name, columns, where in [
    ("sample", ["sample_id", "id"], text("sample_id IS NOT NULL")),
    ("lot", ["lot", "id"], text("lot IS NOT NULL")),
    ("instrument", ["instrument_id", "task", "id"], text("instrument_id IS NOT NULL")),
    ("status", ["status", "task", "id", "instrument_id"], NOT_OK),
    ("verdict", ["verdict", "task", "id", "instrument_id"], text("verdict IS NOT NULL")),
]:
    Index(
        f"predictions_by_{name}",
        *(predictions.c[column] for column in columns),
        sqlite_where=where,
        postgresql_where=where,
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
)
