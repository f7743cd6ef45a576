"""What a watcher remembers: the files that it has taken, and copies of those yet to be sent."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from app.durable import replacing

# A file's size and the time at which it was last written, in nanoseconds.
FileState = tuple[int, int]


class Parcel(msgspec.Struct, frozen=True):
    name: str
    state: FileState
    content: bytes


class Taken(msgspec.Struct, frozen=True, tag=True):
    """A file as it was last copied. If it was refused, with which of the watcher's options."""

    name: str
    state: FileState
    refused_with: str | None = None


class Sent(msgspec.Struct, frozen=True, tag=True):
    """A file as the service last accepted it, when it held this many spectra."""

    name: str
    state: FileState
    sha256: str
    spectra: int


class Spool:
    """Each step is on the disk before the next, and can be repeated without harm after a crash.

    Parcels are copies, so an instrument may overwrite its file while the service is down.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.taken: dict[str, Taken] = {}
        self._sent: dict[str, Sent] = {}
        self._by_content: dict[tuple[str, FileState], Sent] = {}
        last = max((int(path.stem) for path in folder.glob("*.parcel")), default=0)
        self._numbers = itertools.count(last + 1)
        self._journal = folder / "journal.jsonl"
        self._journal.touch()
        text = self._journal.read_bytes()
        whole = text[: text.rfind(b"\n") + 1]  # A crash may have cut the last line short.
        os.truncate(self._journal, len(whole))
        for entry in msgspec.json.Decoder(Taken | Sent).decode_lines(whole):
            self._remember(entry)

    def take(self, parcel: Parcel) -> None:
        with replacing(self.folder / f"{next(self._numbers):020}.parcel") as staging:
            staging.write_bytes(msgspec.msgpack.encode(parcel))
        self.note(Taken(parcel.name, parcel.state))

    def parcels(self) -> Iterator[tuple[Path, Parcel]]:
        """Oldest first."""
        for path in sorted(self.folder.glob("*.parcel")):
            yield path, msgspec.msgpack.decode(path.read_bytes(), type=Parcel)

    def beginning_of(self, parcel: Parcel) -> Sent | None:
        """What the service has of this file, if it is the same since or has only grown."""
        sent = self._sent.get(parcel.name)
        return sent if sent and sent.sha256 == _sha256(parcel.content[: sent.state[0]]) else None

    def twin_of(self, parcel: Parcel) -> Sent | None:
        """A file that was sent under any name with this content and time."""
        return self._by_content.get((_sha256(parcel.content), parcel.state))

    def note_sent(self, parcel: Parcel, spectra: int) -> None:
        self.note(Sent(parcel.name, parcel.state, _sha256(parcel.content), spectra))

    def note(self, entry: Taken | Sent) -> None:
        with self._journal.open("ab", buffering=0) as journal:
            journal.write(msgspec.json.encode(entry) + b"\n")
            os.fsync(journal.fileno())
        self._remember(entry)

    def _remember(self, entry: Taken | Sent) -> None:
        if isinstance(entry, Taken):
            self.taken[entry.name] = entry
        else:
            self._sent[entry.name] = self._by_content[entry.sha256, entry.state] = entry


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
