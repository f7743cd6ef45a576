"""Lays out new records as rows of `predictions`, before their commit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import repeat
from typing import Any

import msgspec

from app.history.contexts import Context, context_of
from app.history.ids import microseconds
from app.history.packing import StoredAxis, may_pack, pack_values, stored_axis
from app.history.tables.records import predictions
from app.models.result import ModelIdentity, Result
from app.spectra.spectrum import Floats, Spectrum
from app.text.names import name_key

SAMPLE = predictions.columns.keys().index("sample")
VALUES_PACKED_AT_ONCE = 20_000  # Few enough to stay in the processor's cache.

encode_json = msgspec.json.Encoder().encode


class NewRecord(msgspec.Struct, gc=False):
    """`values` are the row, in the driver's types. The rest is what its commit needs to know."""

    id: str
    values: list[Any]
    context_id: int
    context: Context
    axis: StoredAxis | None
    scanned_at: int
    sample_key: str | None
    lot_key: str | None
    lot: str | None
    unpacked: Floats | None  # Its values, while `pack_spectra` has yet to put them in the row.


def record_rows(
    received_at: datetime,
    model: ModelIdentity,
    caller: str,
    source: str,
    spectra: Sequence[Spectrum],
    results: Sequence[Result],
    encoded: Sequence[bytes],
    *,
    request: dict[str, Any] | None = None,
    linked_ids: Sequence[str | None] | None = None,
) -> list[NewRecord]:
    """A record for each spectrum and its result, which `encoded` has as JSON.

    `request` is given for a measurement that is no spectrum, such as a cube: it is stored beside
    the spectrum's names, in place of its values.
    """
    task, version, now = model.task, int(model.version), microseconds(received_at)
    sha256, trained_on = model.sha256, model.trained_on
    last_axis = axis = None
    records = []
    for sent, result, text, link in zip(
        spectra, results, encoded, linked_ids or repeat(None), strict=False
    ):
        sample_id, lot, instrument_id = sent.sample_id, sent.lot, sent.instrument_id
        product, claimed, stream = sent.product, sent.claimed, sent.stream
        status, verdict, timed = result.status, result.verdict, sent.measured_at is not None
        context_id, context = context_of(
            task, version, timed, instrument_id, product, claimed, stream, status, verdict
        )
        sample_key = (sample_id and name_key(sample_id)) or None
        lot_key = (lot and name_key(lot)) or None
        scanned_at = microseconds(sent.measured_at) if sent.measured_at else now
        if sent.axis is not last_axis:
            last_axis, axis = sent.axis, None if sent.axis is None else stored_axis(sent.axis)
        unpacked = sent.values if may_pack(sent.values) else None
        raw = bytearray(sent.values) if request is None and unpacked is None else None
        values = [
            result.id, now, task, version, sha256, trained_on, caller, source,
            sample_id, lot, instrument_id, product, claimed, stream, scanned_at if timed else None,
            status, verdict, link, context_id, scanned_at, sample_key, lot_key, None, None, None,
            text.decode(), _other_fields(sent, request), axis and axis.id,
            sent.values.itemsize, None, raw,
        ]  # fmt: skip
        records.append(
            NewRecord(
                result.id,
                values,
                context_id,
                context,
                axis,
                scanned_at,
                sample_key,
                lot_key,
                lot,
                unpacked,
            )
        )
    return records


def pack_spectra(records: Iterable[NewRecord]) -> None:
    """Complete the rows of long float64 spectra, which costs far less for many at once."""
    by_length: dict[int, list[tuple[NewRecord, Floats]]] = defaultdict(list)
    for each in records:
        if each.unpacked is not None:
            by_length[len(each.unpacked)].append((each, each.unpacked))
    for length, waiting in by_length.items():
        step = max(1, VALUES_PACKED_AT_ONCE // length)
        for start in range(0, len(waiting), step):
            part, spectra = zip(*waiting[start : start + step], strict=True)
            for record, packed in zip(part, pack_values(spectra), strict=True):
                record.values[-2:], record.unpacked = packed, None


def _other_fields(spectrum: Spectrum, request: dict[str, Any] | None) -> str | None:
    if not (spectrum.axis_unit or spectrum.quantity or spectrum.covariates or request):
        return None
    fields = {
        "axis_unit": spectrum.axis_unit,
        "quantity": spectrum.quantity,
        "covariates": spectrum.covariates,
        **(request or {}),
    }
    return encode_json({name: value for name, value in fields.items() if value}).decode()
