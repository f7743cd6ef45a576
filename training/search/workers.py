"""Where the search's fits run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Protocol, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from app.errors import InvalidInputError, UnavailableError, excerpt
from training.data.dataset import Dataset

Result = TypeVar("Result")

CONNECT_SECONDS = 10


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
            client = stack.enter_context(_connect(scheduler))
            _await_a_worker(client, scheduler)
            stack.enter_context(joblib.parallel_config("dask", client=client, scatter=[data]))
        parallel = stack.enter_context(
            joblib.Parallel(-1, return_as="generator", batch_size=1, pre_dispatch="n_jobs")
        )
        run = joblib.delayed(_on_one_thread)
        yield lambda function, jobs: parallel(run(function, data, *job) for job in jobs)


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    # Threaded BLAS would crowd the other workers, and sum in an order that changes the model.
    with _thread_pools().limit(limits=1):
        return function(*arguments)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InvalidInputError(
            "--scheduler needs Dask, which is not installed.", "Install overtone[dask]."
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except ValueError:
        raise InvalidInputError(
            f"{excerpt(address)} is not a Dask scheduler's address.", "Write it as tcp://HOST:PORT."
        ) from None
    except OSError:
        raise UnavailableError(
            f"No Dask scheduler answered at {excerpt(address)}.",
            "Start one with `dask scheduler`, or leave out --scheduler to search on this machine.",
        ) from None


def _await_a_worker(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise UnavailableError(
            f"The Dask scheduler at {excerpt(address)} has no workers.",
            "Start some with `dask worker ADDRESS`, on machines that have overtone[train,dask].",
        ) from None
