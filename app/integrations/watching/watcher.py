"""Looks through a folder for files that have changed, and keeps looking while rows are sent."""

import hashlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import httpx

from app.integrations.watching.reports import Reports
from app.integrations.watching.sending import Request, Sender
from app.integrations.watching.spool import FileState, Spool
from app.integrations.watching.taking import Taker, state_of
from app.integrations.watching.upgrade import needs_upgrade, upgrade

# Hidden files, Office's locks, and the names that programs write under before renaming.
UNFINISHED = re.compile(r"[.~].*|.*(~|\.(te?mp|part|partial|filepart|crdownload|lock))", re.I)
POLL_SECONDS = 0.5


class Changing(NamedTuple):
    """A file that has had this state since one time, and has waited to be read since another."""

    state: FileState
    steady_since: float
    due_since: float


class Watcher:
    """A file is finished once it has stayed the same for `settle` seconds.

    A table that never does, since rows keep coming, has its whole lines taken that often.
    """

    def __init__(
        self,
        folder: Path,
        state: Path,
        client: httpx.Client,
        task: str,
        fields: Mapping[str, str],
        say: Callable[[str], object],
        *,
        pattern: str = "*",
        settle: float = 2,
    ) -> None:
        self.reports = Reports(say)
        self._folder, self._state = folder, state.absolute()
        self._pattern, self._settle = pattern.lower(), settle
        self._changing: dict[str, Changing] = {}
        self._stuck: dict[str, str] = {}
        self._next_look = 0.0
        is_old = needs_upgrade(state)
        self.spool = Spool(state)
        given = repr([task, sorted(fields.items()), client.headers.get("Authorization")])
        options = hashlib.sha256(given.encode()).hexdigest()[:16]
        self._taker = Taker(folder, self.spool, fields, options, self.reports)
        self.send = Sender(self.spool, client, task, self.reports, self._while_collecting).send
        if is_old:
            upgrade(self._taker, task, self._files())

    @property
    def is_stuck(self) -> bool:
        """Whether a file could not be read, or its rows could not be kept."""
        return bool(self._stuck)

    @property
    def seconds_to_next_look(self) -> float:
        return max(0, self._next_look - time.monotonic())

    def collect(self) -> bool:
        """Take the new rows of the files, oldest first. Says whether any file is still changing."""
        now, changing = time.monotonic(), {}
        due = [each for each in self._files() if self._taker.is_due(each[0], each[2])]
        # A folder of very many files is looked through less often, to leave the PC its time.
        self._next_look = now + max(POLL_SECONDS, 5 * (time.monotonic() - now))
        for name, path, state in sorted(due, key=lambda each: each[2][1]):
            before = self._changing.get(name)
            is_steady = before is not None and before.state == state
            due_since = before.due_since if before else now
            seen = before if before and is_steady else Changing(state, now, due_since)
            finished = is_steady and now - seen.steady_since >= self._settle
            if finished or (before and not is_steady and now - seen.due_since >= self._settle):
                if self._take(name, path, state, finished) and finished:
                    continue
                seen = seen._replace(due_since=now)
            changing[name] = seen
        self._changing = changing
        self._stuck = {name: why for name, why in self._stuck.items() if name in changing}
        return bool(changing.keys() - self._stuck.keys())

    def _take(self, name: str, path: Path, state: FileState, finished: bool) -> bool:
        try:
            with path.open("rb") as file:
                self._taker.take(name, file, state, finished=finished)
        except OSError as error:  # As when its writer holds it on Windows, or the disk is full.
            if self._stuck.get(name) != (why := str(error.strerror)):
                self.reports.say(f"{name}: waiting until it can be taken. {why}.")
            self._stuck[name] = why
            return False
        self._stuck.pop(name, None)
        return True

    def _files(self) -> Iterator[tuple[str, Path, FileState]]:
        for parent, folders, files in os.walk(self._folder):
            folders[:] = [
                name
                for name in folders
                if not UNFINISHED.fullmatch(name) and Path(parent, name).absolute() != self._state
            ]
            inner = Path(parent).relative_to(self._folder)
            for file in files:
                if not UNFINISHED.fullmatch(file) and fnmatch(file.lower(), self._pattern):
                    path = Path(parent, file)
                    if (state := state_of(path)) and state[0]:
                        yield (
                            os.fsencode(inner / file).decode(errors="backslashreplace"),
                            path,
                            state,
                        )

    def _while_collecting(self, request: Request) -> httpx.Response:
        """A service that hangs must not let the instrument overwrite a file unseen."""
        answer: Future[httpx.Response] = Future()

        def perform() -> None:
            try:
                answer.set_result(request())
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=perform, daemon=True).start()
        while not wait([answer], self.seconds_to_next_look).done:
            self.collect()
        return answer.result()
