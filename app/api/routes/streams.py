"""Continuous measurement: live values, trends, and the settings for averaging."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.api.changes import SettingChange, example
from app.api.dependencies import Admin, Reader, Scraper, TaskName, TheService
from app.api.openapi import json_response
from app.api.replies import json_reply
from app.history.streams import StreamSettings
from app.quality.streams.configuration import (
    StreamSettingsInForce,
    get_stream_settings,
    set_stream_settings,
)
from app.quality.streams.live import LiveValue, LiveValues
from app.quality.streams.trend import LONGEST_MINUTES, Trend, stream_trend
from app.text.names import MAX_NAME_LENGTH

router = APIRouter(prefix="/api/v1/tasks/{task}", tags=["streams"])

Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00]*$")]
Names = Annotated[list[Name], Query(max_length=200, default_factory=list)]


class Streams(msgspec.Struct):
    items: list[LiveValue]


class Live(msgspec.Struct):
    """In the order asked for, with null for one that has no scan."""

    streams: list[LiveValue | None]
    instruments: list[LiveValue | None]


class NewStreamSettings(SettingChange, StreamSettings):
    model_config = example(window_seconds=30, delay_seconds=45, reason="The new belt is faster.")


@router.get("/streams", responses=json_response(Streams))
def list_streams(task: TaskName, service: TheService, caller: Reader) -> Response:
    """Each stream's moving average. It is `stale` after a window without a scan."""
    with service.database.read() as connection:
        return json_reply(Streams(LiveValues(service, connection, task).of_every_stream()))


@router.get("/streams/trend", responses=json_response(Trend))
def get_trend(
    task: TaskName,
    service: TheService,
    caller: Reader,
    stream: Name,
    minutes: Annotated[int, Query(ge=1, le=LONGEST_MINUTES)] = 30,
) -> Response:
    """A stream's latest windows, with its limits."""
    return json_reply(stream_trend(service, task, stream, minutes))


@router.get("/live", responses=json_response(Live))
def get_live(
    task: TaskName, service: TheService, caller: Scraper, stream: Names, instrument_id: Names
) -> Response:
    """The values that the bridge serves. None is `stale`: judge that by its `age_seconds`."""
    with service.database.read() as connection:
        values = LiveValues(service, connection, task)
        streams = [values.of_stream(name) if name.strip() else None for name in stream]
        return json_reply(Live(streams, list(map(values.of_instrument, instrument_id))))


@router.get("/streams/settings")
def show_stream_settings(
    task: TaskName, service: TheService, caller: Reader
) -> StreamSettingsInForce:
    service.store.versions(task)
    with service.database.read() as connection:
        return get_stream_settings(connection, task)


@router.put("/streams/settings")
def replace_stream_settings(
    task: TaskName, body: NewStreamSettings, service: TheService, caller: Admin
) -> StreamSettingsInForce:
    """Replace them all: one that is left out returns to its default."""
    return set_stream_settings(service, body.by(caller), task, body, body.based_on)
