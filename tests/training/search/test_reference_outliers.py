from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.mixtures import dataset, mixtures
from tests.training.networks.samples import brief
from training.data.dataset import Target
from training.data.loading import load_dataset
from training.recipe import Run
from training.recipes import find_recipe, fit_targets
from training.search.reference_outliers import reference_outliers


def measured(count, seed=0, scans=1):
    """Values of 10 to 15, with a lab error of 0.1."""
    spectra, amounts = mixtures(count, seed=seed)
    random = np.random.default_rng(seed)
    values = 10 + 5 * amounts[:, 0] + random.normal(0, 0.1, count)
    groups = np.arange(count).repeat(scans)
    noise = random.normal(0, 1e-4, (len(groups), 40))
    return dataset(spectra[groups] + noise, values[groups], groups=groups)


def found(data):
    return reference_outliers(data)["y"].tolist()


@settings(max_examples=20)
@given(st.integers(12, 60), st.integers(0, 99), st.sampled_from([1, 3]), st.sampled_from([0.1, 10]))
def test_a_decimal_slip_is_found_with_all_its_scans_and_nothing_else(count, seed, scans, factor):
    data = measured(count, seed, scans)
    assert found(data) == []

    slipped = np.flatnonzero(data.groups == seed % count)
    data.target.values[slipped] *= factor
    assert found(data) == slipped.tolist()


def test_no_more_than_a_twentieth_of_the_samples_go_and_the_worst_go_first():
    data = measured(60)
    data.target.values[:5] += [400, 10, 200, 5, 100]

    assert found(data) == [0, 2, 4]


def test_a_slip_is_found_where_the_groups_are_a_few_operators():
    data = replace(measured(45), groups=np.arange(45) % 3)
    data.target.values[20] *= 10

    assert found(data) == [20]


def test_a_small_error_is_not_gross_however_exact_the_other_values_are():
    _, amounts = mixtures(60)
    data = dataset(0.4 + amounts @ np.random.default_rng(0).random((4, 40)), amounts[:, 0])
    data.target.values[20] += 0.005

    assert found(data) == []


def test_rare_positives_whose_lab_values_are_noisier_than_the_zeros_are_kept():
    random = np.random.default_rng(0)
    spectra, _ = mixtures(200)
    adulterant = np.where(np.arange(200) < 30, random.uniform(2, 20, 200), 0)
    spectra[:, 9:13] += 0.01 * adulterant[:, None]
    values = adulterant * random.normal(1, 0.08, 200)
    values[100] = 15

    assert found(dataset(spectra, values)) == [100]


def test_the_samples_of_an_extension_are_judged_among_themselves():
    data = replace(measured(120), added=np.arange(120) >= 105)
    data.target.values[105:] += np.random.default_rng(1).normal(0, 2, 15)

    assert found(data) == []
    assert found(replace(data, added=None))


@pytest.mark.parametrize("name", ["auto", "pls", "cnn"])
def test_every_recipe_fits_without_an_outlier_and_still_predicts_it(name):
    data = measured(30)
    truth = data.target.values.copy()
    data.target.values[[2, 7]] = np.nan, 10 * truth[7]
    data = replace(data, targets=(data.target, Target("other", truth)))
    recipe = find_recipe(name)
    options = brief(name, 60) if name == "cnn" else recipe.defaults.model_copy(update={"folds": 3})

    fits = fit_targets(recipe, data, options, Run())

    assert (fits["y"].outliers.tolist(), fits["other"].outliers.tolist()) == ([6], [])
    assert np.abs(fits["y"].held_out - np.delete(truth, 2)).max() < (2 if name == "cnn" else 0.6)


def test_the_known_outlier_of_the_biscuit_doughs_is_found(public_data):
    data, _ = load_dataset(public_data / "biscuit-dough" / "train.csv", targets=["sucrose"])

    assert [data.sample_ids[row] for row in reference_outliers(data)["sucrose"]] == ["s022"]
