"""Calibrations that are being worked on in the console, their files, and the trainers' jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "calibrations",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("task", NAME, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("changed_at", TIME, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("preview", NAME),
        sa.Column("spectra", NAME),
    )
    op.create_table(
        "calibration_files",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("calibration", NAME, sa.ForeignKey("calibrations.id"), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("found", sa.JSON),
    )
    op.create_index("calibration_files_by_calibration", "calibration_files", ["calibration"])
    op.create_table(
        "calibration_contents",
        sa.Column("calibration", NAME, sa.ForeignKey("calibrations.id"), primary_key=True),
        sa.Column("key", NAME, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "training_jobs",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("calibration", NAME, sa.ForeignKey("calibrations.id"), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", NAME, nullable=False),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("trainer", NAME),
        sa.Column("changed_at", TIME, nullable=False),
        sa.Column("stage", sa.Text),
        sa.Column("progress", sa.Float),
        sa.Column("outcome", sa.JSON),
    )
    op.create_index("training_jobs_by_state", "training_jobs", ["state"])
    op.create_index("training_jobs_by_calibration", "training_jobs", ["calibration"])
    op.create_table(
        "trainers",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("seen_at", TIME, nullable=False),
    )
