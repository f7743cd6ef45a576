"""Lab values and their matches, transfer samples, and alarms."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    create_lab_values()
    create_matches()
    op.create_table(
        "transfer_samples",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("reference", sa.Text, nullable=False),
        sa.Column("instrument", sa.Text, nullable=False),
    )
    op.create_table(
        "alarms",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("raised_at", TIME, nullable=False),
        sa.Column("task", NAME, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("chart", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("instrument_id", sa.Text),
        sa.Column("sample_id", sa.Text),
        sa.Column("record_id", NAME, nullable=False),
        sa.Column("measured_at", TIME, nullable=False),
        sa.Column("rules", sa.JSON, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
    )
    op.create_index("alarms_by_task", "alarms", ["task", "id"])
    op.create_index("alarms_by_point", "alarms", ["record_id", "chart", "target"], unique=True)


def create_lab_values() -> None:
    op.create_table(
        "lab_values",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("task", NAME, nullable=False),
        sa.Column("target", NAME, nullable=False),
        sa.Column("number", sa.Double),
        sa.Column("label", sa.Text),
        sa.Column("sample_id", NAME),
        sa.Column("lot", sa.Text),
        sa.Column("measured_at", TIME),
        sa.Column("prediction_id", NAME),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("entered_by", sa.Text, nullable=False),
        sa.Column("state", NAME, nullable=False),
        sa.Column("note", sa.Text),
        sa.Column("anchor", sa.Text),
        sa.Column("seen", NAME),
        sa.Column("watch_until", TIME),
        sa.Column("edits", sa.Integer, nullable=False),
    )
    op.create_index("lab_values_by_task", "lab_values", ["task", "id"])
    op.create_index("lab_values_by_state", "lab_values", ["state", "task", "id"])
    op.create_index("lab_values_by_sample", "lab_values", ["sample_id", "id"])
    op.create_index("lab_values_by_prediction", "lab_values", ["prediction_id"])
    watched = sa.text("watch_until IS NOT NULL")
    op.create_index(
        "lab_values_watched", "lab_values", ["id"], sqlite_where=watched, postgresql_where=watched
    )


def create_matches() -> None:
    op.create_table(
        "lab_scans",
        sa.Column("record_id", NAME, primary_key=True),
        sa.Column("target", NAME, primary_key=True),
        sa.Column("lab_value_id", sa.BigInteger, nullable=False),
    )
    op.create_index("lab_scans_by_value", "lab_scans", ["lab_value_id"])
    op.create_table(
        "lab_checks",
        sa.Column("lab_value_id", sa.BigInteger, primary_key=True),
        sa.Column("record_id", NAME, primary_key=True),
        sa.Column("task", NAME, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("target", NAME, nullable=False),
        sa.Column("instrument_id", NAME, nullable=False),
        sa.Column("measured_at", TIME, nullable=False),
        sa.Column("sample_id", sa.Text),
        sa.Column("correction", sa.Integer),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("in_calibration", sa.Boolean, nullable=False),
        sa.Column("lab_number", sa.Double),
        sa.Column("predicted_number", sa.Double),
        sa.Column("half_width", sa.Double),
        sa.Column("standard_error", sa.Double),
        sa.Column("lab_label", sa.Text),
        sa.Column("predicted_label", sa.Text),
        sa.Column("plausible", sa.Boolean),
    )
    chart = ["task", "version", "target"]
    op.create_index("lab_checks_by_time", "lab_checks", [*chart, "measured_at", "record_id"])
    op.create_index(
        "lab_checks_by_instrument",
        "lab_checks",
        [*chart, "instrument_id", "measured_at", "record_id"],
    )
