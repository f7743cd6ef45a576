from types import SimpleNamespace

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor

from tests.support.mixtures import dataset, mixtures
from training.evaluation.figures_of_merit import rmse
from training.recipe import Run
from training.recipes.auto import AutoOptions, fit
from training.search import budget, trials, workers
from training.search.candidates import QUICKEST

SPECTRA, AMOUNTS = mixtures(24)
DATA = dataset(SPECTRA, AMOUNTS[:, 0] ** 2)


def auto(**settings):
    return fit(DATA, AutoOptions(folds=3), Run(**settings))


def answers(model):
    return np.stack([model.predict(DATA.spectra, DATA.covariates), model.held_out])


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


@pytest.mark.parametrize(("seconds", "fewest_models"), [(1, 1), (150, 2), (600, 10)])
def test_a_time_budget_cuts_the_search_and_leaves_a_model(monkeypatch, seconds, fewest_models):
    clock, fit_members = SimpleNamespace(now=0), trials.fit_members

    def at_a_second_a_ridge(candidate, data):
        clock.now += candidate.work(1)
        return fit_members(candidate, data)

    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(trials, "fit_members", at_a_second_a_ridge)

    model = auto(time_budget=seconds)

    # The quickest model's seven fits always run.
    assert clock.now <= max(seconds, 7 * QUICKEST.work(1))
    assert len(model.tried) >= fewest_models
    assert "time budget" in model.notes[0]
    assert rmse(model.held_out, DATA.target.values) < DATA.target.values.std() / 2
