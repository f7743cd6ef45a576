"""Streams' windows that await their announcement, and how far their spectra have been dropped."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "open_windows",
        sa.Column("sample", NAME, primary_key=True),
        sa.Column("record_id", NAME, nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "dropped_spectra",
        sa.Column("task", NAME, primary_key=True),
        sa.Column("until_id", NAME, nullable=False),
    )
