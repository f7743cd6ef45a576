"""Calibrations that are being worked on in the console, their files, and the trainers' jobs."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from app.history.tables import Name, UtcTime, metadata

calibrations = Table(
    "calibrations",
    metadata,
    Column("id", Name, primary_key=True),
    Column("task", Name, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("changed_at", UtcTime, nullable=False),
    Column("version", Integer, nullable=False),  # counts the changes to the plan
    Column("plan", JSON, nullable=False),
    # Keys in calibration_contents, of what a trainer last made of the files.
    Column("preview", Name),
    Column("spectra", Name),
)

calibration_files = Table(
    "calibration_files",
    metadata,
    Column("id", Name, primary_key=True),  # also its key in calibration_contents
    Column("calibration", Name, ForeignKey("calibrations.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("role", Text),
    Column("found", JSON(none_as_null=True)),
    Index("calibration_files_by_calibration", "calibration"),
)

# In parts, so that neither a transaction nor a backup's batch of rows has to hold whole files.
calibration_contents = Table(
    "calibration_contents",
    metadata,
    Column("calibration", Name, ForeignKey("calibrations.id"), primary_key=True),
    Column("key", Name, primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)

training_jobs = Table(
    "training_jobs",
    metadata,
    Column("id", Name, primary_key=True),
    Column("calibration", Name, ForeignKey("calibrations.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("state", Name, nullable=False),
    Column("plan", JSON, nullable=False),
    Column("actor", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("trainer", Name),
    Column("changed_at", UtcTime, nullable=False),  # when it entered its state
    Column("stage", Text),
    Column("progress", Float),
    Column("outcome", JSON(none_as_null=True)),
    Index("training_jobs_by_state", "state"),
    Index("training_jobs_by_calibration", "calibration"),
)

trainers = Table(
    "trainers",
    metadata,
    Column("id", Name, primary_key=True),
    Column("seen_at", UtcTime, nullable=False),
)
