"""What the lab found, how results compared with it, and what was done about that."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    false,
    text,
)

from app.history.tables import Name, Serial, UtcTime, metadata

DUE = text("due")
STREAMED = text("stream_key IS NOT NULL")

lab_values = Table(
    "lab_values",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("task", Name, nullable=False),
    Column("target", Name, nullable=False),
    Column("number", Double),
    Column("label", Text),
    # These three, and `prediction_id`, are as the lab sent them.
    Column("sample_id", Name),
    Column("lot", Text),
    Column("measured_at", UtcTime),
    Column("prediction_id", Name),
    Column("received_at", UtcTime, nullable=False),
    Column("entered_by", Text, nullable=False),
    Column("state", Name, nullable=False),
    Column("note", Text),
    Column("anchor", Text),  # a record of the sample that it is matched to
    Column("watch_until", UtcTime),  # a scan measured later cannot change its match
    Column("whole_day", Boolean, nullable=False, server_default=false()),
    Column("instrument_id", Text),
    Column("stream", Text),
    Column("sent_number", Double),  # the value before any amendment
    Column("sent_label", Text),
    Column("chosen", JSON(none_as_null=True)),  # the records that a person settled it on
    Column("exactly", Boolean, nullable=False, server_default=false()),  # without replicates
    Column("due", Boolean, nullable=False, server_default=false()),  # to be matched again
    Column("sample_key", Name),  # by `loosest_key`
    Column("lot_key", Name),
    Column("stream_key", Name),
    Index("lab_values_by_task", "task", "id"),
    Index("lab_values_by_state", "state", "task", "id"),
    Index("lab_values_by_sample", "sample_key", "watch_until"),
    Index("lab_values_by_prediction", "prediction_id"),
    Index("lab_values_due", "id", sqlite_where=DUE, postgresql_where=DUE),
    Index(
        "lab_values_by_stream",
        *("stream_key", "watch_until"),
        sqlite_where=STREAMED,
        postgresql_where=STREAMED,
    ),
)

# The scans that each lab value is about, whether or not it counts. Of the values for one target of
# a scan, at most one is `matched`.
lab_scans = Table(
    "lab_scans",
    metadata,
    Column("record_id", Name, primary_key=True),
    Column("lab_value_id", BigInteger, primary_key=True, autoincrement=False),
    Index("lab_scans_by_value", "lab_value_id"),
)

# A lab value beside the combined result of one instrument, version and correction. Charts read
# only this, so they take the same time however many predictions there are.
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
    Column("instrument_key", Name, nullable=False, server_default=""),
    Column("sample_key", Name, nullable=False, server_default=""),
    Column("product_key", Name, nullable=False, server_default=""),
    Index("lab_checks_by_time", "task", "version", "target", "measured_at", "record_id"),
    Index(
        "lab_checks_by_instrument",
        *("task", "version", "target", "instrument_key", "measured_at", "record_id"),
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
    Column("state", Name, nullable=False),
    Column("onset", UtcTime, nullable=False),
    Column("correction", Integer),
    Column("closed_at", UtcTime),
    Column("closed_by", Text),
    Column("closed_reason", Text),
    Column("closed_with", Text),
    Column("closed_by_correction", Integer),
    # The last point of the stretch that a person closed. The run rules start again after it.
    Column("last_measured_at", UtcTime),
    Column("last_record_id", Name),
    Column("drift", JSON(none_as_null=True)),
    Column("evidence", JSON(none_as_null=True)),
    Column("instrument_key", Name, nullable=False),
    Index("alarms_by_task", "task", "id"),
    Index("alarms_by_instrument", "task", "instrument_key", "chart"),
    Index("alarms_by_state", "state", "task", "id"),
)

# Stretches of control charts whose points have changed, and whose alarms are yet to follow.
due_charts = Table(
    "due_charts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("task", Name, nullable=False),
    Column("chart", Text),  # null: every chart of the task
    Column("instrument_key", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("correction", Integer),
    Column("target", Text, nullable=False),
    Column("sample_key", Text, nullable=False),
    Column("since", UtcTime, nullable=False),
    Column("since_record", Text, nullable=False),
    Column("until", UtcTime, nullable=False),
    Column("until_record", Text, nullable=False),
)

# What a check sample should read on one instrument, for each version and correction.
baselines = Table(
    "baselines",
    metadata,
    Column("task", Name, primary_key=True),
    Column("sample_key", Name, primary_key=True),
    Column("instrument_key", Name, primary_key=True),
    Column("material_since", UtcTime),
    Column("body", JSON, nullable=False),
)

# The newest record of each instrument that has been watched for spectral drift.
drift_watch = Table(
    "drift_watch",
    metadata,
    Column("task", Name, primary_key=True),
    Column("instrument_key", Name, primary_key=True),
    Column("record_id", Name, nullable=False),
    Column("watched_at", UtcTime, nullable=False),
)
