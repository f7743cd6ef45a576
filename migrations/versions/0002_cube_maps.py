"""The map that belongs to a cube's record."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "cube_maps",
        sa.Column("record_id", name, primary_key=True),
        sa.Column("png", sa.LargeBinary, nullable=False),
    )
