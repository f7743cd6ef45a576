"""A task's settings for continuous measurement, which decide the window that a scan is in."""

from bisect import bisect_right
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, select

from app.history.ids import EPOCH
from app.history.settings import Slot, current_setting
from app.history.tables.governance import settings
from app.text.names import MAX_NAME_LENGTH, find_name

STREAMS = "streams"
Delay = Annotated[float, Field(ge=-86_400, le=86_400)]
StreamName = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


class StreamSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    window_seconds: int = Field(
        default=60, ge=1, le=3600, description="Scans are averaged over it."
    )
    max_rejected: float = Field(
        default=0.5, ge=0, lt=1, description="A window with a larger share rejected has no value."
    )
    delay_seconds: Delay = Field(
        default=0, description="The product's time from the probe to where samples are grabbed."
    )
    delays: dict[StreamName, Delay] = Field(
        default={}, max_length=1000, description="The same, for streams that differ."
    )
    keep_spectra_days: float | None = Field(
        default=None, gt=0, le=36_500, description="Older scans keep only their results."
    )

    @property
    def window(self) -> timedelta:
        return timedelta(seconds=self.window_seconds)

    def window_of(self, measured_at: datetime) -> tuple[datetime, datetime]:
        """The start and end of its window. Windows follow the clock, not the order of arrival."""
        start = measured_at - (measured_at - EPOCH) % self.window
        return start, start + self.window

    def delay_of(self, stream: str) -> timedelta:
        own = find_name(stream, self.delays)
        return timedelta(seconds=self.delay_seconds if own is None else self.delays[own])


def stream_settings(connection: Connection, task: str) -> StreamSettings:
    setting = current_setting(connection, Slot(STREAMS, task))
    return StreamSettings.model_validate(setting.body) if setting else StreamSettings()


def past_stream_settings(connection: Connection, task: str) -> Callable[[datetime], StreamSettings]:
    """A function that gives the settings in force at a time, so a change alters no old average."""
    query = select(settings.c.created_at, settings.c.body).filter_by(kind=STREAMS, task=task)
    rows = connection.execute(query.order_by(settings.c.version)).all()
    times = [row.created_at for row in rows]
    versions = [StreamSettings(), *(StreamSettings.model_validate(row.body) for row in rows)]
    return lambda moment: versions[bisect_right(times, moment)]
