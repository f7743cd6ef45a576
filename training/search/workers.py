"""Where the search's fits run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Protocol, TypeVar

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from app.errors import UnavailableError
from training.data.dataset import Dataset
from training.estimators.gaussian_process import LANDMARKS
from training.search.cluster import cluster_client

Result = TypeVar("Result")

# In bytes. Past two workers, more are started only while they all fit in the first of these.
MEMORY = 2.5e9
MEMORY_OF_AN_IDLE_WORKER = 2e8
MEMORY_A_DESIGN_VALUE = 45


class Workers(Protocol):
    def __call__(
        self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """`function(data, *job)` for each job, in order. A job is read when a worker is free."""


@contextmanager
def workers_for(data: Dataset, scheduler: str | None) -> Iterator[Workers]:
    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(joblib.parallel_config("loky", inner_max_num_threads=1))
        else:
            client = stack.enter_context(cluster_client(scheduler))
            stack.enter_context(joblib.parallel_config("dask", client=client, scatter=[data]))
        count = local_worker_count(data) if scheduler is None else -1
        parallel = stack.enter_context(
            joblib.Parallel(count, return_as="generator", batch_size=1, pre_dispatch="n_jobs")
        )
        run = joblib.delayed(_on_one_thread)
        try:
            yield lambda function, jobs: parallel(run(function, data, *job) for job in jobs)
        except TerminatedWorkerError as error:
            raise UnavailableError(
                "A worker of the search was killed, most likely for lack of memory.",
                "Set LOKY_MAX_CPU_COUNT to use fewer workers, and train again.",
            ) from error


def local_worker_count(data: Dataset) -> int:
    """joblib's count of cores heeds affinity, container quotas and LOKY_MAX_CPU_COUNT."""
    values = len(data) * (data.spectra.shape[1] + LANDMARKS)
    affordable = MEMORY // (MEMORY_OF_AN_IDLE_WORKER + MEMORY_A_DESIGN_VALUE * values)
    return int(min(joblib.cpu_count(), max(2, affordable)))


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    # Threaded BLAS would crowd the other workers, and sum in an order that changes the model.
    with _thread_pools().limit(limits=1):
        return function(*arguments)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
