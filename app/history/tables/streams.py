"""The work on streams that follows the storing of their scans."""

from sqlalchemy import Column, Table

from app.history.tables import Name, UtcTime, metadata

# Windows that have gained scans, and whose average is yet to be announced.
open_windows = Table(
    "open_windows",
    metadata,
    Column("sample", Name, primary_key=True),
    Column("record_id", Name, nullable=False),  # one of its scans
    Column("opened_at", UtcTime, nullable=False),
)

# A task's stream scans up to this record have had their spectra dropped, unless they are needed.
dropped_spectra = Table(
    "dropped_spectra",
    metadata,
    Column("task", Name, primary_key=True),
    Column("until_id", Name, nullable=False),
)
