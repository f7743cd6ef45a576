"""What must hold for any bytes at all."""

import contextlib

import msgspec
import numpy as np

from app.errors import OvertoneError
from app.spectra.readers import read_lab_sheets, read_records, read_spectra
from app.spectra.readers.json_body import is_json, read_json, spectrum_as_json


def check_outcome(content):
    """A refusal, or spectra that are finite and can be sent as a request."""
    # As a lab's table, a zip would be given to the workbook library, in a process of its own.
    if not content.startswith(b"PK"):
        with contextlib.suppress(OvertoneError):
            read_records(content, max_values=100_000)
        with contextlib.suppress(OvertoneError):
            read_lab_sheets(content, "lab", [])
    try:
        spectra = read_spectra(content, "scan", max_values=100_000)
    except OvertoneError as error:
        assert len(str(error).encode()) < 2000
        return
    assert spectra
    for spectrum in spectra[:3]:
        assert np.isfinite(spectrum.values).all()
        assert is_json(content) or len(spectrum.axis) == len(spectrum.values) > 1
        read_json(msgspec.json.encode(spectrum_as_json(spectrum)))
