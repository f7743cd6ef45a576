"""What the lab found, how results compared with it, and what was done about that."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text, text

from app.history.tables import Name, Serial, UtcTime, metadata

WATCHED = text("watch_until IS NOT NULL")

lab_values = Table(
    "lab_values",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("task", Name, nullable=False),
    Column("target", Name, nullable=False),
    Column("number", Double),
    Column("label", Text),
    # These four are as the lab sent them.
    Column("sample_id", Name),
    Column("lot", Text),
    Column("measured_at", UtcTime),
    Column("prediction_id", Name),
    Column("received_at", UtcTime, nullable=False),
    Column("entered_by", Text, nullable=False),
    Column("state", Name, nullable=False),
    Column("note", Text),
    Column("anchor", Text),  # a record of the sample that it was matched to
    Column("seen", Name),  # the newest record of that name when last looked for; null: not yet
    Column("watch_until", UtcTime),  # until when a new scan can change its match
    Column("edits", Integer, nullable=False),  # tells a writer that its copy is out of date
    Index("lab_values_by_task", "task", "id"),
    Index("lab_values_by_state", "state", "task", "id"),
    Index("lab_values_by_sample", "sample_id", "id"),
    Index("lab_values_by_prediction", "prediction_id"),
    Index("lab_values_watched", "id", sqlite_where=WATCHED, postgresql_where=WATCHED),
)

# The scans that each matched lab value belongs to. A scan has one value a target at most.
lab_scans = Table(
    "lab_scans",
    metadata,
    Column("record_id", Name, primary_key=True),
    Column("target", Name, primary_key=True),
    Column("lab_value_id", BigInteger, nullable=False),
    Index("lab_scans_by_value", "lab_value_id"),
)

# A lab value beside the combined result of one instrument, version and correction. Charts read
# only this, so they take the same time however many predictions there are, and outlive archiving.
lab_checks = Table(
    "lab_checks",
    metadata,
    Column("lab_value_id", BigInteger, primary_key=True),
    Column("record_id", Name, primary_key=True),  # the first of the scans
    Column("task", Name, nullable=False),
    Column("version", Integer, nullable=False),
    Column("target", Name, nullable=False),
    Column("instrument_id", Name, nullable=False),  # "" where the scans named none
    Column("measured_at", UtcTime, nullable=False),
    Column("sample_id", Text),
    Column("correction", Integer),
    Column("status", Text, nullable=False),
    Column("in_calibration", Boolean, nullable=False),
    Column("lab_number", Double),
    Column("predicted_number", Double),
    Column("half_width", Double),
    Column("standard_error", Double),
    Column("lab_label", Text),
    Column("predicted_label", Text),
    Column("plausible", Boolean),  # whether the lab's class was among the plausible ones
    Index("lab_checks_by_time", "task", "version", "target", "measured_at", "record_id"),
    Index(
        "lab_checks_by_instrument",
        *("task", "version", "target", "instrument_id", "measured_at", "record_id"),
    ),
)

# Each side is {"spectra": [...]} with axes stated, so that any later model can be refitted.
transfer_samples = Table(
    "transfer_samples",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("reference", Text, nullable=False),
    Column("instrument", Text, nullable=False),
)

alarms = Table(
    "alarms",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("raised_at", UtcTime, nullable=False),
    Column("task", Name, nullable=False),
    Column("version", Integer, nullable=False),
    Column("chart", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("instrument_id", Text),
    Column("sample_id", Text),
    Column("record_id", Name, nullable=False),
    Column("measured_at", UtcTime, nullable=False),
    Column("rules", JSON, nullable=False),
    Column("message", Text, nullable=False),
    Index("alarms_by_task", "task", "id"),
    Index("alarms_by_point", "record_id", "chart", "target", unique=True),
)
