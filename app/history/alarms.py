"""Alarms from the control charts. Each is raised once, whichever worker sees it first."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, select

from app.history.database import in_parts
from app.history.lab_values import lock_lab_values
from app.history.paging import Page, read_page
from app.history.scans import Scan
from app.history.tables.quality import alarms
from app.text.names import same_name

Rule = Literal["beyond_action_limit", "two_of_three_beyond_warning", "nine_on_one_side", "rejected"]


class Alarm(BaseModel):
    """The point, of the record `record_id`, at which a chart began to call for action."""

    id: int = 0
    raised_at: datetime
    task: str
    version: int
    chart: Literal["lab", "check_sample"]
    target: str
    instrument_id: str | None
    sample_id: str | None
    record_id: str
    measured_at: datetime
    rules: list[Rule]
    message: str

    @property
    def onset(self) -> datetime:
        return self.measured_at

    def holds(self, scan: Scan) -> bool:
        """Whether the alarm keeps this scan's result from passing a lot."""
        same = same_name(scan.instrument_id or "", self.instrument_id or "")
        return same and scan.measured_at >= self.onset


def holding_alarms(connection: Connection, task: str) -> list[Alarm]:
    rows = connection.execute(select(alarms).filter_by(task=task)).mappings()
    return [Alarm.model_validate(row) for row in rows]


def not_yet_raised(connection: Connection, found: Sequence[Alarm]) -> list[Alarm]:
    point = select(alarms.c.record_id, alarms.c.chart, alarms.c.target)
    known = {
        tuple(row)
        for part in in_parts({alarm.record_id for alarm in found})
        for row in connection.execute(point.where(alarms.c.record_id.in_(part)))
    }
    return [each for each in found if (each.record_id, each.chart, each.target) not in known]


def insert_alarms(connection: Connection, found: Sequence[Alarm]) -> list[Alarm]:
    """Store those that are new, and return them with their ids."""
    lock_lab_values(connection)
    numbering = alarms.insert().returning(alarms.c.id)
    return [
        alarm.model_copy(
            update={"id": connection.scalar(numbering, alarm.model_dump(exclude={"id"}))}
        )
        for alarm in not_yet_raised(connection, found)
    ]


def list_alarms(
    connection: Connection, *, task: str | None = None, cursor: int | None = None, limit: int
) -> Page[Alarm]:
    query = select(alarms).filter_by(task=task) if task else select(alarms)
    return read_page(
        connection, query, alarms.c.id, cursor=cursor, limit=limit, item=Alarm.model_validate
    )
