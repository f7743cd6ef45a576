"""The scans that a transfer was derived from, kept so that it can be derived again."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection, select

from app.history.tables.quality import transfer_samples
from app.spectra.readers.json_body import read_json, spectrum_as_json
from app.spectra.spectrum import Spectrum


def insert_transfer_samples(
    connection: Connection, reference: Sequence[Spectrum], instrument: Sequence[Spectrum]
) -> int:
    row = {"reference": _encode(reference), "instrument": _encode(instrument)}
    key = connection.execute(transfer_samples.insert(), row).inserted_primary_key
    assert key is not None
    return int(key[0])


def get_transfer_samples(
    connection: Connection, samples_id: int
) -> tuple[list[Spectrum], list[Spectrum]]:
    """The reference instrument's scans, and the other's."""
    row = connection.execute(select(transfer_samples).filter_by(id=samples_id)).one()
    return read_json(row.reference.encode()), read_json(row.instrument.encode())


def _encode(spectra: Sequence[Spectrum]) -> str:
    return msgspec.json.encode({"spectra": [spectrum_as_json(each) for each in spectra]}).decode()
