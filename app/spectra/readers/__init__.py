"""Reads spectra and lab values from the files that instruments and labs write."""

from app.spectra.readers.faults import NoSpectraError
from app.spectra.readers.formats import (
    read_file,
    read_files,
    read_folder,
    read_lab_sheets,
    read_records,
    read_spectra,
)
from app.spectra.readers.reading import MAX_VALUES
from app.spectra.readers.scan_names import file_stem
from app.spectra.readers.tables.records import LabSheet, TableRow

__all__ = [
    "MAX_VALUES",
    "LabSheet",
    "NoSpectraError",
    "TableRow",
    "file_stem",
    "read_file",
    "read_files",
    "read_folder",
    "read_lab_sheets",
    "read_records",
    "read_spectra",
]
