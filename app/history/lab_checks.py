"""Lab values beside the results that they check."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from app.errors import InvalidInputError
from app.history.tables.quality import lab_checks
from app.models.result import Status

columns = lab_checks.c


class LabCheck(NamedTuple):
    """A row of `lab_checks`. What was predicted is None for a rejected sample."""

    lab_value_id: int
    record_id: str
    task: str
    version: int
    target: str
    instrument_id: str
    measured_at: datetime
    sample_id: str | None
    correction: int | None
    status: Status
    in_calibration: bool
    lab_number: float | None = None
    predicted_number: float | None = None
    half_width: float | None = None
    standard_error: float | None = None
    lab_label: str | None = None
    predicted_label: str | None = None
    plausible: bool | None = None


@dataclass(frozen=True)
class Window:
    """The latest `limit` checks measured from `since` until before `until`."""

    limit: int
    instrument_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        check_year(self.since, "since")
        check_year(self.until, "until")


def check_year(moment: datetime | None, field: str) -> None:
    """At the calendar's ends, a time has no equal in UTC."""
    if moment and not 1900 < moment.year < 2999:
        raise InvalidInputError(f"{field} is in the year {moment.year}.", "Check it.", field=field)


def insert_checks(connection: Connection, checks: Sequence[LabCheck]) -> None:
    if checks:
        connection.execute(lab_checks.insert(), [check._asdict() for check in checks])


def latest_checks(
    connection: Connection, task: str, version: int, target: str, window: Window
) -> list[LabCheck]:
    """Oldest first, by time of measurement."""
    query = select(lab_checks).filter_by(task=task, version=version, target=target)
    if window.instrument_id is not None:
        query = query.filter_by(instrument_id=window.instrument_id)
    if window.since is not None:
        query = query.where(columns.measured_at >= window.since)
    if window.until is not None:
        query = query.where(columns.measured_at < window.until)
    newest = query.order_by(columns.measured_at.desc(), columns.record_id.desc())
    rows = connection.execute(newest.limit(window.limit)).all()
    return [LabCheck._make(row) for row in reversed(rows)]


def checked_instruments(
    connection: Connection, task: str, version: int, target: str, *, limit: int
) -> list[str]:
    """Those with a check of this target, found by hopping through the index."""
    first = select(func.min(columns.instrument_id)).where(
        columns.task == task, columns.version == version, columns.target == target
    )
    following = first.where(columns.instrument_id > bindparam("after"))
    found: list[str] = []
    name = connection.scalar(first)
    while name is not None and len(found) < limit:
        found.append(name)
        name = connection.scalar(following, {"after": name})
    return found
