import gc
import socket
from types import SimpleNamespace

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor

from app.errors import InvalidInputError, UnavailableError
from tests.support.mixtures import dataset, mixtures
from training.metrics import rmse
from training.recipe import Run
from training.recipes.auto import AutoOptions, fit
from training.search import budget, cluster, trials, workers
from training.search.candidates import QUICKEST

SPECTRA, AMOUNTS = mixtures(24)
DATA = dataset(SPECTRA, AMOUNTS[:, 0] ** 2)


def auto(**settings):
    return fit(DATA, AutoOptions(folds=3), Run(**settings))


def answers(model):
    return np.stack([model.predict(DATA.spectra, DATA.covariates), model.held_out])


def local_cluster(count):
    distributed = pytest.importorskip("distributed")
    gc.collect()  # An earlier client, if finalised on the new cluster's thread, would stall it.
    return distributed.LocalCluster(
        n_workers=count,
        threads_per_worker=2,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def test_the_seed_alone_decides_the_model(monkeypatch):
    alone = answers(auto())
    assert not np.array_equal(answers(auto(seed=1)), alone)
    assert np.array_equal(answers(auto(time_budget=1e6)), alone)

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    assert np.array_equal(answers(auto()), alone)
    get_reusable_executor(reuse=True).shutdown()


def test_large_sets_get_fewer_workers_to_bound_the_memory(monkeypatch):
    monkeypatch.setattr(workers.joblib, "cpu_count", lambda: 8)
    large = dataset(np.broadcast_to(0.0, (10_000, 700)), np.zeros(10_000))
    assert [workers.local_worker_count(each) for each in (DATA, large)] == [8, 2]


def test_a_dask_cluster_does_the_work_and_gives_the_same_model():
    with local_cluster(1) as dask:
        model = auto(scheduler=dask.scheduler_address)
        assert dask.scheduler.n_tasks > 50

    assert np.array_equal(answers(model), answers(auto()))


def test_a_scheduler_that_cannot_work_is_reported(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with local_cluster(0) as dask, pytest.raises(UnavailableError, match="has no workers"):
        auto(scheduler=dask.scheduler_address)
    with socket.socket() as deaf, pytest.raises(UnavailableError, match="No Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        auto(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(InvalidInputError, match="HOST:PORT"):
        auto(scheduler="tcp://127.0.0.1")


def test_a_cluster_that_goes_away_is_reported():
    with local_cluster(1) as dask, pytest.raises(UnavailableError, match="during the search"):
        auto(scheduler=dask.scheduler_address, progress=lambda *_: dask.close())


@pytest.mark.parametrize(("seconds", "fewest_models"), [(1, 1), (150, 2), (700, 12)])
def test_a_time_budget_cuts_the_search_and_leaves_a_model(monkeypatch, seconds, fewest_models):
    clock, fit_members = SimpleNamespace(now=0), trials.fit_members

    def at_a_second_a_ridge(candidate, data):
        clock.now += candidate.work
        return fit_members(candidate, data)

    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(trials, "fit_members", at_a_second_a_ridge)

    model = auto(time_budget=seconds)

    assert clock.now <= max(
        seconds, 7 * QUICKEST.work
    )  # The quickest model's seven fits always run.
    assert len(model.tried) >= fewest_models
    assert "time budget" in model.summary
    assert rmse(model.held_out, DATA.target.values) < DATA.target.values.std() / 2
