"""Records, refusals, keys, settings and the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    create_predictions()
    op.create_table(
        "idempotency_keys",
        sa.Column("caller", NAME, primary_key=True),
        sa.Column("key", NAME, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("record_id", NAME, nullable=False),
        sa.Column("reply", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "refusals",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("http_status", sa.Integer, nullable=False),
        sa.Column("field", sa.Text),
        sa.Column("cause", sa.Text, nullable=False),
    )
    op.create_table(
        "api_keys",
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("instrument_id", sa.Text),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("revoked_at", TIME),
    )
    op.create_table(
        "settings",
        sa.Column("kind", NAME, primary_key=True),
        sa.Column("task", NAME, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("body", sa.JSON),
    )
    counter = op.create_table("revision", sa.Column("number", sa.BigInteger, nullable=False))
    op.bulk_insert(counter, [{"number": 0}])
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("at", TIME, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", NAME, nullable=False),
        sa.Column("task", NAME),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("before", sa.JSON),
        sa.Column("after", sa.JSON),
    )
    op.create_index("audit_by_task", "audit", ["task", "id"])
    op.create_index("audit_by_action", "audit", ["action", "id"])
    forbid_changes(["audit", "settings"])


def create_predictions() -> None:
    op.create_table(
        "predictions",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("task", NAME, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("trained_on", sa.Text, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("sample_id", NAME),
        sa.Column("instrument_id", NAME),
        sa.Column("lot", NAME),
        sa.Column("measured_at", TIME),
        sa.Column("status", NAME, nullable=False),
        sa.Column("verdict", NAME),
        sa.Column("result", sa.Text, nullable=False),
        sa.Column("request", sa.Text),
        sa.Column("value_size", sa.SmallInteger),
        sa.Column("spectrum", sa.LargeBinary),
        sa.Column("axis", sa.LargeBinary),
    )
    op.create_index("predictions_by_task", "predictions", ["task", "id"])
    for name, columns, where in [
        ("sample", ["sample_id", "id"], "sample_id IS NOT NULL"),
        ("lot", ["lot", "id"], "lot IS NOT NULL"),
        ("instrument", ["instrument_id", "task", "id"], "instrument_id IS NOT NULL"),
        ("status", ["status", "task", "id", "instrument_id"], "status <> 'ok'"),
        ("verdict", ["verdict", "task", "id", "instrument_id"], "verdict IS NOT NULL"),
    ]:
        op.create_index(
            f"predictions_by_{name}",
            "predictions",
            columns,
            sqlite_where=sa.text(where),
            postgresql_where=sa.text(where),
        )
    if op.get_bind().dialect.name == "postgresql":
        # Floats hardly compress, and a row that fits its page needs no second table.
        op.execute("ALTER TABLE predictions SET (toast_tuple_target = 8160)")
        for column in ("spectrum", "axis"):
            op.execute(f"ALTER TABLE predictions ALTER {column} SET STORAGE EXTERNAL")


def forbid_changes(tables: list[str]) -> None:
    if op.get_bind().dialect.name == "sqlite":
        for table in tables:
            for change in ("update", "delete"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
                )
        return
    op.execute(
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
    )
    for table in tables:
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "EXECUTE FUNCTION refuse_change()"
        )
