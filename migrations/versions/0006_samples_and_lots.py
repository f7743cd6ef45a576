"""Samples, lots, decisions and certificates as stored things, and each axis stored once.

`predictions` is copied into a new table, so the database needs room for both meanwhile.
"""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

from app.text.names import name_key

revision = "0006"
down_revision = "0005"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
REPLICATE_WINDOW = 30 * 60 * 10**6
ROWS_AT_A_TIME = 500
CONTEXT_NAMES = ("instrument_id", "product", "claimed", "stream", "status", "verdict")


def upgrade() -> None:
    old = sa.Table("predictions", sa.MetaData(), autoload_with=op.get_bind())
    new = create_records()
    copy_records(old, new)
    op.drop_table("predictions")
    op.rename_table("new_predictions", "predictions")
    create_indexes()
    group_samples()
    create_lots()
    for name in ("fix", "code"):
        op.add_column("refusals", sa.Column(name, sa.Text))
    op.add_column("refusals", sa.Column("parameters", sa.JSON))
    for name in ("instrument_id", "sample_id", "lot"):
        op.add_column("refusals", sa.Column(name, sa.Text))
    forbid_changes(["lot_decisions", "certificate_pages"])


def is_postgres() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def create_records() -> sa.Table:
    op.create_table(
        "scan_changes",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("changes", sa.Text, nullable=False),
    )
    table = op.create_table(
        "new_predictions",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("received_at", sa.BigInteger, nullable=False),
        sa.Column("task", NAME, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("sha256", "trained_on", "caller", "source")
        ),
        *(
            sa.Column(name, NAME)
            for name in ("sample_id", "lot", "instrument_id", "product", "claimed", "stream")
        ),
        sa.Column("measured_at", sa.BigInteger),
        sa.Column("status", NAME, nullable=False),
        sa.Column("verdict", NAME),
        sa.Column("linked_id", NAME),
        sa.Column("context", sa.BigInteger, nullable=False),
        sa.Column("scanned_at", sa.BigInteger, nullable=False),
        sa.Column("sample_key", NAME),
        sa.Column("lot_key", NAME),
        sa.Column("sample", NAME),
        sa.Column("void", sa.Text),
        sa.Column("archived", sa.Boolean),
        sa.Column("result", sa.Text, nullable=False),
        sa.Column("request", sa.Text),
        sa.Column("axis_id", NAME),
        sa.Column("value_size", sa.SmallInteger),
        sa.Column("packing", sa.SmallInteger),
        sa.Column("spectrum", sa.LargeBinary),
    )
    if is_postgres():
        # Floats hardly compress, and a row that fits its page needs no second table.
        op.execute("ALTER TABLE new_predictions SET (toast_tuple_target = 8160)")
        op.execute("ALTER TABLE new_predictions ALTER spectrum SET STORAGE EXTERNAL")
        # An index answers a query alone only for rows that a vacuum has seen.
        if (op.get_bind().dialect.server_version_info or ()) >= (13,):
            op.execute(
                "ALTER TABLE new_predictions SET (autovacuum_vacuum_insert_scale_factor = 0, "
                "autovacuum_vacuum_insert_threshold = 20000)"
            )
    return table


def copy_records(old: sa.Table, new: sa.Table) -> None:
    contexts = op.create_table(
        "contexts",
        sa.Column("id", SERIAL, primary_key=True, autoincrement=False),
        sa.Column("task", NAME, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        *(sa.Column(name, NAME, nullable=False) for name in CONTEXT_NAMES),
        sa.Column("timed", sa.Boolean, nullable=False),
        sa.Column("voided", sa.Boolean, nullable=False),
        sa.Column("archived", sa.Boolean, nullable=False),
    )
    axes = op.create_table(
        "axes",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("points", sa.LargeBinary, nullable=False),
    )
    connection = op.get_bind()
    stored: set[int | str] = set()

    def store_once(table: sa.Table, *values: Any) -> Any:
        if values[0] not in stored:
            stored.add(values[0])
            connection.execute(table.insert().values(values))
        return values[0]

    following = old.select().where(old.c.id > sa.bindparam("last")).order_by(old.c.id)
    last = ""
    while part := connection.execute(following.limit(ROWS_AT_A_TIME), {"last": last}).all():
        rows = [row._asdict() for row in part]
        for row in rows:
            for name in ("received_at", "measured_at"):
                if moment := row[name]:
                    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
                    row[name] = (moment - EPOCH) // timedelta(microseconds=1)
            row["scanned_at"] = row["received_at" if row["measured_at"] is None else "measured_at"]
            row["sample_key"] = name_key(row["sample_id"] or "") or None
            row["lot_key"] = name_key(row["lot"] or "") or None
            row["context"] = store_once(contexts, *context_of(row))
            axis = row.pop("axis")
            row["axis_id"] = axis and store_once(axes, hashlib.sha256(axis).hexdigest()[:32], axis)
        connection.execute(new.insert(), rows)
        last = part[-1].id


def context_of(row: dict[str, Any]) -> list[Any]:
    """The id and fields of the row's context."""
    names = [name_key(row.get(name) or "") for name in CONTEXT_NAMES]
    fields = [row["task"], row["version"], *names, row["measured_at"] is not None, False, False]
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()
    return [int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True), *fields]


def create_indexes() -> None:
    op.create_index("predictions_by_measurement", "predictions", ["context", "scanned_at", "id"])
    for name, filled, columns in [
        ("receipt", "measured_at", ["context", "received_at", "id"]),
        ("sample", "sample_key", ["sample_key", "sample", "scanned_at", "id", "context"]),
        ("lot", "lot_key", ["lot_key", "scanned_at", "id", "context"]),
        ("link", "linked_id", ["linked_id"]),
    ]:
        where = sa.text(f"{filled} IS NOT NULL")
        op.create_index(
            f"predictions_by_{name}",
            "predictions",
            columns,
            sqlite_where=where,
            postgresql_where=where,
        )
    if is_postgres():
        op.execute("ALTER INDEX new_predictions_pkey RENAME TO predictions_pkey")
        op.execute("ANALYZE predictions, contexts")


def group_samples() -> None:
    """Point each replicate at the first scan of its sample."""
    connection = op.get_bind()
    named = sa.text(
        "SELECT p.task, sample_key, lot_key, "
        "CASE WHEN lot_key IS NULL THEN c.instrument_id END AS instrument, scanned_at, p.id "
        "FROM predictions p JOIN contexts c ON c.id = context WHERE sample_key IS NOT NULL "
        "ORDER BY 1, 2, 3, 4, 5, 6"
    )
    pointing = sa.text("UPDATE predictions SET sample = :first WHERE id = :replicate")
    current, start, first = None, 0, ""
    for part in connection.execute(named.execution_options(yield_per=ROWS_AT_A_TIME)).partitions():
        replicates = []
        for *series, scanned_at, record_id in part:
            if series == current and scanned_at - start <= REPLICATE_WINDOW:
                replicates.append({"first": first, "replicate": record_id})
            else:
                current, start, first = series, scanned_at, record_id
        if replicates:
            connection.execute(pointing, replicates)


def create_lots() -> None:
    op.create_table(
        "lots",
        sa.Column("lot_key", NAME, primary_key=True),
        sa.Column("task", NAME, primary_key=True),
        sa.Column("lot", sa.Text, nullable=False),
        sa.Column("last_measured_at", sa.BigInteger, nullable=False),
        sa.Column("changes", sa.BigInteger, nullable=False),
        sa.Column("judged", sa.BigInteger),
        sa.Column("sample_count", sa.Integer),
        *(sa.Column(name, sa.Text) for name in ("product", "verdict", "decision")),
        sa.Column("held", sa.Boolean),
    )
    op.execute(
        "INSERT INTO lots (task, lot_key, lot, last_measured_at, changes) "
        "SELECT task, lot_key, min(lot), max(scanned_at), 1 FROM predictions "
        "WHERE lot_key IS NOT NULL GROUP BY task, lot_key"
    )
    op.create_table(
        "lot_decisions",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("task", NAME, nullable=False),
        sa.Column("lot_key", NAME, nullable=False),
        sa.Column("decision", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
    )
    op.create_index("lot_decisions_by_lot", "lot_decisions", ["task", "lot_key", "id"])
    op.create_table(
        "certificates",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("task", NAME, nullable=False),
        sa.Column("lot_key", NAME, nullable=False),
        sa.Column("lot", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("issued_at", TIME, nullable=False),
        sa.Column("issued_by", sa.Text, nullable=False),
        sa.Column("superseded", sa.Boolean, nullable=False),
    )
    op.create_index("certificates_by_lot", "certificates", ["task", "lot_key", "number"])
    op.create_table(
        "certificate_pages",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("language", NAME, primary_key=True),
        sa.Column("html", sa.Text, nullable=False),
    )


def forbid_changes(tables: list[str]) -> None:
    for table in tables:
        if is_postgres():
            op.execute(
                f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE "
                f"ON {table} EXECUTE FUNCTION refuse_change()"
            )
            continue
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
                f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
            )
