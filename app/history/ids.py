"""Record ids: version 7 UUIDs, which sort by time, so that one index serves both."""

import random
import threading
import time
from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FAR_FUTURE = datetime(9999, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
ID_PATTERN = r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"

_latest = 0
_lock = threading.Lock()


def new_ids(count: int) -> tuple[datetime, list[str]]:
    """The time, and `count` (up to 2**20) ascending ids that hold it to the microsecond."""
    global _latest
    with _lock:
        # Never the same time twice, so that records keep their order under a coarse clock.
        now = time.time_ns() // 1000
        _latest = now = _latest + 1 if 0 <= _latest - now < 1_000_000 else now
    noise = f"{random.getrandbits(40):010x}"  # Tells workers apart. An id is no secret.
    stem = f"{_prefix(now)}-8{noise[:3]}-{noise[3:]}"
    return from_microseconds(now), [f"{stem}{index:05x}" for index in range(count)]


def id_boundary(moment: datetime) -> str:
    """A string above the ids of every earlier record, and below all the others."""
    return _prefix(max(0, microseconds(moment)))


def time_of(record_id: str) -> datetime:
    """The time of receipt that an id holds."""
    milliseconds, rest = int(record_id[:8] + record_id[9:13], 16), int(record_id[15:18], 16)
    return from_microseconds(min(1000 * milliseconds + rest, microseconds(FAR_FUTURE)))


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def from_microseconds(count: int) -> datetime:
    return EPOCH + MICROSECOND * count


def _prefix(count: int) -> str:
    milliseconds, rest = divmod(count, 1000)
    digits = f"{milliseconds:012x}"
    return f"{digits[:8]}-{digits[8:]}-7{rest:03x}"
