"""ASD FieldSpec and LabSpec: a header, the target's signal, then the white reference's."""

import numpy as np

from app.spectra.readers.binary import read_array, unpack
from app.spectra.readers.captions import stated_quantity
from app.spectra.readers.faults import damaged
from app.spectra.readers.reading import Reading
from app.spectra.spectrum import Quantity, Spectrum
from app.text.times import stated_time

TIME_AT, DESCRIPTION_AT, SERIAL_AT, VALUES_AT = 160, 186, 400, 484
DTYPES = {0: "<f4", 1: "<i4", 2: "<f8"}
CAPTIONS = {1: "reflectance", 6: "transmittance", 8: "absorbance"}
TRANSMITTANCE = 6


def read_asd(content: bytes, reading: Reading) -> list[Spectrum]:
    """The target over the white reference, or the target alone where none was taken."""
    kind, first, step, form, points = unpack("<B4xffB4xH", content, DESCRIPTION_AT)
    if form not in DTYPES:
        raise damaged(f"The header gives the unknown number format {form}.")
    reading.take_spectra(1, points)
    values = read_array(content, DTYPES[form], VALUES_AT, points)
    quantity: Quantity | None = "counts"
    if content.startswith(b"ASD"):
        # The first version keeps no reference, but the result itself.
        quantity = stated_quantity(CAPTIONS.get(kind, "counts"), values)
    else:
        at = VALUES_AT + points * np.dtype(DTYPES[form]).itemsize
        has_reference, remark_length = unpack("<H16xH", content, at)
        if has_reference:
            values /= read_array(content, DTYPES[form], at + 20 + remark_length, points)
            quantity = "transmittance" if kind == TRANSMITTANCE else "reflectance"
    second, minute, hour, day, month, year = unpack("<6h", content, TIME_AT)
    (serial,) = unpack("<H", content, SERIAL_AT)
    time = f"{1900 + year}-{month + 1}-{day} {hour}:{minute:02}:{second:02}"
    return [
        Spectrum(
            values,
            (first + step * np.arange(points)).round(4),
            "nm",
            quantity,
            instrument_id=str(serial) if serial else None,
            measured_at=stated_time(time),
        )
    ]
