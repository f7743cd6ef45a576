"""Lab values beside the results that they check."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, desc, select, tuple_

from app.errors import InvalidInputError
from app.history.database import in_parts
from app.history.due_charts import DueChart, Place, Series, mark_charts_due
from app.history.tables.quality import lab_checks
from app.models.result import Status
from app.text.names import name_key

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
    instrument_key: str = ""
    sample_key: str = ""
    product_key: str = ""

    @property
    def place(self) -> Place:
        return self.measured_at, self.record_id

    @property
    def series(self) -> Series:
        key = self.instrument_key
        return Series(self.task, "lab", key, self.version, self.correction, self.target)


@dataclass(frozen=True)
class Window:
    """The latest `limit` checks measured from `since` until before `until`."""

    limit: int
    instrument_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    product: str | None = None

    def __post_init__(self) -> None:
        check_year(self.since, "since")
        check_year(self.until, "until")


def check_year(moment: datetime | None, field: str) -> None:
    """At the calendar's ends, a time has no equal in UTC."""
    if moment and not 1900 < moment.year < 2999:
        raise InvalidInputError(
            "{field} is in the year {year}.",
            "Check it.",
            code="year_out_of_range",
            field=field,
            year=moment.year,
        )


def checks_of(connection: Connection, value_ids: Collection[int]) -> list[LabCheck]:
    return [
        LabCheck._make(row)
        for part in in_parts(value_ids)
        for row in connection.execute(select(lab_checks).where(columns.lab_value_id.in_(part)))
    ]


def replace_checks(
    connection: Connection, value_ids: Collection[int], checks: Sequence[LabCheck]
) -> None:
    """Store `checks` in place of those of these lab values, and mark the charts that change."""
    changed = set(checks_of(connection, value_ids)) ^ set(checks)
    for part in in_parts(value_ids):
        connection.execute(lab_checks.delete().where(columns.lab_value_id.in_(part)))
    if checks:
        connection.execute(lab_checks.insert(), [check._asdict() for check in checks])
    mark_charts_due(connection, (DueChart(c.series, c.place, c.place) for c in changed))


def latest_checks(
    connection: Connection, task: str, version: int, target: str, window: Window
) -> list[LabCheck]:
    """Oldest first, by time of measurement."""
    query = select(lab_checks).filter_by(task=task, version=version, target=target)
    if window.instrument_id is not None:
        query = query.filter_by(instrument_key=name_key(window.instrument_id))
    if window.product is not None:
        query = query.filter_by(product_key=name_key(window.product))
    if window.since is not None:
        query = query.where(columns.measured_at >= window.since)
    if window.until is not None:
        query = query.where(columns.measured_at < window.until)
    newest = query.order_by(columns.measured_at.desc(), columns.record_id.desc())
    rows = connection.execute(newest.limit(window.limit)).all()
    return [LabCheck._make(row) for row in reversed(rows)]


def series_checks(
    connection: Connection, stretch: DueChart, check_samples: Collection[str], context: int
) -> tuple[list[LabCheck], bool]:
    """The checks that a stretch is charted from, with up to `context` more on each side.

    Returns them oldest first, and whether the series ends with them. `check_samples` are keys.
    """
    series = stretch.series._asdict()
    del series["chart"], series["sample_key"]
    query = (
        select(lab_checks)
        .filter_by(**series, in_calibration=False)
        .where(columns.status != "rejected", columns.sample_key.not_in(check_samples))
    )
    order = (columns.measured_at, columns.record_id)
    place = tuple_(*order)
    before, within, after = (
        [LabCheck._make(row) for row in connection.execute(part)]
        for part in (
            query.where(place < stretch.since).order_by(*map(desc, order)).limit(context),
            query.where(place >= stretch.since, place <= stretch.until).order_by(*order),
            query.where(place > stretch.until).order_by(*order).limit(context),
        )
    )
    return [*reversed(before), *within, *after], len(after) < context


def lab_series(connection: Connection, task: str) -> list[Series]:
    """Every series that the task's lab values form."""
    names = (columns.instrument_key, columns.version, columns.correction, columns.target)
    rows = connection.execute(select(*names).filter_by(task=task).distinct())
    return [Series(task, "lab", *row) for row in rows]
