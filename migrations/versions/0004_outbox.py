"""The outbox of webhook messages."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "outbox",
        sa.Column("webhook", NAME, primary_key=True),
        sa.Column("event_id", NAME, primary_key=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("last_error", sa.Text),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_index("outbox_by_time", "outbox", ["webhook", "due_at"])
