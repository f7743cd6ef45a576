"""How jobs end, and the presence that tells a trainer at work from one that has died."""

import hashlib
import time
import uuid
from contextlib import suppress

from app.calibrating.findings import Failure, Outcome
from app.errors import UnavailableError
from app.history import calibrations, training_jobs
from app.history.database import Database
from app.history.training_jobs import HEARTBEAT_SECONDS, TAKEN, JobRow

TRAINER_DIED = Failure(
    cause="The trainer stopped without warning, before this was finished.",
    fix="Check that it is running, then try again.",
    code="trainer_died",
)


class Presence:
    """A trainer's row in the database. Its jobs count as abandoned once that is old."""

    def __init__(self, database: Database) -> None:
        self.id = uuid.uuid4().hex
        self._database = database
        self._due = 0.0

    def renew(self) -> None:
        if time.monotonic() >= self._due:
            with self._database.write() as connection:
                training_jobs.record_heartbeat(connection, self.id)
            self._due = time.monotonic() + HEARTBEAT_SECONDS

    def close(self) -> None:
        with suppress(UnavailableError), self._database.write() as connection:
            training_jobs.delete_trainer(connection, self.id)


def finish_job(database: Database, id: str, outcome: Outcome) -> None:
    with database.write() as connection:
        state: training_jobs.JobState = "failed" if outcome.failure else "done"
        training_jobs.move_job(
            connection, id, TAKEN, state, outcome=outcome.model_dump(mode="json")
        )


def finish_preview(
    database: Database, job: JobRow, outcome: Outcome, preview: bytes, spectra: bytes
) -> None:
    """Make this the calibration's preview, unless a later one has been asked for."""
    id, keys = job.calibration, {job.id, spectra_key := hashlib.sha256(spectra).hexdigest()}
    with database.read() as connection:
        unchanged = calibrations.get_calibration(connection, id).spectra == spectra_key
    contents = {job.id: preview} | ({} if unchanged else {spectra_key: spectra})
    calibrations.store_contents(database, id, contents)
    with database.write() as connection:
        before = calibrations.get_calibration(connection, id, locked=True)
        earlier = {key for key in (before.preview, before.spectra) if key}
        if not training_jobs.move_job(connection, job.id, TAKEN, "done"):
            calibrations.delete_contents(connection, id, keys - earlier)
            return
        for file in calibrations.list_files(connection, id):
            if found := outcome.files.get(file.id):
                role = file.role or found.role
                calibrations.update_file(connection, file.id, role=role, found=found.model_dump())
        calibrations.update_calibration(connection, id, preview=job.id, spectra=spectra_key)
        calibrations.delete_contents(connection, id, earlier - keys)


def fail_abandoned_jobs(database: Database) -> None:
    with database.read() as connection:
        abandoned = training_jobs.abandoned_jobs(connection)
    for job in abandoned:
        finish_job(database, job.id, Outcome(failure=TRAINER_DIED))
