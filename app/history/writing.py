"""Stores the records of many requests in one commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, select

from app.errors import ConflictError, UnavailableError
from app.history.audit import read_revision
from app.history.contexts import add_contexts
from app.history.database import Database, insert_ignoring
from app.history.feed import add_to_feed
from app.history.grouping import assign_samples, regroup
from app.history.records import SENT_NAMES
from app.history.rows import NewRecord, pack_spectra, record_rows
from app.history.rows import encode_json as encode_json
from app.history.samples import note_scan_changes
from app.history.tables.records import axes, idempotency_keys, predictions
from app.models.result import ModelIdentity, Result, decode_result
from app.spectra.spectrum import Spectrum

MOST_REMEMBERED = 20_000


class OutdatedRulesError(UnavailableError):
    """Keys, settings or models changed after these results were made, so they were not stored."""


class IdempotencyKey(NamedTuple):
    """A caller's idempotency key, with a digest of what was asked under it."""

    caller: str
    key: str
    digest: str


@dataclass(slots=True)
class Entry:
    """One request's records and reply, which are stored whole or not at all.

    `revision` is that of the rules that were applied. `also` writes what else belongs with them.
    """

    rows: list[NewRecord]
    reply: bytes
    revision: int | None = None
    claim: IdempotencyKey | None = None
    also: Callable[[Connection], None] | None = None


def spectrum_rows(
    received_at: datetime,
    model: ModelIdentity,
    caller: str,
    source: str,
    spectra: Sequence[Spectrum],
    results: Sequence[Result],
    *,
    linked_ids: Sequence[str | None] | None = None,
) -> tuple[list[NewRecord], bytes]:
    """The records, and the reply that they make up."""
    encoded = [encode_json(result) for result in results]
    about = (received_at, model, caller, source)
    rows = record_rows(*about, spectra, results, encoded, linked_ids=linked_ids)
    return rows, encode_json({"model": model, "results": list(map(msgspec.Raw, encoded))})


def other_row(
    received_at: datetime,
    model: ModelIdentity,
    caller: str,
    source: str,
    *,
    result: dict[str, Any],
    request: dict[str, Any],
) -> NewRecord:
    """The record of a measurement that is not one spectrum, such as a cube.

    `result` has the fields of a `Result`, and any more. `request` may have a spectrum's names.
    """
    others = dict(request)
    described = Spectrum(np.empty(0), **{name: others.pop(name, None) for name in SENT_NAMES})
    encoded = encode_json(result)
    about = (received_at, model, caller, source)
    return record_rows(*about, [described], [decode_result(encoded)], [encoded], request=others)[0]


def write_entries(database: Database, entries: Sequence[Entry]) -> list[bytes | Exception]:
    """For each entry, the reply to send (an earlier one, for a retry) or its own failure.

    Raises `UnavailableError` where the fault is the database's.
    """
    pack_spectra(row for entry in entries for row in entry.rows)
    try:
        with database.write() as connection:
            # The contexts and axes that this connection has seen committed.
            known: set[int | str] = connection.info.setdefault("known", set())
            outcomes, records = _settle(connection, entries)
            added = _add_unknown(connection, records, known)
            _insert(database, connection, records)
            for index, entry in enumerate(entries):
                if entry.also and index not in outcomes:
                    entry.also(connection)
    except UnavailableError:
        raise
    except Exception as error:
        if len(entries) == 1:
            return [error]
        # Whatever is wrong with one entry must not fail the others.
        return [write_entries(database, [entry])[0] for entry in entries]
    if len(known) > MOST_REMEMBERED:
        known.clear()
    known |= added
    return [outcomes.get(index, entry.reply) for index, entry in enumerate(entries)]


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


def _settle(
    connection: Connection, entries: Sequence[Entry]
) -> tuple[dict[int, bytes | Exception], list[NewRecord]]:
    """The outcomes of the entries that are not to be stored, and the records of the others."""
    revision = read_revision(connection)
    outcomes: dict[int, bytes | Exception] = {
        index: OutdatedRulesError(
            "The settings keep changing.", "Try again.", code="rules_outdated"
        )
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
    return outcomes, [row for entry in new for row in entry.rows]


def _add_unknown(
    connection: Connection, records: Sequence[NewRecord], known: set[int | str]
) -> set[int | str]:
    """Store the records' contexts and axes that may be new, and return their ids."""
    contexts = {each.context_id: each.context for each in records if each.context_id not in known}
    points = dict(each.axis for each in records if each.axis and each.axis.id not in known)
    add_contexts(connection, contexts.values())
    if points:
        rows = [{"id": axis_id, "points": points[axis_id]} for axis_id in sorted(points)]
        connection.execute(insert_ignoring(connection, axes), rows)
    return {*contexts, *points}


def _insert(database: Database, connection: Connection, records: Sequence[NewRecord]) -> None:
    """Store the records, each in its sample and lot."""
    named = [each for each in records if each.sample_key or each.lot_key or each.context.stream]
    upset = assign_samples(connection, named)
    database.insert_rows(connection, predictions, [each.values for each in records])
    for series, since in upset.items():
        regroup(connection, series, since)
    note_scan_changes(connection, named)
    if records:
        add_to_feed(connection, [each.id for each in records])


def _take_keys(
    connection: Connection, keyed: dict[int, tuple[IdempotencyKey, Entry]]
) -> dict[int, bytes | Exception]:
    """Store each key that is new. Returns the outcomes of the entries whose key was not."""
    # In sorted order, so that two replicas cannot deadlock over the same keys.
    rows = [
        {**key._asdict(), "record_id": entry.rows[0].id, "reply": entry.reply}
        for key, entry in sorted(keyed.values(), key=lambda pair: pair[0][:2])
    ]
    taking = insert_ignoring(connection, idempotency_keys).execution_options(preserve_rowcount=True)
    if connection.execute(taking, rows).rowcount == len(rows):
        return {}
    firsts = _first_uses(connection, [key for key, _ in keyed.values()])
    return {
        index: first.reply if first.digest == key.digest else _reused_key()
        for index, (key, entry) in keyed.items()
        if (first := firsts[key.caller, key.key]).record_id != entry.rows[0].id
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
        code="idempotency_key_reused",
        field="Idempotency-Key",
    )
