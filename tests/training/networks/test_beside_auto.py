from dataclasses import replace

import numpy as np
import pytest

from tests.support.mixtures import dataset, mixtures
from tests.training.networks.samples import brief
from training.data.dataset import Target
from training.evaluation.figures_of_merit import rmse
from training.networks.cross_validation import validated
from training.networks.network_options import NetworkOptions
from training.recipe import Fit, Recipe, Run
from training.recipe_options import recipe_options
from training.recipes import find_recipe
from training.recipes._beside_auto import beside_auto
from training.search import candidates
from training.tasks import TASKS
from training.train import train

SPECTRA, AMOUNTS = mixtures(40)
# A part of the value that auto cannot learn from so few samples.
HIDDEN = 0.1 * np.sin(3000 * SPECTRA[:, 0] / SPECTRA[:, 0].std())
DATA = dataset(SPECTRA, AMOUNTS[:, 0] + HIDDEN)


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(candidates, "CANDIDATES", [candidates.QUICKEST])


def beside(error, calls=None):
    """`auto` beside a stand-in for a network, which misses each scan's value by its `error`."""
    answers = dict(zip(SPECTRA[:, 0], DATA.target.values + error, strict=True))

    def calibrate(data, options, run):
        if calls is not None:
            calls.append((data.target.name, set(data.groups)))
        return Fit(lambda spectra, _: np.array([answers[x] for x in spectra[:, 0]]), "Stand-in")

    return beside_auto("net", Recipe("", validated(calibrate), NetworkOptions(folds=2)))


def fit(recipe, run=Run()):  # noqa: B008
    return recipe.fit(DATA, recipe.defaults, run)


def noise(size):
    return np.random.default_rng(5).normal(0, size, 40)


def test_a_worse_network_leaves_autos_model_as_it_is_on_the_same_folds():
    calls = []
    alone, kept = fit(find_recipe("auto")), fit(beside(noise(0.5), calls))

    assert kept.summary.startswith("auto was kept (RMSECV on the same folds: auto 0.0")
    assert np.array_equal(kept.held_out, alone.held_out)
    assert [groups for _, groups in calls[1:]] == [set(rows) for rows, _ in alone.splits]


@pytest.mark.parametrize(("size", "words"), [(0.002, "net was kept"), (0.07, "A blend of")])
def test_a_network_that_helps_is_kept_alone_or_blended(size, words):
    kept = fit(beside(noise(size)))

    assert kept.summary.startswith(words)
    assert rmse(kept.held_out, DATA.target.values) < min(HIDDEN.std(), 1.1 * size)
    assert rmse(kept.predict(SPECTRA, DATA.covariates), DATA.target.values) < 1.1 * size


def test_a_network_that_keeps_losing_is_not_tried_on_further_targets():
    calls = []
    recipe = beside(noise(0.5), calls)
    data = replace(DATA, targets=tuple(Target(name, DATA.target.values) for name in "abcde"))

    fits = recipe.fit_all(data, recipe.defaults, Run())

    assert {name for name, _ in calls} == set("abc")
    assert "was not tried" in fits["e"].notes[0]


def test_a_budget_too_short_for_the_network_is_blamed():
    assert "too short to train net" in fit(beside(0), Run(time_budget=0.5)).notes[-1]

    cnn = find_recipe("cnn")
    starved = cnn.fit(DATA, cnn.defaults, Run(validate=False, time_budget=0.01))
    assert "time budget was too short for the network" in starved.notes[0]
    assert not cnn.fit(DATA, brief("cnn", 3), Run(validate=False, time_budget=1e3)).notes


def test_a_named_task_trains_its_network_beside_auto_with_the_networks_options(tmp_path):
    (tmp_path / "o.toml").write_text("[cnnr]\nmax_steps = 2")
    task = TASKS["tobacco"]
    data = dataset(SPECTRA[:20], AMOUNTS[:20, 0])

    trained = train(data, task.recipe, options=recipe_options(task.recipe, tmp_path / "o.toml"))

    assert (trained.manifest.recipe, trained.manifest.options["max_steps"]) == ("auto+cnnr", 2)
    assert trained.fits["y"].summary.startswith("auto was kept")
    assert replace(task, last_recipe="cnnr").recipe == "auto+cnnr"
    assert replace(task, last_recipe="pls").recipe == "pls"
