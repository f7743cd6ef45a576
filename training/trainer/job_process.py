"""The child process that runs one job, as its parent sees it.

The parent sends the job's id, and the child answers in files. It runs at low priority, so it
must not hold the database's write lock for long: predictions would wait behind it.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

PROGRESS_FILE, OUTCOME_FILE = "progress.json", "outcome.json"
PREVIEW_FILE, SPECTRA_FILE = "preview.json", "spectra.bin"
THREAD_COUNTS = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# About a tenth of a contested core. At 19, a busy machine would never finish a preview.
NICENESS = 10


class JobProcess:
    """It starts its imports at once, so one that is made ahead of its job saves their time."""

    def __init__(self, database_url: str, store: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="overtone-job-"))
        environment = {
            **dict.fromkeys(THREAD_COUNTS, str(max(1, _cores() - 1))),  # One is the service's.
            **os.environ,
            "OVERTONE_DATABASE_URL": database_url,
            "OVERTONE_STORE": str(store),
            "JOBLIB_TEMP_FOLDER": str(self.folder),
        }
        command = [sys.executable, "-P", "-m", "training.trainer.work", str(self.folder)]
        if sys.platform == "win32":
            flags = subprocess.IDLE_PRIORITY_CLASS | subprocess.CREATE_NEW_PROCESS_GROUP
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, creationflags=flags
            )
        else:
            # A group, and not a session, which Linux would give a share of the CPU of its own.
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, process_group=0
            )
            niceness = int(os.environ.get("OVERTONE_TRAINER_NICENESS") or NICENESS)
            os.setpriority(os.PRIO_PGRP, self._process.pid, max(niceness, os.nice(0)))

    def begin(self, job: str) -> None:
        assert self._process.stdin
        with suppress(OSError):  # If it has died, its exit code says so.
            os.write(self._process.stdin.fileno(), f"{job}\n".encode())

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def read(self, name: str) -> bytes:
        """What the child has written under this name so far."""
        with suppress(FileNotFoundError):
            return (self.folder / name).read_bytes()
        return b""

    def end(self) -> None:
        end_with_workers(self._process.pid)
        self._process.kill()
        self._process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


def end_with_workers(pid: int) -> None:
    """End a job's process and those that its search started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGTERM)  # joblib's tracker outlives this, and frees its locks.


def when_parent_ends(act: Callable[[], None]) -> None:
    """The parent holds the other end of standard input, which closes even if it is killed."""

    def wait() -> None:
        while os.read(0, 1):
            pass
        act()

    threading.Thread(target=wait, daemon=True).start()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
