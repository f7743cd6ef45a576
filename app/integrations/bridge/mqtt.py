"""Publishes each result at least once, and each channel's present value."""

import asyncio
import logging
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiomqtt
import msgspec

from app.durable import replacing
from app.errors import ConflictError, InvalidInputError, UnavailableError
from app.integrations.bridge.board import Board, Shown
from app.integrations.bridge.config import Channel, Mqtt
from app.integrations.bridge.following import (
    GATHER_SECONDS,
    RETRY_SECONDS,
    ServiceApi,
    Trouble,
    decode_item,
)
from app.integrations.tls import read_authority, trusting

# The broker publishes the last will after one and a half times this without a word.
KEEPALIVE_SECONDS = 4
SAVE_SECONDS = 1
REPEAT_SECONDS = 5
IN_FLIGHT = 100
# Records may be committed a little out of the order of their times.
OVERLAP = timedelta(minutes=1)

log = logging.getLogger(__name__)


class Bookmark(msgspec.Struct):
    """The broker has every result up to `cursor`, the newest of which was received at that time.

    A restored history does not know the cursor. It is then read from its start, and the results
    from `since` on are published.
    """

    cursor: str
    received_at: datetime
    since: datetime | None = None


class Publisher:
    def __init__(self, config: Mqtt, state: Path, api: ServiceApi, board: Board) -> None:
        self._config, self._state, self._api, self._board = config, state, api, board
        self._tls = trusting(read_authority(config.ca_file)) if config.uses_tls else None
        self._status_topic = f"{config.topic}/status"
        self._bookmark = _read_bookmark(state)
        self._service = Trouble("Results for MQTT")

    async def run(self) -> None:
        # Before the broker is tried, so that results wait for a broker that is not yet there.
        while self._bookmark is None:
            with suppress(UnavailableError):
                self._bookmark = Bookmark((await self._api.feed("latest")).next, datetime.now(UTC))
                self._save(self._bookmark)
                break
            await asyncio.sleep(RETRY_SECONDS)
        trouble = Trouble("MQTT")
        while True:
            # In a task of its own, where a broker that fails just then cannot swallow a shutdown.
            connection = asyncio.create_task(self._stay_connected(self._bookmark, trouble))
            try:
                await asyncio.shield(connection)
            finally:
                connection.cancel()
                await asyncio.wait([connection])
            await asyncio.sleep(1)

    async def _stay_connected(self, bookmark: Bookmark, trouble: Trouble) -> None:
        try:
            async with self._client() as client:
                log.info(
                    "MQTT is published to %s, under %s/.", self._config.host, self._config.topic
                )
                trouble.clear()
                await self._publish_all(client, bookmark)
        except* aiomqtt.MqttError as errors:
            trouble.note(errors.exceptions[0])

    def _client(self) -> aiomqtt.Client:
        config = self._config
        return aiomqtt.Client(
            config.host,
            config.port or (8883 if self._tls else 1883),
            username=config.username,
            password=config.password,
            tls_context=self._tls,
            will=aiomqtt.Will(self._status_topic, "offline", qos=1, retain=True),
            keepalive=KEEPALIVE_SECONDS,
            max_inflight_messages=IN_FLIGHT,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )

    async def _publish_all(self, client: aiomqtt.Client, bookmark: Bookmark) -> None:
        client.pending_calls_threshold = 10 * IN_FLIGHT
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._publish_results(client, bookmark))
                tasks.create_task(self._publish_channels(client))
                # Nothing is subscribed to, but this raises as soon as the connection is lost.
                await anext(client.messages)
        finally:
            self._save(bookmark)
            # A broker drops the last will of a client that says goodbye.
            with suppress(aiomqtt.MqttError):
                await client.publish(self._status_topic, "offline", qos=1, retain=True, timeout=1)

    async def _publish_results(self, client: aiomqtt.Client, bookmark: Bookmark) -> None:
        saved, next_save = bookmark.cursor, 0.0
        while True:
            try:
                page = await self._api.feed(bookmark.cursor)
            except ConflictError as error:
                self._service.note(error)
                bookmark.cursor, bookmark.since = "0", bookmark.received_at - OVERLAP
                continue
            except UnavailableError as error:
                self._service.note(error)
                await asyncio.sleep(RETRY_SECONDS)
                continue
            self._service.clear()
            items = [(decode_item(raw), bytes(raw)) for raw in page.items]
            wanted = [
                (f"{self._config.topic}/results/{item.task}", body)
                for item, body in items
                if self._config.tasks is None or item.task in self._config.tasks
                if bookmark.since is None or item.received_at >= bookmark.since
            ]
            async with asyncio.TaskGroup() as publishing:
                for topic, body in wanted:
                    publishing.create_task(client.publish(topic, body, qos=1))
            bookmark.cursor = page.next
            bookmark.received_at = max([bookmark.received_at, *(i.received_at for i, _ in items)])
            bookmark.since = bookmark.since if page.more else None
            if bookmark.cursor != saved and time.monotonic() > next_save:
                saved, next_save = bookmark.cursor, time.monotonic() + SAVE_SECONDS
                await asyncio.to_thread(self._save, bookmark)
            if not page.more:
                await asyncio.sleep(GATHER_SECONDS)

    async def _publish_channels(self, client: aiomqtt.Client) -> None:
        """Not retained: a broker would go on offering a good value after the bridge has gone."""
        board, status, next_repeat = self._board, "", 0.0
        async for changes in board.changes():
            if status != (status := "online" if board.has_service else "no_service"):
                await client.publish(self._status_topic, status, qos=1, retain=True)
            if time.monotonic() > next_repeat:
                changes = [(channel, board.show(channel)) for channel in board.channels]
                next_repeat = time.monotonic() + REPEAT_SECONDS
            for channel, shown in changes:
                topic = f"{self._config.topic}/channels/{channel.name}"
                await client.publish(topic, _describe(channel, shown, board.age(channel)))

    def _save(self, bookmark: Bookmark) -> None:
        try:
            with replacing(self._state) as staging:
                staging.write_bytes(msgspec.json.encode(bookmark))
        except OSError as error:  # An older bookmark only makes some results come again.
            log.warning("%s cannot be written: %s.", self._state, error.strerror)


def _read_bookmark(path: Path) -> Bookmark | None:
    if not path.exists():
        with replacing(path):  # So that a folder that cannot be written stops the start.
            pass
    try:
        content = path.read_bytes()
        return msgspec.json.decode(content, type=Bookmark) if content else None
    except msgspec.DecodeError as error:
        raise InvalidInputError(
            "{file} is not the bridge's state.",
            "Delete it to publish from now on.",
            code="bad_bridge_state",
            file=path,
        ) from error


def _describe(channel: Channel, shown: Shown, age: float) -> bytes:
    live = shown.live
    targets = {
        name: {"quality": figure.quality.name.lower(), **figure.cells._asdict()}
        for name, figure in shown.figures.items()
    }
    return msgspec.json.encode(
        {
            "quality": shown.quality.name.lower(),
            "valid_seconds": max(0, channel.lifetime - age) if shown.quality.has_value else 0,
            "verdict": shown.verdict,
            "targets": targets,
            "record_id": live and live.result.id,
            **{name: live and getattr(live, name) for name in ("measured_at", "lot", "product")},
        }
    )
