"""Moves old records into a file. Nothing is deleted until that file is on the disk.

An archived record leaves history and loses its spectrum, which is most of its size. Its result
stays, so that samples, lots, charts and baselines are the same afterwards.
"""

import gzip
import hashlib
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path

import msgspec
from pydantic import JsonValue
from sqlalchemy import Connection, exists, select, tuple_

from app.durable import replacing
from app.errors import ConflictError, NotFoundError
from app.history.audit import Author, record_change
from app.history.cube_maps import get_map
from app.history.database import Database, in_parts
from app.history.marks import mark_archived
from app.history.records import RecordFilter
from app.history.tables.records import idempotency_keys, predictions
from app.history.whole_records import labelled_records, whole_record
from app.history.writing import encode_json

RECORDS_LOOKED_AT = 20_000
KEYS_A_COMMIT = 500


class _Archived(msgspec.Struct):
    id: str


def archive(
    database: Database,
    author: Author,
    wanted: RecordFilter,
    path: Path,
    moved: Callable[[int], object],
    in_use: Callable[[Connection, list[str]], Collection[str]],
) -> int:
    """Write the records as gzipped JSON Lines, mark those archived, and return how many they were.

    `in_use` picks, from some of their ids, those whose spectra must stay in the database as well.
    """
    if path.exists():
        raise ConflictError(
            "{path} exists, and may be all that is left of other records.",
            "Name a new file.",
            code="archive_exists",
            path=path,
        )
    with replacing(path, private=True) as staging:
        with gzip.open(staging, "wb", compresslevel=1) as file:
            file.writelines(_lines(database, wanted))
        count = sum(1 for _ in _ids_in(staging))
        if not count:
            raise NotFoundError(
                "No record is that old, so nothing was archived.", code="nothing_to_archive"
            )
    with path.open("rb") as written:
        sha256 = hashlib.file_digest(written, "sha256").hexdigest()
    about: JsonValue = {"records": count, "before": str(wanted.until), "sha256": sha256}
    with database.write() as connection:
        record_change(
            connection, author, "history.archive", task=wanted.task, subject=path.name, after=about
        )
    # The ids are read back from the file, so that only what it holds can be deleted.
    ids = _ids_in(path)
    while many := list(islice(ids, RECORDS_LOOKED_AT)):
        with database.read() as connection:
            keep = in_use(connection, many)
        for part in in_parts(many):
            with database.write() as connection:
                mark_archived(connection, part, keep=keep)
            moved(len(part))
    _remove_spent_keys(database)
    return count


def _lines(database: Database, wanted: RecordFilter) -> Iterator[bytes]:
    for part in labelled_records(database, wanted, with_spectra=True):
        for record, values in part:
            whole = whole_record(record, values)
            if record.source == "cube":
                with database.read() as connection:
                    whole["map_png"] = get_map(connection, record.id)
            yield encode_json(whole) + b"\n"


def _ids_in(path: Path) -> Iterator[str]:
    with gzip.open(path, "rb") as file:
        for line in file:
            yield msgspec.json.decode(line, type=_Archived).id


def _remove_spent_keys(database: Database) -> None:
    """Delete the idempotency keys of archived records, a few in each commit."""
    columns = idempotency_keys.c
    name = tuple_(columns.caller, columns.key)
    spent = (
        select(columns.caller, columns.key)
        .where(exists().where(predictions.c.id == columns.record_id, predictions.c.archived))
        .order_by(columns.caller, columns.key)
        .limit(KEYS_A_COMMIT)
    )
    last: tuple[str, ...] = ("", "")
    while True:
        with database.read() as connection:
            found = connection.execute(spent.where(name > last)).all()
        if not found:
            return
        with database.write() as connection:
            for caller, key in found:
                connection.execute(idempotency_keys.delete().filter_by(caller=caller, key=key))
        last = tuple(found[-1])
