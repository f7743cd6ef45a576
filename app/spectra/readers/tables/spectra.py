"""Reads the spectra of a table, whichever way it lies."""

from collections.abc import Iterable

from app.errors import InvalidInputError
from app.spectra.readers.faults import NoSpectraError
from app.spectra.readers.reading import Reading
from app.spectra.readers.tables.fields import is_name_header
from app.spectra.readers.tables.in_columns import read_columns
from app.spectra.readers.tables.in_rows import read_rows
from app.spectra.readers.tables.layout import InColumns, InRows, find_layout
from app.spectra.readers.tables.nirscan import is_nirscan, read_nirscan
from app.spectra.readers.tables.sheet import Sheet
from app.spectra.spectrum import Spectrum


def read_table(sheets: Iterable[Sheet], reading: Reading) -> list[Spectrum]:
    """The spectra of the one sheet that has any."""
    found = [(sheet, layout) for sheet in sheets if (layout := find_layout(sheet.head))]
    if not found:
        raise NoSpectraError(
            "No row or column of wavelengths or wavenumbers was found.",
            "Head each spectral column with its position, such as 908.1, "
            "or put the positions in the first column. If they are in µm, say so in a header.",
            code="no_axis_found",
        )
    # A sheet of lab values for samples 1001, 1002... looks like spectra in columns.
    (sheet, layout), *others = [each for each in found if not _lists_samples(*each)] or found
    if others:
        # They may be raw and treated copies of the same scans, or a training and a test set.
        raise InvalidInputError(
            "The sheets {sheet!r} and {other!r} both hold spectra.",
            "Save the one that you mean as a file of its own, or hide the others.",
            code="several_sheets_of_spectra",
            sheet=sheet.name,
            other=others[0][0].name,
        )
    if isinstance(layout, InRows):
        return read_rows(sheet, layout, reading)
    if is_nirscan(sheet, layout):
        return read_nirscan(sheet, layout, reading)
    return read_columns(sheet, layout, reading)


def _lists_samples(sheet: Sheet, layout: InRows | InColumns) -> bool:
    if isinstance(layout, InRows) or not layout.start:
        return False
    return is_name_header(sheet.head[layout.start - 1].text(layout.column))
