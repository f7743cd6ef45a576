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
from urllib.parse import quote

import httpx

from app.errors import UnavailableError
from app.integrations.spool import Parcel, Spool

# Hidden files, Office's locks, and the names that programs write under before renaming.
UNFINISHED = re.compile(r"[.~].*|.*(~|\.(te?mp|part|partial|filepart|crdownload|lock))", re.I)
# These are about the file. Any other failure is about the service or the key, and is waited out.
REFUSALS = (409, 413, 422)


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
    _changing: dict[str, tuple[tuple[int, int], float]] = field(default_factory=dict)

    def collect(self) -> bool:
        """Take the files that are finished, oldest first. Says whether any are still changing."""
        now, changing = time.monotonic(), {}
        for name, path, state in sorted(self._new_files(), key=lambda each: each[2][1]):
            earlier, since = self._changing.get(name, (None, now))
            changing[name] = (state, since if state == earlier else now)
            if state == earlier and now - since >= self.settle:
                # On Windows, a file that its writer still holds cannot be opened.
                with suppress(PermissionError, FileNotFoundError):
                    content = path.read_bytes()
                    if _state(path) == state:
                        self.spool.take(name, content, state[1])
                        del changing[name]
        self._changing = changing
        return bool(changing)

    def send(self) -> None:
        """Post what has been taken. Raises `UnavailableError` where that must wait."""
        for path, parcel in self.spool.parcels():
            sent_before = self.spool.taken(parcel.name).spectra if parcel.continues else 0
            answer = self._post(parcel, sent_before)
            results = answer.get("results", [])
            self.spool.settle(path, parcel.name, sent_before + len(results))
            statuses = Counter(result["status"] for result in results)
            outcome = ", ".join(f"{count} {status}" for status, count in statuses.items())
            self.report(f"{parcel.name}: {outcome or 'refused. ' + str(answer['detail'])}")

    def _new_files(self) -> Iterator[tuple[str, Path, tuple[int, int]]]:
        for parent, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if not UNFINISHED.fullmatch(name)]
            for file in files:
                if UNFINISHED.fullmatch(file) or not fnmatch(file.lower(), self.pattern.lower()):
                    continue
                path = Path(parent, file)
                name = os.fsencode(path.relative_to(self.folder)).decode(errors="backslashreplace")
                with suppress(FileNotFoundError):
                    state, taken = _state(path), self.spool.taken(name)
                    if state[0] and state != (taken.size, taken.modified_ns):
                        yield name, path, state

    def _post(self, parcel: Parcel, skip: int) -> dict[str, list[dict[str, str]]]:
        identity = f"{self.task}/{sorted(self.fields.items())}/{parcel.name}/{skip}/".encode()
        modified = datetime.fromtimestamp(parcel.modified_ns // 10**9, UTC)
        try:
            reply = self.client.post(
                f"/api/v1/tasks/{quote(self.task, safe='')}/predict",
                params={**self.fields, "measured_at": modified.isoformat(), "skip": skip},
                files={"file": (Path(parcel.name).name, parcel.content)},
                headers={"Idempotency-Key": hashlib.sha256(identity + parcel.content).hexdigest()},
            )
            answer = reply.json()
        except (httpx.HTTPError, ValueError) as error:
            raise UnavailableError(f"{self.client.base_url} does not answer: {error}.") from error
        if reply.status_code not in (200, *REFUSALS):
            raise UnavailableError(str(answer.get("detail", reply.reason_phrase)))
        return answer  # type: ignore[no-any-return]


def _state(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns
