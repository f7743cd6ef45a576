"""Runs one job, in a process of its own. The folder to work in is its argument."""

import json
import os
import shutil
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from app.calibrating.findings import Failure, Outcome, TrainedVersion
from app.calibrating.jobs import TRAINER_DIED, finish_job
from app.calibrating.plan import Plan
from app.errors import ConflictError, OvertoneError
from app.history import calibrations, training_jobs
from app.history.audit import Author
from app.history.database import connect
from app.history.training_jobs import JobRow
from app.models.store import ModelStore
from app.prediction.site import LocalSite
from app.quality.versions.adding import add_version
from training.calibration import Calibration
from training.job import calibrate
from training.trainer.inputs import Inputs, with_exclusions
from training.trainer.job_process import (
    OUTCOME_FILE,
    PREVIEW_FILE,
    PROGRESS_FILE,
    SPECTRA_FILE,
    end_with_workers,
    when_parent_ends,
)
from training.trainer.preview import make_preview
from training.wording import in_language

PROGRESS_SECONDS = 0.25
MOST_LEFT_OUT = 50


class Work:
    def __init__(self, site: LocalSite, job: JobRow, folder: Path) -> None:
        self._site, self._job, self._folder = site, job, folder
        self._plan = Plan.model_validate(job.plan)
        self._stage, self._progress_due = "", 0.0

    def run(self) -> Outcome:
        self._report("reading the files", 0, 1)
        with self._site.database.snapshot() as connection:
            task = calibrations.get_calibration(connection, self._job.calibration).task
            inputs = Inputs(connection, self._job.calibration, self._folder)
        if self._job.kind == "training":
            return Outcome(trained=self._train(inputs, task))
        preview, spectra = make_preview(inputs, task, self._plan, self._site.store)
        write(self._folder / SPECTRA_FILE, spectra)
        write(self._folder / PREVIEW_FILE, preview.model_dump_json().encode())
        return Outcome(files=inputs.found)

    def _train(self, inputs: Inputs, task: str) -> TrainedVersion:
        store = self._site.store
        job = with_exclusions(inputs.job(task, self._plan), self._plan, store)
        notes: list[str] = []
        calibration = calibrate(job, store, self._report, notes.append)
        files = calibration.files
        with self._site.database.write() as connection:
            if not training_jobs.move_job(connection, self._job.id, ["running"], "storing"):
                raise ConflictError("The training was cancelled.", code="training_cancelled")
        author = Author(self._job.actor, self._job.reason)
        numbered = partial(calibration.files_of, task)
        added = add_version(self._site, author, task, files, numbered=numbered)
        return _described(calibration, added.version, notes)

    def _report(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or time.monotonic() >= self._progress_due:
            self._stage, self._progress_due = stage, time.monotonic() + PROGRESS_SECONDS
            with suppress(PermissionError):  # On Windows, while the parent is reading it.
                write(self._folder / PROGRESS_FILE, json.dumps([stage, done / total]).encode())


def write(path: Path, content: bytes) -> None:
    """Whole or not at all, since the parent may read it at any time."""
    staging = path.with_suffix(".part")
    staging.write_bytes(content)
    staging.replace(path)


def _described(calibration: Calibration, version: str, notes: list[str]) -> TrainedVersion:
    manifest = calibration.manifest
    left_out = calibration.report.left_out[:MOST_LEFT_OUT]
    return TrainedVersion(
        **manifest.model_dump(
            include={"recipe", "trained_on", "fit_for_use", "fitness", "targets"}
        ),
        version=version,
        samples=manifest.data.samples,
        warnings=[note for note in notes if note.startswith("Warning")],
        left_out=[(name, in_language(why, "en")) for name, why in left_out],
    )


def main(folder: Path) -> None:
    id = sys.stdin.readline().strip()
    if not id:
        return shutil.rmtree(folder, ignore_errors=True)
    database = connect(os.environ["OVERTONE_DATABASE_URL"])

    def give_up() -> None:
        try:
            finish_job(database, id, Outcome(failure=TRAINER_DIED))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            end_with_workers(os.getpid())

    when_parent_ends(give_up)
    try:
        site = LocalSite(ModelStore(Path(os.environ["OVERTONE_STORE"])), database)
        with database.read() as connection:
            job = training_jobs.get_job(connection, id)
        outcome = Work(site, job, folder).run() if job else Outcome()
    except OvertoneError as error:
        outcome = Outcome(failure=Failure.of(error))
    return write(folder / OUTCOME_FILE, outcome.model_dump_json().encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
