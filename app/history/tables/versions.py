"""What the model store should hold, by which the folder is checked."""

from sqlalchemy import JSON, Boolean, Column, Integer, Table, Text

from app.history.tables import Name, metadata

model_versions = Table(
    "model_versions",
    metadata,
    Column("task", Name, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("sha256", Text, nullable=False),
    Column("has_served", Boolean, nullable=False),
)

serving_versions = Table(
    "serving_versions",
    metadata,
    Column("task", Name, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("previous", JSON, nullable=False),  # the versions that rollbacks return to
)
