"""Turns the state of release 0.1.0, which tracked whole files, into a spool of rows."""

import hashlib
import io
from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

import msgspec

from app.integrations.watching.file_rows import MAX_BYTES
from app.integrations.watching.spool import LEDGER, FileState
from app.integrations.watching.taking import Taker

JOURNAL = "journal.jsonl"


class WholeFile(msgspec.Struct):
    """A copy of a file that waited to be sent."""

    name: str
    state: FileState
    content: bytes


class Sent(msgspec.Struct):
    """A file as the service last accepted it, when it held this many spectra."""

    name: str
    state: FileState
    sha256: str
    spectra: int

    def begins(self, content: bytes) -> bool:
        return hashlib.sha256(content[: self.state[0]]).hexdigest() == self.sha256


def needs_upgrade(folder: Path) -> bool:
    """Also clears what a broken-off upgrade left. Nothing is sent until one has ended."""
    is_old = (folder / JOURNAL).exists()
    for path in [folder / LEDGER, *folder.glob("*.rows")] if is_old else folder.glob("*.parcel"):
        path.unlink(missing_ok=True)
    return is_old


def upgrade(taker: Taker, task: str, files: Iterable[tuple[str, Path, FileState]]) -> None:
    folder = taker.spool.folder
    sent = _last_sent(folder / JOURNAL)
    unplaced, copies = dict(sent), sorted(folder.glob("*.parcel"))
    unknown: list[tuple[str, Callable[[], bytes]]] = []
    for path in copies:
        copy = _read_copy(path)
        if not _place(taker, unplaced, copy.name, copy.content):
            unknown.append((copy.name, partial(_content_of_copy, path)))
    for name, path, state in files:
        if state[0] <= MAX_BYTES or name in unplaced:
            with suppress(OSError):
                if name not in unplaced or not _place(taker, unplaced, name, path.read_bytes()):
                    unknown.append((name, path.read_bytes))
    _place_moved(taker, unplaced, unknown)

    options = f"{task}/{sorted(taker.fields.items())}"
    for index, copy in enumerate(map(_read_copy, copies)):
        earlier = sent.get(copy.name)
        skip = earlier.spectra if earlier and earlier.begins(copy.content) else 0
        # Only the first can have been sent without its answer having been noted.
        key = hashlib.sha256(f"{options}/{copy.name}/{skip}/".encode() + copy.content).hexdigest()
        taker.take(
            copy.name, io.BytesIO(copy.content), copy.state, whole_key=None if index else key
        )
    for path in [folder / JOURNAL, *copies]:
        path.unlink()


def _last_sent(journal: Path) -> dict[str, Sent]:
    sent = {}
    for line in journal.read_bytes().splitlines():
        # A full disk left half of a line, and the next was written straight after it.
        with suppress(msgspec.DecodeError):
            entry = msgspec.json.decode(line[line.rfind(b'{"type":') :], type=Sent)
            sent[entry.name] = entry
    return sent


def _read_copy(path: Path) -> WholeFile:
    return msgspec.msgpack.decode(path.read_bytes(), type=WholeFile)


def _place(taker: Taker, unplaced: dict[str, Sent], name: str, content: bytes) -> bool:
    """Note the rows that were sent from a file, if it still begins with them."""
    if name not in unplaced or not unplaced[name].begins(content):
        return False
    taker.note_sent(name, io.BytesIO(content), unplaced.pop(name).state)
    return True


def _place_moved(
    taker: Taker, unplaced: dict[str, Sent], unknown: list[tuple[str, Callable[[], bytes]]]
) -> None:
    """The same for files that were renamed while no watcher ran."""
    by_hash = {each.sha256: each for each in unplaced.values()}
    sizes = sorted({each.state[0] for each in unplaced.values()})
    for name, read in unknown if sizes else ():
        if name in taker.spool.by_name:
            continue
        with suppress(OSError):
            content, digest, longest = read(), hashlib.sha256(), None
            for start, end in pairwise([0, *sizes[: bisect_right(sizes, len(content))]]):
                digest.update(content[start:end])
                longest = by_hash.get(digest.hexdigest(), longest)
            if longest:
                taker.note_sent(name, io.BytesIO(content), longest.state)


def _content_of_copy(path: Path) -> bytes:
    return _read_copy(path).content
