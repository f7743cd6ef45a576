"""Text from Ocean Optics' SpectraSuite and OceanView: settings, a marker, then the numbers."""

import re

from msgspec.structs import replace

from app.spectra.readers.binary import instrument_text
from app.spectra.readers.faults import damaged, other_axis
from app.spectra.readers.reading import Reading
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


def read_ocean(content: bytes, reading: Reading) -> list[Spectrum]:
    settings, numbers, *after = _MARKER.split(content, 2)
    if after and after[0].strip():
        raise damaged("There is more after the marker that ends the spectrum.")
    pixels = _PIXELS.search(settings)
    if not after and b"spectrasuite" in settings.lower() and not (pixels and _ends_whole(numbers)):
        raise damaged("The marker that ends the spectrum is missing.")
    mode = match[1].lower() if (match := _AXIS_MODE.search(settings)) else b"wavelengths"
    if mode not in (b"wavelengths", b"wavenumbers"):
        raise other_axis(mode.decode())

    # Blank lines stand in for the settings, so that messages give the file's own row numbers.
    padding = b"\n" * len(settings.splitlines())
    scans = read_table([open_delimited(padding + numbers, reading)], reading)
    # A spectrum spliced from two spectrometers is longer than the settings say.
    if scans and pixels and len(scans[0].values) < int(pixels[1]):
        raise damaged(f"The spectrum has {len(scans[0].values)} of its {int(pixels[1])} points.")
    serial = _SERIAL.search(settings)
    return [
        replace(
            scan,
            axis_unit="nm" if mode == b"wavelengths" else "cm-1",
            quantity="counts" if _NO_REFERENCE.search(settings) else scan.quantity,
            instrument_id=instrument_text(serial[1]) if serial else None,
        )
        for scan in scans
    ]


def _ends_whole(numbers: bytes) -> bool:
    """Whether the last number has a line end, or as many decimals as those before it."""
    decimals = [
        len(digits) for digits in re.findall(rb"[.,](\d*)[ \t]*(?:\r|\n|$)", numbers[-900:])
    ]
    is_even = len(decimals) > 10 and len(set(decimals)) == 1
    return numbers.endswith((b"\n", b"\r")) or (is_even and numbers[-1 - decimals[0]] in b".,")
