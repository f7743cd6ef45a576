"""A calibration in the making: its files, its plan, and the trainings that were asked for."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.calibrating.findings import Failure, FileContents, FileRole, Outcome, TrainedVersion
from app.calibrating.jobs import fail_abandoned_jobs
from app.calibrating.plan import Plan, plan_like
from app.errors import (
    BrokenModelError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
)
from app.history import calibrations, training_jobs
from app.history.audit import Author
from app.history.calibrations import CalibrationRow, FileRow
from app.history.database import Database
from app.history.ids import new_ids, time_of
from app.history.training_jobs import UNFINISHED, JobRow, JobState
from app.integrations.training_table import GROUP_COLUMN, TrainingTable
from app.models.store import check_task_name
from app.prediction.site import Site
from app.spectra.readers.bundles import is_clutter
from app.text.names import check_text, find_name, name_key

MB = 2**20
MOST_CALIBRATIONS = 100
MOST_FILES = 5000
MOST_BYTES = 256 * MB
HISTORY_FILE = "history.csv"
# The trainer writes each file under its name, on any system.
NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]')
LONGEST_FILE_NAME_BYTES = 255


class CalibrationFile(BaseModel):
    id: str
    name: str
    size: int
    role: FileRole | None = Field(description="Null until a trainer has read the file.")
    found: FileContents | None


class Job(BaseModel):
    id: str
    state: JobState
    asked_at: datetime
    changed_at: datetime = Field(description="When it entered its state.")
    actor: str
    excluded: int
    stage: str | None
    progress: float | None = Field(description="Of the stage, from 0 to 1.")
    failure: Failure | None
    trained: TrainedVersion | None


class CalibrationSummary(BaseModel):
    id: str
    task: str
    created_by: str
    changed_at: datetime
    size: int = Field(description="Of its files, in bytes.")
    trainings: list[Job] = Field(description="Newest first.")


class Calibrations(BaseModel):
    items: list[CalibrationSummary]
    has_trainer: bool


class Workspace(CalibrationSummary):
    version: int = Field(description="Of the plan, for `based_on`.")
    plan: Plan
    files: list[CalibrationFile]
    reading: Job | None = Field(description="The job that makes the preview.")
    preview: str | None = Field(description="Changes when the preview does.")
    spectra: str | None = Field(description="Changes when the preview's spectra do.")
    serving: str | None = Field(description="The task's serving version, if it has one.")
    has_trainer: bool


class TakenHistory(BaseModel):
    scans: int
    simulated: int
    left_out: dict[str, int] = Field(description="How many scans, by cause.")


def create_workspace(site: Site, actor: str, task: str) -> str:
    check_task_name(task)
    plan = Plan()
    if known := find_name(task, site.store.tasks()):
        task = known
        with suppress(BrokenModelError):
            plan = plan_like(site.store.manifest(task))
    with site.database.write() as connection:
        if len(calibrations.list_calibrations(connection)) >= MOST_CALIBRATIONS:
            raise ConflictError(
                "There are already {limit} calibrations.",
                "Delete some. The models that they made are kept.",
                code="too_many_calibrations",
                limit=MOST_CALIBRATIONS,
            )
        return calibrations.add_calibration(connection, task, actor, plan.model_dump())


def list_workspaces(database: Database) -> Calibrations:
    fail_abandoned_jobs(database)
    with database.read() as connection:
        items = [
            _summary(connection, row, calibrations.list_files(connection, row.id))
            for row in calibrations.list_calibrations(connection)
        ]
        return Calibrations(items=items, has_trainer=training_jobs.has_trainer(connection))


def get_workspace(site: Site, id: str) -> Workspace:
    fail_abandoned_jobs(site.database)
    with site.database.snapshot() as connection:
        row = calibrations.get_calibration(connection, id)
        files = calibrations.list_files(connection, id)
        summary = _summary(connection, row, files)
        previews = training_jobs.list_jobs(connection, calibration=id, kind="preview")
        has_trainer = training_jobs.has_trainer(connection)
    serving = None
    with suppress(NotFoundError, BrokenModelError):
        serving = str(site.store.pointer(row.task).version)
    return Workspace(
        **dict(summary),
        version=row.version,
        plan=Plan.model_validate(row.plan),
        files=[CalibrationFile.model_validate(vars(each)) for each in files],
        reading=_job(previews[-1]) if previews else None,
        preview=row.preview,
        spectra=row.spectra,
        serving=serving,
        has_trainer=has_trainer,
    )


def delete_workspace(database: Database, id: str) -> None:
    """This also ends its jobs. The versions that it made stay in the store."""
    with database.write() as connection:
        calibrations.get_calibration(connection, id, locked=True)
        calibrations.delete_calibration(connection, id)


def read_preview(database: Database, id: str, part: Literal["preview", "spectra"]) -> bytes:
    with database.snapshot() as connection:
        if (key := getattr(calibrations.get_calibration(connection, id), part)) is None:
            raise NotFoundError("The files have not been read yet.", code="no_preview")
        return b"".join(calibrations.read_content(connection, id, key))


def save_plan(database: Database, id: str, plan: Plan, based_on: int | None) -> None:
    with database.write() as connection:
        row = calibrations.get_calibration(connection, id, locked=True)
        if based_on not in (None, row.version):
            raise ConflictError(
                "Someone else has changed this calibration meanwhile.",
                "Look at it as it is now, and make your change again.",
                code="calibration_changed",
                field="based_on",
            )
        _change_plan(connection, row, plan)


def read_again(database: Database, id: str) -> None:
    with database.write() as connection:
        _ask_for_preview(connection, calibrations.get_calibration(connection, id, locked=True))


def add_files(
    database: Database, id: str, uploads: Sequence[tuple[bytes, str]], *, replace: bool = False
) -> None:
    """All of them or none. With `replace`, each takes the place of any that has its name."""
    ids = new_ids(len(uploads))[1]
    files = [
        FileRow(key, id, _file_name(name), len(content))
        for key, (content, name) in zip(ids, uploads, strict=True)
    ]
    with database.read() as connection:  # Before the bytes are stored, and again after.
        calibrations.get_calibration(connection, id)
        _check_not_training(connection, id)
        _make_room(calibrations.list_files(connection, id), files, replace=replace)
    try:
        contents = {key: content for key, (content, _) in zip(ids, uploads, strict=True)}
        calibrations.store_contents(database, id, contents)
        with _changing_files(database, id) as (connection, present):
            calibrations.delete_files(connection, id, _make_room(present, files, replace=replace))
            calibrations.add_file_rows(connection, files)
    except (ConflictError, TooLargeError):
        with database.write() as connection:
            calibrations.delete_contents(connection, id, ids)
        raise


def change_files(database: Database, id: str, ids: Collection[str], role: FileRole | None) -> None:
    """Give files another role, or with None delete them."""
    with _changing_files(database, id) as (connection, present):
        if not set(ids) <= {each.id for each in present}:
            raise NotFoundError("The calibration has no such file.", code="no_calibration_file")
        if role is None:
            calibrations.delete_files(connection, id, ids)
        for each in ids if role else ():
            calibrations.update_file(connection, each, role=role)


def take_history(
    site: Site,
    id: str,
    *,
    instrument_id: str | None,
    product: str | None,
    rejected: bool,
    extend: bool,
) -> TakenHistory:
    """Add the task's scans that have lab values as a file, in place of any taken before."""
    with site.database.read() as connection:
        task = calibrations.get_calibration(connection, id).task
    table = TrainingTable(
        site, task, instrument_id=instrument_id, product=product, rejected=rejected
    )
    content = bytearray()
    for chunk in table:
        content += chunk
        _check_size(len(content))
    if not table.written:
        raise InvalidInputError(
            "The history of {task} has no scans with lab values to train on.",
            " ".join(table.left_out) or "Enter lab values for some scans first.",
            code="no_history_to_train_on",
            task=task,
        )
    add_files(site.database, id, [(bytes(content), HISTORY_FILE)], replace=True)
    with site.database.write() as connection:
        row = calibrations.get_calibration(connection, id, locked=True)
        plan = Plan.model_validate(row.plan)
        changes = {"group": plan.group or GROUP_COLUMN, "extend": extend}
        _change_plan(connection, row, plan.model_copy(update=changes))
    return TakenHistory(scans=table.written, simulated=table.simulated, left_out=table.left_out)


def start_training(database: Database, author: Author, id: str) -> None:
    fail_abandoned_jobs(database)
    with database.write() as connection:
        row = calibrations.get_calibration(connection, id, locked=True)
        _check_not_training(connection, id)
        if not calibrations.list_files(connection, id):
            raise InvalidInputError("There are no spectra.", "Add a file.", code="no_spectra_given")
        if not row.plan["targets"]:
            raise InvalidInputError(
                "There is nothing to predict.", "Choose a target.", code="no_target_chosen"
            )
        training_jobs.add_job(connection, id, "training", row.plan, author.actor, author.reason)
        calibrations.update_calibration(connection, id)


def cancel_training(database: Database, id: str) -> None:
    with database.write() as connection:
        calibrations.get_calibration(connection, id, locked=True)
        if not any(
            training_jobs.move_job(connection, job.id, ("waiting", "running"), "cancelled")
            for job in training_jobs.list_jobs(connection, calibration=id, kind="training")
        ):
            raise ConflictError(
                "No training can be cancelled: it has finished, or is storing its model.",
                code="nothing_to_cancel",
            )


def _summary(
    connection: Connection, row: CalibrationRow, files: Sequence[FileRow]
) -> CalibrationSummary:
    trainings = training_jobs.list_jobs(connection, calibration=row.id, kind="training")
    return CalibrationSummary(
        **vars(row),
        size=sum(each.size for each in files),
        trainings=[_job(each) for each in reversed(trainings)],
    )


def _job(row: JobRow) -> Job:
    outcome = Outcome.model_validate(row.outcome or {})
    return Job(
        **vars(row),
        asked_at=time_of(row.id),
        excluded=len(row.plan["exclude"]),
        failure=outcome.failure,
        trained=outcome.trained,
    )


def _change_plan(connection: Connection, row: CalibrationRow, plan: Plan) -> None:
    changes = {"plan": plan.model_dump(), "version": row.version + 1}
    calibrations.update_calibration(connection, row.id, **changes)
    if not plan.reads_like(Plan.model_validate(row.plan)):
        _ask_for_preview(connection, calibrations.get_calibration(connection, row.id))


def _ask_for_preview(connection: Connection, row: CalibrationRow) -> None:
    """A trainer that is still making an earlier one stops when that job is gone."""
    training_jobs.delete_previews(connection, row.id)
    if calibrations.list_files(connection, row.id):
        training_jobs.add_job(connection, row.id, "preview", row.plan)
    else:
        calibrations.delete_contents(connection, row.id, [row.preview or "", row.spectra or ""])
        calibrations.update_calibration(connection, row.id, preview=None, spectra=None)


@contextmanager
def _changing_files(database: Database, id: str) -> Iterator[tuple[Connection, list[FileRow]]]:
    with database.write() as connection:
        row = calibrations.get_calibration(connection, id, locked=True)
        _check_not_training(connection, id)
        yield connection, calibrations.list_files(connection, id)
        calibrations.update_calibration(connection, id)
        _ask_for_preview(connection, row)


def _check_not_training(connection: Connection, id: str) -> None:
    trainings = training_jobs.list_jobs(connection, calibration=id, kind="training")
    if any(job.state in UNFINISHED for job in trainings):
        raise ConflictError(
            "This calibration is being trained.",
            "Wait for that to finish, or cancel it.",
            code="training_under_way",
        )


def _file_name(given: str) -> str:
    check_text(given, "file")
    name = NOT_IN_FILE_NAMES.sub("_", given).strip()
    if not name or is_clutter(name) or len(name.encode()) > LONGEST_FILE_NAME_BYTES:
        raise InvalidInputError(
            "{name!r} is the name of a hidden or temporary file, or is too long.",
            "Leave the file out, or rename it.",
            code="bad_file_name",
            field="file",
            name=given,
        )
    return name


def _make_room(present: Sequence[FileRow], new: Sequence[FileRow], *, replace: bool) -> list[str]:
    """The ids of the files that the `new` ones replace. Raises if they cannot be added."""
    by_name, replaced = {name_key(each.name): each for each in present}, []
    for file in new:
        if earlier := by_name.get(name_key(file.name)):
            if not replace or earlier not in present:
                raise ConflictError(
                    "There would be two files named {name!r}.",
                    "Rename one, or remove the other first.",
                    code="file_name_taken",
                    field="file",
                    name=file.name,
                )
            replaced.append(earlier.id)
        by_name[name_key(file.name)] = file
    if len(by_name) > MOST_FILES:
        raise TooLargeError(
            "A calibration holds at most {limit:,} files.",
            "Put them in a zip.",
            code="too_many_calibration_files",
            limit=MOST_FILES,
        )
    _check_size(sum(each.size for each in by_name.values()))
    return replaced


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLargeError(
            "A calibration holds at most {limit} MB of files.",
            "Remove some, or put large tables in a zip.",
            code="calibration_too_large",
            limit=MOST_BYTES // MB,
        )
