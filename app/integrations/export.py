"""History as CSV or JSON Lines, newest first, a few hundred records in memory at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from app.history.database import Database
from app.history.lab_values import LabValue, lab_values_of
from app.history.records import Record, RecordFilter, scan_records
from app.history.writing import encode_json
from app.integrations.spreadsheet import csv_chunks

ABOUT = ("id", "received_at", "measured_at", "sample_id", "instrument_id", "lot")
MODEL = ("task", "version", "trained_on", "sha256")
OUTCOME = ("status", "verdict", "correction", "specification")
TARGET = ("target", "value", "unit", "low", "high", "probability", "plausible", "lab_value")

Labelled = tuple[Record, list[LabValue]]


def export_csv(database: Database, wanted: RecordFilter) -> Iterator[bytes]:
    """A row for each target of each record, so that every task has the same columns."""
    parts = (
        [row for record, values in part for row in _rows(record, values)]
        for part in labelled_records(database, wanted, with_spectra=False)
    )
    return csv_chunks([*ABOUT, *MODEL, *OUTCOME, *TARGET, "reasons"], parts)


def export_json_lines(database: Database, wanted: RecordFilter) -> Iterator[bytes]:
    """Whole records, with their spectra and lab values."""
    for part in labelled_records(database, wanted, with_spectra=True):
        yield b"".join(encode_json(whole_record(*each)) + b"\n" for each in part)


def whole_record(record: Record, values: Sequence[LabValue]) -> dict[str, Any]:
    return {**record.as_json(), "lab_values": [value.model_dump() for value in values]}


def labelled_records(
    database: Database, wanted: RecordFilter, *, with_spectra: bool
) -> Iterator[list[Labelled]]:
    chunk = 200 if with_spectra else 1000
    for records in scan_records(database, wanted, with_spectra=with_spectra, chunk=chunk):
        with database.read() as connection:
            values = lab_values_of(connection, [record.id for record in records])
        yield [(record, values.get(record.id, [])) for record in records]


def _rows(record: Record, values: Sequence[LabValue]) -> list[list[object]]:
    result = msgspec.json.decode(record.result_json)
    lab = {value.target: value.value for value in values}
    targets = [
        (name, *_cells(prediction), lab.pop(name, None))
        for name, prediction in (result["predictions"] or {}).items()
    ]
    blank = (None,) * (len(TARGET) - 3)
    # A cube has shares instead, and a rejected scan may still have its lab values.
    shares = (result.get("fractions") or {}).items()
    targets += [(name, share, "share of pixels", *blank) for name, share in shares]
    targets += [(name, None, *blank, value) for name, value in lab.items()]
    head = [
        *(getattr(record, name) for name in ABOUT),
        *(getattr(record.model, name) for name in MODEL),
        *(result.get(name) for name in OUTCOME),
    ]
    reasons = " ".join(result["reasons"])
    return [[*head, *cells, reasons] for cells in targets or [(None,) * len(TARGET)]]


def _cells(prediction: dict[str, Any]) -> tuple[object, ...]:
    if "label" not in prediction:
        return prediction["value"], prediction["unit"], *prediction["interval"], None, None
    label, plausible = prediction["label"], ", ".join(prediction["plausible"])
    return label, None, None, None, prediction["probabilities"][label], plausible
