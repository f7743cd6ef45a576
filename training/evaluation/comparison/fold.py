"""One fold's training rows, which are all that a method is ever given."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from training.data.dataset import Dataset
from training.recipe import Run

Result = TypeVar("Result")


class Fold:
    """Methods that start from the same band selection share it, and each is charged its time."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self.data = data
        self.run = Run(seed=seed, validate=False)
        self._shared: dict[str, tuple[Any, float]] = {}
        self._saved_seconds = 0.0

    def shared(self, name: str, work: Callable[[], Result]) -> Result:
        if name in self._shared:
            self._saved_seconds += self._shared[name][1]
        else:
            self._shared[name] = self.timed(work)
        result: Result = self._shared[name][0]
        return result

    def timed(self, work: Callable[[], Result]) -> tuple[Result, float]:
        """The result, and the seconds that it would have taken with nothing shared."""
        started = time.perf_counter() + self._saved_seconds
        result = work()
        return result, time.perf_counter() + self._saved_seconds - started
