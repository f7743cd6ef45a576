"""What a cube's record has beyond its row in `predictions`."""

from sqlalchemy import Column, LargeBinary, Table

from app.history.tables import Name, metadata

cube_maps = Table(
    "cube_maps",
    metadata,
    Column("record_id", Name, primary_key=True),
    Column("png", LargeBinary, nullable=False),
)
