"""Records with their lab values, as exports and archives write them."""

from collections.abc import Iterator, Sequence
from typing import Any

from app.history.database import Database
from app.history.lab_values import LabValue, lab_values_of
from app.history.records import Record, RecordFilter, scan_records


def labelled_records(
    database: Database, wanted: RecordFilter, *, with_spectra: bool
) -> Iterator[list[tuple[Record, list[LabValue]]]]:
    """Each matching record with its lab values, newest first, in chunks."""
    chunk = 200 if with_spectra else 1000
    for records in scan_records(database, wanted, with_spectra=with_spectra, chunk=chunk):
        with database.read() as connection:
            values = lab_values_of(connection, [record.id for record in records])
        yield [(record, values.get(record.id, [])) for record in records]


def whole_record(record: Record, values: Sequence[LabValue]) -> dict[str, Any]:
    return {**record.as_json(), "lab_values": [value.model_dump() for value in values]}
