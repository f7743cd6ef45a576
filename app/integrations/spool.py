"""What a watcher remembers: the files that it has taken, and copies of those yet to be sent."""

import hashlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from app.durable import replacing


class Taken(msgspec.Struct, frozen=True):
    """A file as it was last taken. `spectra` counts those of them that the service has."""

    name: str
    size: int = 0
    modified_ns: int = 0
    sha256: str = ""
    spectra: int = 0


class Parcel(msgspec.Struct, frozen=True):
    """`continues` marks a file that has only grown, so that its first spectra were sent before."""

    name: str
    modified_ns: int
    continues: bool
    content: bytes


class Spool:
    """Each step is on the disk before the next, and can be repeated without harm after a crash.

    Parcels are copies, so an instrument may overwrite its file while the service is down.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._journal = folder / "journal.jsonl"
        self._journal.touch()
        text = self._journal.read_bytes()
        whole = text[: text.rfind(b"\n") + 1]  # A crash may have cut the last line short.
        os.truncate(self._journal, len(whole))
        self._taken = {t.name: t for t in msgspec.json.Decoder(Taken).decode_lines(whole)}

    def taken(self, name: str) -> Taken:
        return self._taken.get(name) or Taken(name)

    def take(self, name: str, content: bytes, modified_ns: int) -> None:
        last = self.taken(name)
        sha256 = hashlib.sha256(content).hexdigest()
        if sha256 != last.sha256:
            continues = hashlib.sha256(content[: last.size]).hexdigest() == last.sha256
            with replacing(self._folder / f"{time.time_ns()}.parcel") as staging:
                staging.write_bytes(
                    msgspec.msgpack.encode(Parcel(name, modified_ns, continues, content))
                )
        self._note(Taken(name, len(content), modified_ns, sha256, last.spectra))

    def parcels(self) -> Iterator[tuple[Path, Parcel]]:
        """Oldest first."""
        for path in sorted(self._folder.glob("*.parcel")):
            yield path, msgspec.msgpack.decode(path.read_bytes(), type=Parcel)

    def settle(self, path: Path, name: str, spectra: int) -> None:
        self._note(msgspec.structs.replace(self.taken(name), spectra=spectra))
        path.unlink()

    def _note(self, taken: Taken) -> None:
        with self._journal.open("ab", buffering=0) as journal:
            journal.write(msgspec.json.encode(taken) + b"\n")
            os.fsync(journal.fileno())
        self._taken[taken.name] = taken
