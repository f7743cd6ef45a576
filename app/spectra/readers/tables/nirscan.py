"""CSV from the TI NIRscan Nano and InnoSpectra's modules: settings, then one scan in columns."""

from dataclasses import replace

from app.spectra.readers.faults import damaged
from app.spectra.readers.reading import Reading
from app.spectra.readers.tables.in_columns import read_columns
from app.spectra.readers.tables.layout import InColumns
from app.spectra.readers.tables.sheet import Sheet
from app.spectra.spectrum import Spectrum
from app.text.headers import header_key


def is_nirscan(sheet: Sheet, layout: InColumns) -> bool:
    texts = (text for row in sheet.head[: layout.start] for text in row.cells[:4])
    return any(str(text).casefold().startswith(("scan config", "sample signal")) for text in texts)


def read_nirscan(sheet: Sheet, layout: InColumns, reading: Reading) -> list[Spectrum]:
    """The result, without the detector signals that it came from; or else the sample's signal."""
    above = sheet.head[: layout.start]
    settings = {header_key(row.text(0)): row.text(1) for row in above}
    # The settings are no lab values, and a second set of them may stand to their right.
    captions = [row for row in above[-2:] if not row.text(0).endswith((":", "*"))]
    sheet.head[: layout.start] = captions
    scans = read_columns(sheet, replace(layout, start=len(captions)), reading, keep_signals=True)
    if not scans:
        return []
    scan = next((scan for scan in scans if scan.quantity != "counts"), scans[-1])
    declared = settings.get("numberofmeasurementpoints") or settings.get("digitalresolution", "")
    if declared.isdecimal() and len(scan.values) < float(declared):
        raise damaged(f"The scan has {len(scan.values)} of its {declared[:9]} points.")
    serial = settings.get("serialnumber") or None
    return [Spectrum(scan.values, scan.axis, scan.axis_unit, scan.quantity, instrument_id=serial)]
