"""Stores the records of many requests in one commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from app.errors import ConflictError, UnavailableError
from app.history.audit import read_revision
from app.history.database import Database, Row, insert_ignoring
from app.history.tables.records import idempotency_keys, predictions
from app.models.result import ModelIdentity, Result
from app.spectra.spectrum import Spectrum

encode_json = msgspec.json.Encoder().encode


class OutdatedRulesError(UnavailableError):
    """Keys, settings or models changed after these results were made, so they were not stored."""


class IdempotencyKey(NamedTuple):
    """A caller's idempotency key, with a digest of what was asked under it."""

    caller: str
    key: str
    digest: str


Claim = IdempotencyKey


@dataclass(slots=True)
class Entry:
    """One request's records and reply, which are stored whole or not at all.

    `revision` is that of the rules that were applied. `also` writes what else belongs with them.
    """

    rows: list[Row]
    reply: bytes
    revision: int | None = None
    claim: IdempotencyKey | None = None
    also: Callable[[Connection], None] | None = None


def stored_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(" ", "microseconds")[:-6]


def spectrum_rows(
    received_at: datetime,
    model: ModelIdentity,
    caller: str,
    source: str,
    spectra: Sequence[Spectrum],
    results: Sequence[Result],
) -> tuple[list[Row], bytes]:
    """Rows of `predictions`, in the order of its columns, and the reply that they make up."""
    encoded = [encode_json(result) for result in results]
    request = (
        stored_time(received_at),
        model.task,
        int(model.version),
        model.sha256,
        model.trained_on,
        caller,
        source,
    )
    rows: list[Row] = [
        (
            result.id,
            *request,
            spectrum.sample_id,
            spectrum.instrument_id,
            spectrum.lot,
            None if spectrum.measured_at is None else stored_time(spectrum.measured_at),
            result.status,
            result.verdict,
            text.decode(),
            _other_fields(spectrum),
            spectrum.values.itemsize,
            bytearray(spectrum.values),  # Which sqlite3 binds quicker than bytes.
            None if spectrum.axis is None else spectrum.axis.astype("<f8", copy=False).tobytes(),
        )
        for spectrum, result, text in zip(spectra, results, encoded, strict=True)
    ]
    return rows, encode_json({"model": model, "results": list(map(msgspec.Raw, encoded))})


def other_row(
    received_at: datetime,
    model: ModelIdentity,
    caller: str,
    source: str,
    *,
    result: dict[str, Any],
    request: dict[str, Any],
) -> Row:
    """A row of `predictions` for a measurement that is not one spectrum, such as a cube.

    `result` has the fields of a `Result`, and any more. `request` may name the sample, instrument,
    lot and time of measurement, as a spectrum does.
    """
    others = dict(request)
    measured_at = others.pop("measured_at", None)
    row = {
        **msgspec.structs.asdict(model),
        **{name: others.pop(name, None) for name in ("sample_id", "instrument_id", "lot")},
        **{name: result.get(name) for name in ("id", "status", "verdict")},
        "version": int(model.version),
        "received_at": stored_time(received_at),
        "measured_at": measured_at and stored_time(measured_at),
        "caller": caller,
        "source": source,
        "result": encode_json(result).decode(),
        "request": encode_json(others).decode(),
    }
    return tuple(row.get(column.name) for column in predictions.columns)


def _other_fields(spectrum: Spectrum) -> str | None:
    if not (spectrum.axis_unit or spectrum.quantity or spectrum.covariates):
        return None
    fields = {
        "axis_unit": spectrum.axis_unit,
        "quantity": spectrum.quantity,
        "covariates": spectrum.covariates,
    }
    return encode_json({name: value for name, value in fields.items() if value}).decode()


def write_entries(database: Database, entries: Sequence[Entry]) -> list[bytes | Exception]:
    """For each entry, the reply to send (an earlier one, for a retry) or its own failure.

    Raises `UnavailableError` where the fault is the database's.
    """
    try:
        with database.write() as connection:
            return _write(database, connection, entries)
    except UnavailableError:
        raise
    except Exception as error:
        if len(entries) == 1:
            return [error]
        # Whatever is wrong with one entry must not fail the others.
        return [write_entries(database, [entry])[0] for entry in entries]


def write_entry(database: Database, entry: Entry) -> bytes:
    (outcome,) = write_entries(database, [entry])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def first_reply(database: Database, key: IdempotencyKey) -> bytes | None:
    """The reply that was first given under this key, if any. Raises for other content."""
    with database.read() as connection:
        first = _first_uses(connection, [key]).get((key.caller, key.key))
    if first and first.digest != key.digest:
        raise _reused_key()
    return first.reply if first else None


def _write(
    database: Database, connection: Connection, entries: Sequence[Entry]
) -> list[bytes | Exception]:
    revision = read_revision(connection)
    outcomes: dict[int, bytes | Exception] = {
        index: OutdatedRulesError("The settings keep changing.", "Try again.")
        for index, entry in enumerate(entries)
        if entry.revision not in (None, revision)
    }
    keyed = {
        index: (entry.claim, entry)
        for index, entry in enumerate(entries)
        if entry.claim and index not in outcomes
    }
    if keyed:
        outcomes |= _take_keys(connection, keyed)
    new = [entry for index, entry in enumerate(entries) if index not in outcomes]
    database.insert_rows(connection, predictions, [row for entry in new for row in entry.rows])
    for entry in new:
        if entry.also:
            entry.also(connection)
    return [outcomes.get(index, entry.reply) for index, entry in enumerate(entries)]


def _take_keys(
    connection: Connection, keyed: dict[int, tuple[IdempotencyKey, Entry]]
) -> dict[int, bytes | Exception]:
    """Store each key that is new. Returns the outcomes of the entries whose key was not."""
    # In sorted order, so that two replicas cannot deadlock over the same keys.
    rows = [
        {**key._asdict(), "record_id": entry.rows[0][0], "reply": entry.reply}
        for key, entry in sorted(keyed.values(), key=lambda pair: pair[0][:2])
    ]
    taking = insert_ignoring(connection, idempotency_keys).execution_options(preserve_rowcount=True)
    if connection.execute(taking, rows).rowcount == len(rows):
        return {}
    firsts = _first_uses(connection, [key for key, _ in keyed.values()])
    return {
        index: first.reply if first.digest == key.digest else _reused_key()
        for index, (key, entry) in keyed.items()
        if (first := firsts[key.caller, key.key]).record_id != entry.rows[0][0]
    }


def _first_uses(
    connection: Connection, keys: Sequence[IdempotencyKey]
) -> dict[tuple[str, str], Any]:
    query = select(idempotency_keys).where(
        # Two lists rather than one of pairs, for which SQLite would not use the index.
        idempotency_keys.c.caller.in_({key.caller for key in keys}),
        idempotency_keys.c.key.in_({key.key for key in keys}),
    )
    return {(row.caller, row.key): row for row in connection.execute(query)}


def _reused_key() -> ConflictError:
    return ConflictError(
        "This Idempotency-Key was already used for a request with other content.",
        "Give each measurement a key of its own, and repeat it only in a retry.",
        field="Idempotency-Key",
    )
