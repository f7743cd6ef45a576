"""The feed of records in order of commit, and the outbox's queues."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
IDS_A_ROW = 100
IDS_A_READ = 100_000


def upgrade() -> None:
    feed = op.create_table(
        "feed",
        sa.Column("position", SERIAL, primary_key=True),
        sa.Column("records", sa.Text, nullable=False),
    )
    op.create_table(
        "feed_arrivals",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("records", sa.Text, nullable=False),
    )
    _add_existing_records(op.get_bind(), feed)

    op.add_column("outbox", sa.Column("queue", sa.SmallInteger, nullable=False, server_default="0"))
    op.execute("UPDATE outbox SET queue = 1 WHERE attempts > 0")
    op.drop_index("outbox_by_time", "outbox")
    op.create_index("outbox_by_queue", "outbox", ["webhook", "queue", "due_at"])


def _add_existing_records(connection: sa.Connection, feed: sa.Table) -> None:
    following = sa.text("SELECT id FROM predictions WHERE id > :last ORDER BY id LIMIT :count")
    last = ""
    while ids := connection.scalars(following, {"last": last, "count": IDS_A_READ}).all():
        starts = range(0, len(ids), IDS_A_ROW)
        rows = [{"records": " ".join(ids[start : start + IDS_A_ROW])} for start in starts]
        connection.execute(feed.insert(), rows)
        last = ids[-1]
