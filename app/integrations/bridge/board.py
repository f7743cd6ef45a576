"""What each channel shows at this instant. All protocols read it here, so they cannot disagree.

Quality is worked out at each reading, from the clock: a value goes bad without anyone's doing.
"""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache

from app.integrations.bridge.config import Channel
from app.models.targets import Cells, Verdict
from app.quality.streams.live import LiveValue
from app.text.names import find_name

TICK_SECONDS = 0.1

log = logging.getLogger(__name__)


class Quality(IntEnum):
    """The numbers are OPC Classic's quality codes, which controllers' programmers know."""

    GOOD = 192
    UNCERTAIN = 64
    MISCONFIGURED = 4
    REJECTED = 16
    STALE = 20
    NO_SERVICE = 24
    NO_RESULT = 32

    @property
    def has_value(self) -> bool:
        return self >= Quality.UNCERTAIN


@dataclass(frozen=True)
class Figure:
    """One target. Its cells are empty unless the quality is good or uncertain."""

    quality: Quality
    cells: Cells = field(default_factory=Cells)


@dataclass(frozen=True)
class Shown:
    """`quality` is the worst of the figures'. `count` goes up with each new result."""

    quality: Quality
    figures: dict[str, Figure]
    verdict: Verdict | None
    count: int
    live: LiveValue | None = field(compare=False)


@dataclass
class _Latest:
    live: LiveValue | None = None
    is_known: bool = True
    measured: float = -math.inf
    count: int = 0
    shown: dict[Quality | None, Shown] = field(default_factory=dict)


class Board:
    def __init__(self, channels: Sequence[Channel], service_timeout: float) -> None:
        self.channels = channels
        self._timeout = service_timeout
        self._latest = {channel.name: _Latest() for channel in channels}
        self._started, self._heard = time.monotonic(), -math.inf
        self._changed = asyncio.Event()
        self._now: Callable[[], float] = time.monotonic

    @property
    def has_service(self) -> bool:
        return self._now() - self._heard < self._timeout

    @property
    def heartbeat(self) -> int:
        """Counts the seconds in 16 bits."""
        return int(time.monotonic() - self._started) % 2**16

    def post(
        self, channel: Channel, live: LiveValue | None, asked: float, *, is_known: bool = True
    ) -> None:
        """`asked` is when the value was asked for, on the monotonic clock."""
        before = self._latest[channel.name]
        is_new = bool(live and (not before.live or live.result.id != before.live.result.id))
        measured = asked - live.age_seconds if live else -math.inf
        self._latest[channel.name] = _Latest(live, is_known, measured, before.count + is_new)

    def confirm(self) -> None:
        """Say that the service has answered, and that what was posted is up to date."""
        self._heard = time.monotonic()
        self._changed.set()
        self._changed = asyncio.Event()

    def age(self, channel: Channel) -> float:
        return max(0, self._now() - self._latest[channel.name].measured)

    def show(self, channel: Channel) -> Shown:
        latest = self._latest[channel.name]
        fault = self._fault(channel, latest)
        if fault not in latest.shown:
            latest.shown[fault] = _shown(channel, latest, fault)
        return latest.shown[fault]

    @contextmanager
    def held_still(self) -> Iterator[None]:
        """Nothing goes stale between two readings in this block, which must await nothing."""
        now = time.monotonic()
        self._now = lambda: now
        try:
            yield
        finally:
            self._now = time.monotonic

    async def changes(self) -> AsyncIterator[list[tuple[Channel, Shown]]]:
        """Every channel at first, and then those that have changed, at least every tick."""
        before: dict[str, Shown] = {}
        while True:
            changed = self._changed
            now = [(channel, self.show(channel)) for channel in self.channels]
            yield [(channel, shown) for channel, shown in now if shown != before.get(channel.name)]
            before = {channel.name: shown for channel, shown in now}
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS):
                    await changed.wait()

    def _fault(self, channel: Channel, latest: _Latest) -> Quality | None:
        if not self.has_service:
            return Quality.NO_SERVICE
        if latest.live is None:
            return Quality.NO_RESULT if latest.is_known else Quality.MISCONFIGURED
        if self.age(channel) > channel.lifetime:
            return Quality.STALE
        return None if latest.live.quality in ("good", "uncertain") else Quality.REJECTED


def _shown(channel: Channel, latest: _Latest, fault: Quality | None) -> Shown:
    live = latest.live
    if fault or live is None:
        quality = fault or Quality.NO_RESULT
        return Shown(
            quality, dict.fromkeys(channel.targets, Figure(quality)), None, latest.count, live
        )
    figures = {target: _figure(channel, target, live) for target in channel.targets}
    quality = min(figure.quality for figure in figures.values())
    verdict = live.result.verdict
    if verdict == "pass" and quality != Quality.GOOD:
        verdict = "review"
    return Shown(quality, figures, verdict, latest.count, live)


def _figure(channel: Channel, target: str, live: LiveValue) -> Figure:
    predictions, expected = live.result.predictions or {}, channel.targets[target]
    if (name := find_name(target, predictions)) is None:
        _warn_once(f"{channel.name}: the result has no {target}, only {', '.join(predictions)}.")
        return Figure(Quality.MISCONFIGURED)
    cells = predictions[name].cells()
    is_number = isinstance(cells.value, float)
    if isinstance(expected, str) != is_number or (is_number and expected != (cells.unit or "")):
        kind = f"a value in {cells.unit or ''!r}" if is_number else "a class"
        _warn_once(f"{channel.name}: {target} is {kind}, which the bridge's file does not say.")
        return Figure(Quality.MISCONFIGURED)
    # Only the likeliest of several plausible classes is shown.
    is_sure = live.quality == "good" and name not in live.unfit
    is_sure &= is_number or cells.plausible == cells.value
    return Figure(Quality.GOOD if is_sure else Quality.UNCERTAIN, cells)


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
