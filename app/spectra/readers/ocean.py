"""Text from Ocean Optics' SpectraSuite and OceanView: settings, a marker, then the numbers."""

import re

from msgspec.structs import replace

from app.spectra.readers.binary import instrument_text
from app.spectra.readers.faults import damaged, not_a_spectrum
from app.spectra.readers.limits import Allowance
from app.spectra.readers.tables.delimited import open_delimited
from app.spectra.readers.tables.spectra import read_table
from app.spectra.spectrum import Spectrum

# The settings and markers are translated, in a code page that the file does not name. Only their
# ASCII parts are read.
_MARKER = re.compile(rb"[\r\n]>>>>>[^\r\n]*")
_PIXELS = re.compile(rb"(?i)(?:number of pixels|mero de pixeles)[^:\r\n]{0,40}: *(\d{1,9})")
_SERIAL = re.compile(rb"(?i)(?:spectrometer|espectr..?metro)s?: *([!-~]+)")
_AXIS_MODE = re.compile(rb"(?i)xaxis mode: *(\w+)")
_NO_REFERENCE = re.compile(rb"(?i)reference spectrum present: *no")


def read_ocean(content: bytes, allowance: Allowance) -> list[Spectrum]:
    settings, numbers, *after = _MARKER.split(content, 2)
    if after and after[0].strip():
        raise damaged("There is more after the marker that ends the spectrum.")
    if not after and b"spectrasuite" in settings.lower():
        raise damaged("The marker that ends the spectrum is missing.")
    mode = match[1].lower() if (match := _AXIS_MODE.search(settings)) else b"wavelengths"
    if mode not in (b"wavelengths", b"wavenumbers"):
        raise not_a_spectrum(f"values over {mode[:30].decode()}")

    # Blank lines stand in for the settings, so that messages give the file's own row numbers.
    padding = b"\n" * len(settings.splitlines())
    scans = read_table([open_delimited(padding + numbers)], allowance)
    # A spectrum spliced from two spectrometers is longer than the settings say.
    if scans and (match := _PIXELS.search(settings)) and len(scans[0].values) < int(match[1]):
        raise damaged(f"The spectrum has {len(scans[0].values)} of its {int(match[1])} points.")
    serial = _SERIAL.search(settings)
    return [
        replace(
            scan,
            axis_unit="nm" if mode == b"wavelengths" else "cm-1",
            quantity="counts" if _NO_REFERENCE.search(settings) else None,
            instrument_id=instrument_text(serial[1]) if serial else None,
        )
        for scan in scans
    ]
