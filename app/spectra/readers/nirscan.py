"""CSV from the TI NIRscan Nano and InnoSpectra's modules: settings, then one scan in columns."""

from app.spectra.readers.faults import damaged
from app.spectra.readers.fields import plain_header
from app.spectra.readers.layout import InColumns
from app.spectra.readers.limits import Allowance
from app.spectra.readers.sheet import Sheet
from app.spectra.readers.table_columns import read_columns
from app.spectra.spectrum import Spectrum


def is_nirscan(sheet: Sheet, layout: InColumns) -> bool:
    above = sheet.head[: layout.start]
    return any(
        row.text(0).startswith("Scan Config") or row.text(3).startswith("Sample Signal")
        for row in above
    )


def read_nirscan(sheet: Sheet, layout: InColumns, allowance: Allowance) -> list[Spectrum]:
    """The first column of values; those after it are the detector signals that it came from."""
    settings = {plain_header(row.text(0)): row.text(1) for row in sheet.head[: layout.start]}
    # The settings are no lab values, and a second set of them may stand to their right.
    header = max(layout.start - 1, 0)
    del sheet.head[:header]
    table = InColumns(layout.start - header, layout.column, layout.length)
    scans = read_columns(sheet, table, allowance)
    if not scans:
        return []
    scan = scans[0]
    declared = settings.get("numberofmeasurementpoints") or settings.get("digitalresolution", "")
    if declared.isdecimal() and len(scan.values) < float(declared):
        raise damaged(f"The scan has {len(scan.values)} of its {declared[:9]} points.")
    serial = settings.get("serialnumber") or None
    return [Spectrum(scan.values, scan.axis, scan.axis_unit, scan.quantity, instrument_id=serial)]
