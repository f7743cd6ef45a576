"""History as CSV or JSON Lines, newest first, a few hundred records in memory at a time."""

from collections.abc import Iterator, Sequence

import msgspec

from app.history.database import Database
from app.history.lab_values import LabValue
from app.history.records import Record, RecordFilter
from app.history.whole_records import labelled_records, whole_record
from app.history.writing import encode_json
from app.integrations.spreadsheet import csv_chunks
from app.models.targets import Cells

ABOUT = ("id", "received_at", "measured_at", "sample_id", "instrument_id", "lot")
MODEL = ("task", "version", "trained_on", "sha256")
OUTCOME = ("status", "verdict", "correction", "specification")
TARGET = ("target", *Cells._fields, "lab_value")
# These stand last, so that the columns of release 0.1.0 keep their places.
LATER = ("product", "claimed", "stream", "linked_id", "voided_at", "voided_by", "void_reason")


def export_csv(database: Database, wanted: RecordFilter) -> Iterator[bytes]:
    """A row for each target of each record, so that every task has the same columns."""
    parts = (
        [row for record, values in part for row in _rows(record, values)]
        for part in labelled_records(database, wanted, with_spectra=False)
    )
    return csv_chunks([*ABOUT, *MODEL, *OUTCOME, *TARGET, "reasons", *LATER], parts)


def export_json_lines(database: Database, wanted: RecordFilter) -> Iterator[bytes]:
    """Whole records, with their spectra and lab values."""
    for part in labelled_records(database, wanted, with_spectra=True):
        yield b"".join(encode_json(whole_record(*each)) + b"\n" for each in part)


def _rows(record: Record, values: Sequence[LabValue]) -> list[list[object]]:
    result = record.result
    cells = {name: prediction.cells() for name, prediction in (result.predictions or {}).items()}
    if record.source == "cube":
        shares = msgspec.json.decode(record.result_json).get("fractions", {})
        cells |= {name: Cells(share, "share of pixels") for name, share in shares.items()}
    lab = {value.target: value.value for value in values}
    # A rejected scan has no predictions, but may have lab values.
    names = list(cells | lab) or [""]
    targets = [(name, *cells.get(name, Cells()), lab.get(name)) for name in names]
    head = [
        *(getattr(record, name) for name in ABOUT),
        *(getattr(record.model, name) for name in MODEL),
        *(getattr(result, name) for name in OUTCOME),
    ]
    void = msgspec.structs.astuple(record.void) if record.void else (None,) * 3
    later = (record.product, record.claimed, record.stream, record.linked_id)
    tail = [" ".join(result.reasons), *later, *void]
    return [[*head, *each, *tail] for each in targets]
