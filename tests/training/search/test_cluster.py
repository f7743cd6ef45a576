"""Each scenario has a process of its own: a Dask client that is finalised late stalls the next."""

import multiprocessing
import socket
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from app.errors import InvalidInputError, UnavailableError
from tests.training.search.test_running import answers, auto
from training.search import cluster

distributed = pytest.importorskip("distributed")


def apart(scenario):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(scenario).result()


def local_cluster(count):
    return distributed.LocalCluster(
        n_workers=count,
        threads_per_worker=2,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def working():
    with local_cluster(1) as dask:
        return answers(auto(scheduler=dask.scheduler_address)), dask.scheduler.n_tasks


def without_workers():
    cluster.CONNECT_SECONDS = 2
    with local_cluster(0) as dask:
        auto(scheduler=dask.scheduler_address)


def without_a_scheduler():
    cluster.CONNECT_SECONDS = 0.5
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        auto(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def going_away():
    with local_cluster(1) as dask:
        auto(scheduler=dask.scheduler_address, progress=lambda *_: dask.close())


def test_a_dask_cluster_does_the_work_and_gives_the_same_model():
    predicted, tasks = apart(working)
    assert tasks > 50
    assert np.array_equal(predicted, answers(auto()))


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (without_workers, "has no workers"),
        (without_a_scheduler, "No Dask scheduler"),
        (going_away, "during the search"),
    ],
)
def test_a_cluster_that_cannot_work_is_reported(scenario, words):
    with pytest.raises(UnavailableError, match=words):
        apart(scenario)


def test_an_address_needs_its_port():
    with pytest.raises(InvalidInputError, match="HOST:PORT"):
        auto(scheduler="tcp://127.0.0.1")
