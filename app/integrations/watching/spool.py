"""What a watcher keeps on disk: the rows that it has seen, and copies of those yet to be sent.

The ledger is a file of JSON lines, each of which is one whole step. A parcel counts only once a
line names it, so a crash or a full disk loses a step whole, and the next look repeats it.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from app.durable import replacing
from app.errors import ConflictError
from app.integrations.watching.file_rows import Resume
from app.integrations.watching.row_marks import PART, VALUES, Mark

LEDGER = "ledger.jsonl"
# The rows of so many overwritten files are remembered, in case they turn up under another name.
MOST_OVERWRITTEN = 1000
SPARE_LEDGER_BYTES = 2**20

# A file's size and the time at which it was last written, in nanoseconds.
FileState = tuple[int, int]


class Waiting(msgspec.Struct, array_like=True):
    """A row as the fields of a JSON spectrum, with its values as little-endian doubles."""

    mark: Mark
    fields: msgspec.Raw
    values: bytes


class Parcel(msgspec.Struct):
    """Rows of one file and axis, with the `fields` and `options` of the time they were taken.

    `whole_key` is the idempotency key under which an earlier release may have sent them all.
    """

    key: str
    source: int
    name: str
    fields: dict[str, str]
    options: str
    axis: bytes | None
    rows: list[Waiting]
    whole_key: str | None = None


class Seen(msgspec.Struct, tag=True, omit_defaults=True):
    """A file now holds its first `kept` rows, then `marks`. It has no name once overwritten."""

    source: int
    name: str | None
    state: FileState
    resume: Resume | None = None
    kept: int = 0
    marks: bytes = b""
    gone: bytes | None = None  # None where these have not changed.


class Packed(msgspec.Struct, tag=True):
    last_parcel: int


class Progress(msgspec.Struct, tag=True):
    """A parcel's first `done` rows are settled, and the next `batch` may be on their way."""

    parcel: int
    done: int
    batch: int


class Refused(msgspec.Struct, tag=True):
    source: int
    mark: Mark
    fields: dict[str, str]
    options: str


Entry = Seen | Packed | Progress | Refused


@dataclass
class Source:
    """A file through its renames. `gone` are rows that it once held."""

    id: int
    name: str | None = None
    state: FileState = (0, 0)
    resume: Resume | None = None
    marks: list[Mark] = field(default_factory=list)
    gone: list[Mark] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)

    @property
    def ends(self) -> set[bytes]:
        """The values of its first and last rows, by which it is found under another name."""
        rows = self.marks or self.gone
        return {mark[VALUES] for mark in rows[:1] + rows[-1:]}


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.by_name: dict[str, Source] = {}
        self.progress: dict[int, Progress] = {}
        self.last_source = self._last_parcel = 0
        self._sources: dict[int, Source] = {}
        self._overwritten: dict[int, None] = {}
        self._by_end: dict[bytes, set[int]] = defaultdict(set)
        self._ledger = folder / LEDGER
        self._ledger.touch()
        self._length = self._compacted = self._replay()
        numbers = sorted(int(path.stem) for path in folder.glob("*.rows"))
        self.waiting = dict.fromkeys(number for number in numbers if number <= self._last_parcel)
        for leftover in [*folder.glob(".*"), *map(self._path, numbers[len(self.waiting) :])]:
            if leftover.name.startswith((f".{LEDGER}.", ".0", "0")):
                leftover.unlink()

    def holding(self, marks: Iterable[Mark]) -> list[Source]:
        """The files that began or ended with the values of one of these rows, newest first."""
        found = {id for mark in marks for id in self._by_end.get(mark[VALUES], ())}
        return [self._sources[id] for id in sorted(found, reverse=True)]

    def take(self, parcels: Iterable[Parcel], *entries: Entry) -> None:
        """Keep the parcels and note the entries, or raise `OSError` having done neither."""
        numbers: list[int] = []
        try:
            for number, parcel in enumerate(parcels, self._last_parcel + 1):
                numbers.append(number)
                with replacing(self._path(number)) as staging:
                    staging.write_bytes(msgspec.msgpack.encode(parcel))
            self.note(*entries, *map(Packed, numbers[-1:]))
        except OSError:
            for number in numbers:
                self._path(number).unlink(missing_ok=True)
            raise
        self.waiting |= dict.fromkeys(numbers)

    def parcel(self, number: int) -> Parcel:
        return msgspec.msgpack.decode(self._path(number).read_bytes(), type=Parcel)

    def discard(self, number: int) -> None:
        self._path(number).unlink(missing_ok=True)
        del self.waiting[number]
        self.progress.pop(number, None)

    def note(self, *entries: Entry) -> None:
        line = msgspec.json.encode(entries) + b"\n"
        try:
            with self._ledger.open("r+b") as ledger:
                ledger.truncate(self._length)
                ledger.seek(self._length)
                ledger.write(line)
                ledger.flush()
                os.fsync(ledger.fileno())
        except OSError:
            os.truncate(self._ledger, self._length)
            raise
        self._length += len(line)
        for entry in entries:
            self._apply(entry)
        if self._length > 2 * self._compacted + SPARE_LEDGER_BYTES:
            self._compact()

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:020}.rows"

    def _replay(self) -> int:
        """Returns the length of the ledger's whole lines. A crash may have cut the last short."""
        length, decode = 0, msgspec.json.Decoder(list[Entry]).decode
        with self._ledger.open("rb") as ledger:
            for line in ledger:
                try:
                    entries = decode(line if line.endswith(b"\n") else b"")
                except msgspec.DecodeError as error:
                    if not ledger.read(1):
                        break
                    raise ConflictError(
                        "{path} is damaged, so what was sent is not known.",
                        "Restore it, or move the sent files away and delete its folder.",
                        code="damaged_ledger",
                        path=self._ledger,
                    ) from error
                for entry in entries:
                    self._apply(entry)
                length += len(line)
        return length

    def _compact(self) -> None:
        with suppress(OSError), replacing(self._ledger) as staging, staging.open("wb") as file:
            file.writelines(msgspec.json.encode([entry]) + b"\n" for entry in self._entries())
        self._length = self._compacted = self._ledger.stat().st_size

    def _entries(self) -> Iterator[Entry]:
        yield Packed(self._last_parcel)
        yield from (each for number, each in self.progress.items() if number in self.waiting)
        for source in self._sources.values():
            marks, gone = b"".join(source.marks), b"".join(source.gone)
            yield Seen(source.id, source.name, source.state, source.resume, 0, marks, gone)
            yield from source.refused

    def _apply(self, entry: Entry) -> None:
        match entry:
            case Packed():
                self._last_parcel = entry.last_parcel
            case Progress():
                self.progress[entry.parcel] = entry
            case Refused() if entry.source in self._sources:
                self._sources[entry.source].refused.append(entry)
            case Seen():
                self._see(entry)

    def _see(self, seen: Seen) -> None:
        self.last_source = max(self.last_source, seen.source)
        source = self._sources.setdefault(seen.source, Source(seen.source))
        self._unlist(source)
        source.name, source.state, source.resume = seen.name, seen.state, seen.resume
        source.marks[seen.kept :] = _split(seen.marks)
        if seen.gone is not None:
            source.gone = _split(seen.gone)
        if not seen.kept:  # It was read whole, and its refused rows were taken again.
            source.refused = []
        for end in source.ends:
            self._by_end[end].add(source.id)
        if source.name is not None:
            self.by_name[source.name] = source
            return
        self._overwritten[source.id] = None
        if len(self._overwritten) > MOST_OVERWRITTEN:
            self._unlist(self._sources.pop(next(iter(self._overwritten))))

    def _unlist(self, source: Source) -> None:
        self._overwritten.pop(source.id, None)
        if source.name is not None and self.by_name.get(source.name) is source:
            del self.by_name[source.name]
        for end in source.ends:
            self._by_end[end].discard(source.id)
            if not self._by_end[end]:
                del self._by_end[end]


def _split(joined: bytes) -> list[Mark]:
    return [joined[start : start + 3 * PART] for start in range(0, len(joined), 3 * PART)]
