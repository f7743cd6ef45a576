from dataclasses import replace

import numpy as np
import pytest

from tests.training.networks.samples import brief, dataset
from training.evaluation.figures_of_merit import regression_metrics
from training.networks.cross_validation import validated
from training.networks.network_options import NetworkOptions
from training.recipe import Fit, Run
from training.recipes import find_recipe


def remembering(data, options, run):
    """A recipe that answers 1 for a scan of any sample that it was given, and 0 otherwise."""
    run.progress("training", 1, 1)
    known = np.unique(data.spectra[:, 0])
    return Fit(lambda spectra, covariates: np.isin(spectra[:, 0], known) * 1.0, "memory")


def marked(count):
    data = dataset(count, scans=3)
    data.spectra[:, 0] = data.groups
    return data


@pytest.mark.parametrize(("split", "samples"), [("folds", 20), ("random", 4), ("kennard-stone", 4)])
def test_held_out_rows_come_from_a_fit_that_saw_no_scan_of_their_sample(split, samples):
    data = marked(20)
    fit = validated(remembering)(data, NetworkOptions(split=split), Run())

    assert fit.held_out[np.isfinite(fit.held_out)].tolist() == [0] * 3 * samples
    assert fit.predict(data.spectra, data.covariates).all()


def test_folds_stop_once_enough_samples_are_held_out():
    fit = validated(remembering)(marked(100), NetworkOptions(enough_samples=30), Run())

    assert np.isfinite(fit.held_out).sum() == 40 * 3


def test_a_spent_time_budget_still_leaves_one_fold():
    fit = validated(remembering)(marked(100), NetworkOptions(), Run(time_budget=1e-9))

    assert np.isfinite(fit.held_out).sum() == 20 * 3


def test_progress_rises_to_its_end():
    shares = []
    run = Run(progress=lambda stage, done, total: shares.append(done / total))
    validated(remembering)(marked(20), NetworkOptions(), run)

    assert shares == sorted(set(shares))
    assert shares[-1] == 1


def test_references_unrelated_to_the_spectra_earn_no_credit():
    data = dataset(30, 100, scans=2)
    shuffled = np.random.default_rng(0).permutation(30)[data.groups].astype(float)
    data = replace(data, targets=(replace(data.target, values=shuffled),))
    options = brief(
        "cnnr", 150, folds=3, declutter=False, noise=0, mixing=0, band="whole", learning_rate=3e-3
    )
    fit = find_recipe("cnnr").fit(data, options, Run())

    assert regression_metrics(shuffled, fit.predict(data.spectra, data.covariates))["r2"] > 0.5
    assert regression_metrics(shuffled, fit.held_out)["rpd"] < 1.05


def test_two_groups_that_each_hold_every_class_can_be_validated():
    data = replace(dataset(24, classes=2), groups=np.arange(24) // 12)
    fit = find_recipe("cnn").fit(data, brief("cnn", 2), Run())

    assert np.isfinite(fit.held_out).all()
