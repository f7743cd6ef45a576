"""Reads spectra and lab values from the files that instruments and labs write."""

from app.spectra.readers.faults import NoSpectraError
from app.spectra.readers.formats import file_stem, read_file, read_records, read_spectra
from app.spectra.readers.limits import MAX_VALUES
from app.spectra.readers.tables.records import TableRow

__all__ = [
    "MAX_VALUES",
    "NoSpectraError",
    "TableRow",
    "file_stem",
    "read_file",
    "read_records",
    "read_spectra",
]
