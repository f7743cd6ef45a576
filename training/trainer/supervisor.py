"""Takes jobs from the database, gives each a process, and records how it goes and how it ends."""

import json
import signal
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from app.calibrating.findings import Failure, Outcome
from app.calibrating.jobs import Presence, finish_job, finish_preview
from app.errors import NotFoundError, UnavailableError
from app.history import training_jobs
from app.history.database import Database
from app.history.training_jobs import TAKEN, JobKind, JobRow
from training.trainer.job_process import (
    OUTCOME_FILE,
    PREVIEW_FILE,
    PROGRESS_FILE,
    SPECTRA_FILE,
    JobProcess,
)

BUSY_LOOK_SECONDS, IDLE_LOOK_SECONDS = 0.1, 1.0
# For this long after a job, a chemist is probably still at work, so a process is kept ready.
BUSY_SECONDS = 180
PROGRESS_SECONDS = 1.0
STORING_SECONDS = 20


@dataclass
class RunningJob:
    job: JobRow
    process: JobProcess
    progress: bytes = b""
    progress_due: float = 0.0


class Supervisor:
    """Runs one job of each kind at a time, so that no preview waits for a training."""

    def __init__(self, database: Database, database_url: str, store: Path) -> None:
        self._database = database
        self._site = database_url, store
        self._presence = Presence(database)
        self._running: dict[JobKind, RunningJob] = {}
        self._ready: JobProcess | None = None

    def run(self, stopping: threading.Event, *, until_idle: bool = False) -> None:
        busy_until = time.monotonic() + BUSY_SECONDS
        with closing(self._presence), closing(self):
            while not stopping.is_set():
                try:
                    self._presence.renew()
                    self._tend_all()
                    self._take_jobs()
                except UnavailableError as error:
                    print(error, file=sys.stderr, flush=True)
                    stopping.wait(IDLE_LOOK_SECONDS)
                if self._running:
                    busy_until = time.monotonic() + BUSY_SECONDS
                if not (busy := time.monotonic() < busy_until):
                    self._end_ready()
                    if until_idle:
                        return
                stopping.wait(BUSY_LOOK_SECONDS if busy else IDLE_LOOK_SECONDS)

    def close(self) -> None:
        """Unfinished jobs wait for the next trainer, but a model that is being stored is kept."""
        self._end_ready()
        deadline = time.monotonic() + STORING_SECONDS
        with suppress(UnavailableError):
            for running in self._running.values():
                with self._database.write() as connection:
                    training_jobs.move_job(
                        connection,
                        running.job.id,
                        ["running"],
                        "waiting",
                        stage=None,
                        progress=None,
                    )
            while self._running and time.monotonic() < deadline:
                self._tend_all()
                time.sleep(BUSY_LOOK_SECONDS)
        for running in self._running.values():
            running.process.end()

    def _end_ready(self) -> None:
        if self._ready:
            self._ready.end()
        self._ready = None

    def _take_jobs(self) -> None:
        with self._database.read() as connection:
            waiting = training_jobs.list_jobs(connection, state="waiting")
        for job in waiting:
            if job.kind not in self._running and self._claim(job):
                if self._ready and self._ready.exit_code is not None:
                    self._end_ready()
                process, self._ready = self._ready or JobProcess(*self._site), None
                process.begin(job.id)
                self._running[job.kind] = RunningJob(job, process)

    def _claim(self, job: JobRow) -> bool:
        with self._database.write() as connection:
            trainer = self._presence.id
            return training_jobs.move_job(
                connection, job.id, ["waiting"], "running", trainer=trainer
            )

    def _tend_all(self) -> None:
        for kind, running in list(self._running.items()):
            if not self._tend(running):
                running.process.end()
                del self._running[kind]

    def _tend(self, running: RunningJob) -> bool:
        """Record the job's news, and say whether it goes on."""
        process, id = running.process, running.job.id
        with self._database.read() as connection:
            job = training_jobs.get_job(connection, id)
        if job is None or job.state not in TAKEN or job.trainer != self._presence.id:
            return False
        exit_code = process.exit_code  # Read first: the outcome is written before the exit.
        if written := process.read(OUTCOME_FILE):
            self._finish(running, Outcome.model_validate_json(written))
            self._ready = self._ready or JobProcess(*self._site)
            return False
        if exit_code is not None:
            finish_job(self._database, id, Outcome(failure=_death(exit_code)))
            return False
        progress = process.read(PROGRESS_FILE)
        if progress != running.progress and time.monotonic() >= running.progress_due:
            with self._database.write() as connection:
                training_jobs.record_progress(connection, id, *json.loads(progress))
            running.progress, running.progress_due = progress, time.monotonic() + PROGRESS_SECONDS
        return True

    def _finish(self, running: RunningJob, outcome: Outcome) -> None:
        if preview := running.process.read(PREVIEW_FILE):
            with suppress(NotFoundError):  # The calibration was deleted meanwhile.
                spectra = running.process.read(SPECTRA_FILE)
                finish_preview(self._database, running.job, outcome, preview, spectra)
        else:
            finish_job(self._database, running.job.id, outcome)


def stop_on_signals(stopping: threading.Event) -> None:
    for each in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since the handler may interrupt a wait that holds the event's lock.
        signal.signal(each, lambda *_: threading.Thread(target=stopping.set).start())


def _death(exit_code: int) -> Failure:
    if exit_code < 0:
        cause = f"The job's process was killed by signal {-exit_code}."
        fix = "It may have run out of memory. Give the trainer more, or use fewer scans."
    else:
        cause, fix = "The job's process failed unexpectedly.", "The trainer's log has the details."
    return Failure(cause=cause, fix=fix, code="job_died")
