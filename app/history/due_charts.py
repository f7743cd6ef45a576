"""The queue of control charts whose points have changed, so that a crash loses no alarm."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from app.history.tables.quality import due_charts

ChartKind = Literal["lab", "check_sample", "spectra"]
EARLIEST, LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
# A time of measurement and a record's id, by which a chart's points are ordered.
Place = tuple[datetime, str]
START: Place = (EARLIEST, "")
END: Place = (LATEST, "")
BOUNDS = ("since", "since_record", "until", "until_record")


class Series(NamedTuple):
    """The points that the run rules judge together. `sample_key` is a check sample's."""

    task: str
    chart: ChartKind | None
    instrument_key: str = ""
    version: int = 0
    correction: int | None = None
    target: str = ""
    sample_key: str = ""


class DueChart(NamedTuple):
    """A series, and the first and last places at which it has changed.

    A check sample's series stands for all its versions, corrections and targets, and a series
    without a `chart` for every one of the task.
    """

    series: Series
    since: Place = START
    until: Place = END


def mark_charts_due(connection: Connection, changes: Iterable[DueChart]) -> None:
    rows = [
        each.series._asdict() | dict(zip(BOUNDS, (*each.since, *each.until), strict=True))
        for each in _merged(changes)
    ]
    if rows:
        connection.execute(due_charts.insert(), rows)


def has_due_charts(connection: Connection) -> bool:
    return connection.scalar(select(due_charts.c.id).limit(1)) is not None


def take_due_chart(connection: Connection) -> DueChart | None:
    """Remove one series from the queue. Call it under the lab values' lock."""
    columns = due_charts.c
    names = [columns[name] for name in Series._fields]
    if (first := connection.execute(select(*names).order_by(columns.id).limit(1)).first()) is None:
        return None
    series = Series._make(first)
    query = select(due_charts).filter_by(**series._asdict())
    rows = connection.execute(query).all()
    connection.execute(due_charts.delete().where(columns.id.in_([row.id for row in rows])))
    return _merged(
        DueChart(series, (row.since, row.since_record), (row.until, row.until_record))
        for row in rows
    )[0]


def _merged(changes: Iterable[DueChart]) -> list[DueChart]:
    found: dict[Series, DueChart] = {}
    for each in changes:
        _, since, until = found.get(each.series, each)
        found[each.series] = DueChart(each.series, min(since, each.since), max(until, each.until))
    return list(found.values())
