"""One model's queue: waiting requests share a run of its graph."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from app.models.model import Model
from app.models.result import Result
from app.prediction.batching import Batcher
from app.prediction.pipeline import Job, evaluate

WAITING_SPECTRA = 20_000
# Quicker work stays on the event loop, where it saves two switches of thread.
LONGEST_INLINE_SECONDS = 0.002


class Lane:
    """Long runs go to the lane's own thread, so that a slow model holds up no other."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._batcher = Batcher(self._evaluate, WAITING_SPECTRA)
        self._thread = ThreadPoolExecutor(1, "model")
        self._last_count = 0
        self._last_seconds = float("inf")

    def submit(self, job: Job) -> asyncio.Future[list[Result]]:
        return self._batcher.submit(job, len(job.spectra))

    async def _evaluate(self, jobs: list[Job]) -> list[list[Result]]:
        count = sum(len(job.spectra) for job in jobs)
        expected = self._last_seconds * max(1.0, count / max(1, self._last_count))
        if expected <= LONGEST_INLINE_SECONDS:
            return self._timed(jobs, count)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._timed, jobs, count)

    def _timed(self, jobs: list[Job], count: int) -> list[list[Result]]:
        started = time.thread_time()
        results = evaluate(self.model, jobs)
        self._last_count, self._last_seconds = count, time.thread_time() - started
        return results
