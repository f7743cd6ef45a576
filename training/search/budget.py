"""Keeping the search within a time budget."""

import math
import time


class Budget:
    """Learns this machine's pace from the work done so far, to start only what can finish.

    Work is counted in ridge fits. Without `seconds`, everything is allowed.
    """

    def __init__(self, seconds: float | None) -> None:
        self._deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self._started = 0.0
        self._work = 0.0

    @property
    def spent(self) -> bool:
        return time.monotonic() > self._deadline

    def allows(self, work: float) -> bool:
        now = time.monotonic()
        pace = (now - self._started) / self._work if self._work else 0
        return now + work * pace <= self._deadline

    def charge(self, work: float) -> None:
        """Call this as the work begins."""
        if not self._work:
            self._started = time.monotonic()
        self._work += work
