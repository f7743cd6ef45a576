"""The queue of jobs for trainers, and which trainers are alive."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, Select, select

from app.history.database import insert_ignoring
from app.history.ids import new_ids
from app.history.tables.calibrations import trainers, training_jobs

JobKind = Literal["preview", "training"]
# A training is `storing` while its version is added, and can then no longer be cancelled.
JobState = Literal["waiting", "running", "storing", "done", "failed", "cancelled"]
TAKEN: tuple[JobState, ...] = ("running", "storing")
UNFINISHED: tuple[JobState, ...] = ("waiting", *TAKEN)

HEARTBEAT_SECONDS = 10
GONE_AFTER = timedelta(seconds=40)


@dataclass(frozen=True)
class JobRow:
    id: str
    calibration: str
    kind: JobKind
    state: JobState
    plan: dict[str, Any]
    actor: str
    reason: str
    trainer: str | None
    changed_at: datetime
    stage: str | None
    progress: float | None
    outcome: dict[str, Any] | None


def add_job(
    connection: Connection,
    calibration: str,
    kind: JobKind,
    plan: dict[str, Any],
    actor: str = "",
    reason: str = "",
) -> None:
    now, (id,) = new_ids(1)
    asked = {"calibration": calibration, "kind": kind, "plan": plan, "actor": actor}
    connection.execute(
        training_jobs.insert().values(
            id=id, state="waiting", changed_at=now, reason=reason, **asked
        )
    )


def get_job(connection: Connection, id: str) -> JobRow | None:
    return next(iter(_rows(connection, select(training_jobs).filter_by(id=id))), None)


def list_jobs(connection: Connection, **filters: str) -> list[JobRow]:
    """Oldest first."""
    return _rows(connection, select(training_jobs).filter_by(**filters))


def move_job(
    connection: Connection, id: str, before: Collection[JobState], state: JobState, **values: object
) -> bool:
    """Change a job's state, if it is in one of those `before`. Of two that try, one succeeds."""
    moved = training_jobs.update().filter_by(id=id).where(training_jobs.c.state.in_(before))
    moved = moved.values(state=state, changed_at=datetime.now(UTC), **values)
    return connection.execute(moved).rowcount == 1


def record_progress(connection: Connection, id: str, stage: str, progress: float) -> None:
    changed = training_jobs.update().filter_by(id=id)
    connection.execute(changed.values(stage=stage, progress=progress))


def delete_previews(connection: Connection, calibration: str) -> None:
    connection.execute(training_jobs.delete().filter_by(calibration=calibration, kind="preview"))


def abandoned_jobs(connection: Connection) -> list[JobRow]:
    """Those whose trainer has gone without a word."""
    taken = select(training_jobs).where(training_jobs.c.state.in_(TAKEN))
    return _rows(connection, taken.where(training_jobs.c.trainer.not_in(_alive())))


def has_trainer(connection: Connection) -> bool:
    return connection.scalar(_alive().limit(1)) is not None


def record_heartbeat(connection: Connection, trainer: str) -> None:
    now = datetime.now(UTC)
    connection.execute(insert_ignoring(connection, trainers).values(id=trainer, seen_at=now))
    connection.execute(trainers.update().filter_by(id=trainer).values(seen_at=now))
    connection.execute(trainers.delete().where(trainers.c.seen_at < now - GONE_AFTER))


def delete_trainer(connection: Connection, trainer: str) -> None:
    connection.execute(trainers.delete().filter_by(id=trainer))


def _alive() -> Select[Any]:
    return select(trainers.c.id).where(trainers.c.seen_at >= datetime.now(UTC) - GONE_AFTER)


def _rows(connection: Connection, query: Select[Any]) -> list[JobRow]:
    return [JobRow(**row) for row in connection.execute(query.order_by("id")).mappings()]
