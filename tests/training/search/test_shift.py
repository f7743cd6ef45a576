from dataclasses import replace

import numpy as np
import pytest

from tests.support.mixtures import dataset, mixtures
from tests.training.search.test_auto import through_graph
from training.evaluation.figures_of_merit import rmse
from training.recipe import Fit, Run
from training.recipes import find_recipe, fit_targets
from training.search.shift import Shift, with_shift_corrected

LAB_ERROR = 0.02
ROWS = np.arange(220)
OLD, ADDED, LATER = ROWS < 100, (ROWS >= 100) & (ROWS < 120), ROWS >= 120


def season(bias, band=0.0):
    """From row 100 on, the lab reads higher by `bias` and the spectra have another `band`."""
    spectra, amounts = mixtures(220)
    spectra[~OLD, 20:24] += band
    values = amounts[:, 0] + bias * ~OLD + np.random.default_rng(1).normal(0, LAB_ERROR, 220)
    data = replace(dataset(spectra, values), added=ADDED)
    return data.take(ROWS[~LATER]), data.take(ROWS[LATER])


@pytest.mark.parametrize("name", ["auto", "pls"])
def test_extending_beats_appending_where_the_spectra_do_not_show_the_shift(name):
    (data, later), recipe = season(bias=0.1), find_recipe(name)
    options = recipe.defaults.model_copy(update={"folds": 3})

    extended, appended = (
        fit_targets(recipe, each, options, Run())["y"] for each in (data, replace(data, added=None))
    )

    errors = [
        rmse(through_graph(each, later), later.target.values) for each in (extended, appended)
    ]
    assert errors[0] < 1.5 * LAB_ERROR < errors[1] / 2
    assert rmse(extended.held_out[100:], data.target.values[100:]) == pytest.approx(errors[0], 0.4)
    assert "get a bias of +0.0" in extended.notes[-1]


def test_scans_of_the_old_kind_are_not_corrected_where_they_can_be_told_apart():
    data, later = season(bias=0.1, band=0.003)
    unaware = Fit(lambda spectra, _: 0 * spectra[:, 0], "", data.target.values - 0.1 * ADDED[:120])

    fit = with_shift_corrected(unaware, data)

    assert fit.predict(data.spectra[:100], data.covariates[:100]) == pytest.approx(0, abs=1e-3)
    assert through_graph(fit, later) == pytest.approx(0.1, abs=1e-3)


def test_a_samples_own_value_does_not_correct_its_held_out_prediction():
    data, _ = season(bias=0.1)
    fit = Fit(lambda spectra, _: spectra[:, 0], "", season(bias=0)[0].target.values)
    before = with_shift_corrected(fit, data).held_out
    data.target.values[110] += 0.05

    after = with_shift_corrected(fit, data).held_out

    assert np.flatnonzero(before != after).tolist() == [*range(100, 110), *range(111, 120)]


def test_a_shift_within_its_standard_error_changes_nothing():
    data, _ = season(bias=0)
    predicted = np.repeat(np.linspace(0, 1, 60), 2)
    data.target.values[:] = predicted + 0.01 + np.resize([0.1, -0.1], 120)
    fit = Fit(lambda spectra, _: spectra[:, 0], "", predicted)

    assert with_shift_corrected(fit, data) is fit


def test_a_slope_from_samples_of_one_level_does_not_pull_distant_values_towards_it():
    noisy = 10 + np.random.default_rng(0).normal(0, 0.1, 20)

    shift = Shift.fit(noisy, np.full(20, 10.0))

    assert shift.slope == pytest.approx(-1)
    assert np.abs(shift(np.array([5.0, 15.0]))).max() < 0.3
