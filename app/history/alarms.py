"""Alarms. Each is open until it is closed, or retracted because its evidence has gone."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import ColumnElement, Connection, func, or_, select

from app.errors import NotFoundError
from app.history.audit import write_nothing
from app.history.due_charts import ChartKind, Place, Series
from app.history.lab_values import lock_lab_values
from app.history.paging import Page, read_page
from app.history.scans import Scan
from app.history.tables.quality import alarms
from app.text.names import name_key, same_name
from app.text.times import at_site

Rule = Literal[
    "beyond_action_limit",
    "two_of_three_beyond_warning",
    "nine_on_one_side",
    "rejected",
    "spectral_drift",
]
AlarmState = Literal["open", "closed", "retracted"]
DAY = timedelta(days=1)

columns = alarms.c


class SampleForLab(BaseModel):
    record_id: str
    sample_id: str | None
    lot: str | None
    measured_at: datetime


class SpectralDrift(BaseModel):
    """The ranges of the model's axis that moved, and how far each target may be off."""

    bands: list[tuple[float, float]]
    offsets: dict[str, float]
    samples_for_lab: list[SampleForLab]


class DriftEvidence(BaseModel):
    """The scans that raised a spectral drift alarm, and the strongest drift seen since."""

    record_ids: list[str]
    score: float
    signature: list[float]


class Alarm(BaseModel):
    """A stretch of one instrument's results that called for action, from the record `record_id`.

    `onset` is when the first of the points that broke the rule was measured. `closed_at`,
    `closed_by` and `closed_reason` describe a retraction too.
    """

    id: int = 0
    raised_at: datetime
    task: str
    version: int
    chart: ChartKind
    target: str = Field(description="Empty for spectral drift, which concerns every target.")
    instrument_id: str | None
    sample_id: str | None
    record_id: str
    measured_at: datetime
    rules: list[Rule]
    message: str
    state: AlarmState = "open"
    onset: datetime
    correction: int | None = Field(
        default=None, description="The one that the results were made with."
    )
    closed_at: datetime | None = None
    closed_by: str | None = None
    closed_reason: str | None = None
    closed_with: Literal["decision", "correction", "lab_values"] | None = None
    closed_by_correction: int | None = None
    drift: SpectralDrift | None = None
    last_measured_at: datetime | None = Field(default=None, exclude=True)
    last_record_id: str | None = Field(default=None, exclude=True)
    evidence: DriftEvidence | None = Field(default=None, exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rule(self) -> Rule:
        """The first of `rules`."""
        return self.rules[0]

    @property
    def series(self) -> Series:
        sample = name_key(self.sample_id or "") if self.chart == "check_sample" else ""
        instrument = name_key(self.instrument_id or "")
        return Series(
            self.task, self.chart, instrument, self.version, self.correction, self.target, sample
        )

    @property
    def place(self) -> Place:
        return self.measured_at, self.record_id

    @property
    def last_place(self) -> Place | None:
        """Where its stretch ended when a person closed it."""
        moment, record_id = self.last_measured_at, self.last_record_id
        return (moment, record_id) if moment and record_id else None

    def holds(self, scan: Scan) -> bool:
        """Whether the alarm keeps this scan's result from passing a lot.

        A correction mends only later results, so those made before it stay held.
        """
        early = self.onset - scan.measured_at
        # A scan that is dated without a time of day may have been made at any hour of it.
        if early >= DAY or (early > timedelta() and at_site(scan.measured_at).time() != time()):
            return False
        if not same_name(scan.instrument_id or "", self.instrument_id or ""):
            return False
        if self.state == "closed" and self.closed_by_correction:
            is_earlier = self.closed_at is None or scan.received_at < self.closed_at
            return is_earlier and (scan.result.correction or 0) < self.closed_by_correction
        return self.state == "open"

    def changed(self, **changes: object) -> "Alarm":
        return self.model_copy(update=changes)


def lock_alarms(connection: Connection) -> None:
    """Take the settings' lock and then the lab values', in the order that a correction does."""
    write_nothing(connection)
    lock_lab_values(connection)


def insert_alarm(connection: Connection, alarm: Alarm) -> Alarm:
    """The alarm with the id that it was given. Call it under the lock."""
    numbered = alarm.changed(id=(connection.scalar(select(func.max(columns.id))) or 0) + 1)
    connection.execute(alarms.insert(), _row(numbered))
    return numbered


def update_alarm(connection: Connection, alarm: Alarm) -> None:
    connection.execute(alarms.update().filter_by(id=alarm.id), _row(alarm))


def get_alarm(connection: Connection, alarm_id: int) -> Alarm:
    if found := _read(connection, columns.id == alarm_id):
        return found[0]
    raise NotFoundError("There is no alarm {id}.", code="no_alarm", field="id", id=alarm_id)


def standing_alarms(
    connection: Connection,
    task: str,
    *,
    instrument_id: str | None = None,
    charts: Sequence[ChartKind] = ("lab", "check_sample", "spectra"),
) -> list[Alarm]:
    """Those that are open or closed, oldest first. An `instrument_id` of "" is the unnamed one."""
    wanted = [columns.task == task, columns.chart.in_(charts), columns.state != "retracted"]
    if instrument_id is not None:
        wanted.append(columns.instrument_key == name_key(instrument_id))
    return _read(connection, *wanted)


def alarm_doubt(alarm_id: int) -> str:
    """The reason that a result gives while the alarm holds it."""
    return f"Alarm {alarm_id} puts this result in doubt."


def holding_alarms(connection: Connection, task: str) -> list[Alarm]:
    """Those that hold any results: see `Alarm.holds`."""
    corrected = (columns.state == "closed") & columns.closed_by_correction.is_not(None)
    return _read(connection, columns.task == task, or_(columns.state == "open", corrected))


def open_alarms(connection: Connection, task: str | None = None) -> list[Alarm]:
    return _read(connection, columns.state == "open", *([columns.task == task] if task else []))


def list_alarms(
    connection: Connection,
    *,
    task: str | None = None,
    state: AlarmState | None = None,
    instrument_id: str | None = None,
    cursor: int | None = None,
    limit: int,
) -> Page[Alarm]:
    key = None if instrument_id is None else name_key(instrument_id)
    filters = {"task": task or None, "state": state, "instrument_key": key}
    query = select(alarms).filter_by(**{name: x for name, x in filters.items() if x is not None})
    return read_page(
        connection, query, columns.id, cursor=cursor, limit=limit, item=Alarm.model_validate
    )


def _read(connection: Connection, *conditions: ColumnElement[bool]) -> list[Alarm]:
    rows = connection.execute(select(alarms).where(*conditions).order_by(columns.id)).mappings()
    return [Alarm.model_validate(row) for row in rows]


def _row(alarm: Alarm) -> dict[str, Any]:
    return vars(alarm) | {
        "instrument_key": alarm.series.instrument_key,
        "drift": alarm.drift and alarm.drift.model_dump(mode="json"),
        "evidence": alarm.evidence and alarm.evidence.model_dump(mode="json"),
    }
