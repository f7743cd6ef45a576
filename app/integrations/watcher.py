"""Posts each finished file of an instrument's export folder to the service, exactly once."""

import hashlib
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from app.errors import UnavailableError
from app.integrations.spool import FileState, Parcel, Sent, Spool, Taken

# Hidden files, Office's locks, and the names that programs write under before renaming.
UNFINISHED = re.compile(r"[.~].*|.*(~|\.(te?mp|part|partial|filepart|crdownload|lock))", re.I)
# These are about the file. Any other failure is about the service or the key, and is waited out.
REFUSALS = (409, 413, 422)
# A stray video or disk image must not fill the memory.
MAX_BYTES = 256 * 2**20


@dataclass
class Watcher:
    """A file is finished once it has stayed the same for `settle` seconds."""

    folder: Path
    spool: Spool
    client: httpx.Client
    task: str
    fields: Mapping[str, str]
    report: Callable[[str], object]
    pattern: str = "*"
    settle: float = 2
    _changing: dict[str, tuple[FileState, float]] = field(default_factory=dict)
    _unreadable: set[str] = field(default_factory=set)

    def collect(self) -> bool:
        """Take the files that are finished, oldest first. Says whether any are still changing."""
        now, changing = time.monotonic(), {}
        for name, path, state in sorted(self._new_files(), key=lambda each: each[2][1]):
            earlier, since = self._changing.get(name, (None, now))
            changing[name] = (state, since if state == earlier else now)
            if state == earlier and now - since >= self.settle and self._take(name, path, state):
                del changing[name]
        self._changing = changing
        return bool(changing.keys() - self._unreadable)

    def send(self) -> None:
        """Post what has been taken. Raises `UnavailableError` where that must wait."""
        for path, parcel in self.spool.parcels():
            earlier = self.spool.beginning_of(parcel) or self._before_moving(parcel)
            sent = earlier.spectra if earlier else 0
            if earlier and earlier.state[0] == len(parcel.content):
                self.spool.note_sent(parcel, sent)
            else:
                self._send_after(parcel, sent)
            path.unlink()

    @property
    def _options(self) -> str:
        return f"{self.task}/{sorted(self.fields.items())}"

    def _new_files(self) -> Iterator[tuple[str, Path, FileState]]:
        for parent, folders, files in os.walk(self.folder):
            folders[:] = [
                name
                for name in folders
                if not UNFINISHED.fullmatch(name)
                and Path(parent, name).absolute() != self.spool.folder.absolute()
            ]
            for file in files:
                if UNFINISHED.fullmatch(file) or not fnmatch(file.lower(), self.pattern.lower()):
                    continue
                path = Path(parent, file)
                name = os.fsencode(path.relative_to(self.folder)).decode(errors="backslashreplace")
                state, taken = _state(path), self.spool.taken.get(name)
                if not state or not state[0]:
                    continue
                if taken not in (Taken(name, state), Taken(name, state, self._options)):
                    yield name, path, state

    def _take(self, name: str, path: Path, state: FileState) -> bool:
        if state[0] > MAX_BYTES:
            self._refuse(name, state, f"It is larger than {MAX_BYTES // 2**20} MB.")
            return True
        try:
            content = path.read_bytes()
        except OSError as error:  # As on Windows, while its writer still holds it.
            if name not in self._unreadable:
                self.report(f"{name}: waiting until it can be read. {error.strerror}.")
            self._unreadable.add(name)
            return False
        self._unreadable.discard(name)
        if unchanged := _state(path) == state:
            self.spool.take(Parcel(name, state, content))
        return unchanged

    def _before_moving(self, parcel: Parcel) -> Sent | None:
        """A file that was renamed or moved keeps its time, and leaves its place."""
        twin = self.spool.twin_of(parcel)
        return twin if twin and _state(self.folder / twin.name) != twin.state else None

    def _send_after(self, parcel: Parcel, skip: int) -> None:
        reply = self._post(parcel, skip)
        answer = _json(reply)
        cause = str(answer.get("detail", f"HTTP {reply.status_code} from {self.client.base_url}."))
        if reply.status_code in REFUSALS:
            self._refuse(parcel.name, parcel.state, cause)
        elif "results" in answer:
            self.spool.note_sent(parcel, skip + len(answer["results"]))
            statuses = Counter(result["status"] for result in answer["results"])
            self.report(f"{parcel.name}: {', '.join(f'{n} {s}' for s, n in statuses.items())}")
        else:
            raise UnavailableError(cause)

    def _refuse(self, name: str, state: FileState, cause: str) -> None:
        self.spool.note(Taken(name, state, refused_with=self._options))
        self.report(f"{name}: refused. {cause}")

    def _post(self, parcel: Parcel, skip: int) -> httpx.Response:
        identity = f"{self._options}/{parcel.name}/{skip}/".encode()
        modified = datetime.fromtimestamp(parcel.state[1] // 10**9, UTC)
        try:
            return self.client.post(
                f"/api/v1/tasks/{quote(self.task, safe='')}/predict",
                params={**self.fields, "measured_at": modified.isoformat(), "skip": skip},
                files={"file": (Path(parcel.name).name, parcel.content)},
                headers={"Idempotency-Key": hashlib.sha256(identity + parcel.content).hexdigest()},
            )
        except httpx.HTTPError as error:
            raise UnavailableError(f"{self.client.base_url} does not answer: {error}.") from error


def _json(reply: httpx.Response) -> dict[str, Any]:
    """Empty for a reply that is not Overtone's, such as a proxy's page."""
    with suppress(ValueError):
        if isinstance(answer := reply.json(), dict):
            return answer
    return {}


def _state(path: Path) -> FileState | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns
