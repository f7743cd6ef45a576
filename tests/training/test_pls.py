from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tests.support.calibrations import dataset
from training.data.dataset import Target
from training.estimators.discriminants import LinearDiscriminant
from training.estimators.partial_least_squares import fit_pls
from training.evaluation.figures_of_merit import target_metrics
from training.graph.operations import softmax
from training.recipe import Run
from training.recipes.pls import RECIPE, calibrate

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 15))


@pytest.mark.parametrize("shape", [(15,), (15, 3)])
def test_every_component_count_matches_scikit_learn(shape):
    y = X @ RNG.normal(size=shape) + 5
    pls = fit_pls(X, y, 6)
    for count in (1, 3, 6):
        reference = PLSRegression(count, scale=False, tol=1e-16, max_iter=5000).fit(X, y)
        np.testing.assert_allclose(pls.predict(X + 1, count), reference.predict(X + 1), atol=1e-5)
        np.testing.assert_allclose(pls.predict_all(X)[count - 1], pls.predict(X, count))


def test_components_past_the_rank_change_nothing():
    x = X[:, :2] @ RNG.normal(size=(2, 15))
    pls = fit_pls(x, X[:, 0] + X[:, 5], 10)
    np.testing.assert_allclose(pls.coefficients(10), pls.coefficients(2), atol=1e-9)
    assert not fit_pls(x, np.ones(40), 3).coefficients().any()


def test_the_discriminant_matches_scikit_learn_for_each_count_of_scores():
    labels = np.arange(40) % 3
    scores = X[:, :4] + labels[:, None]
    discriminant = LinearDiscriminant.fit(scores, np.eye(3)[labels])
    for count in (1, 4):
        weights, offsets = discriminant.linear(count)
        evidence = scores[:, :count] @ weights + offsets
        np.testing.assert_allclose(discriminant.evidence(scores)[count - 1], evidence)
        reference = LinearDiscriminantAnalysis(solver="lsqr").fit(scores[:, :count], labels)
        expected = reference.predict_proba(scores[:, :count])
        np.testing.assert_allclose(softmax(evidence + discriminant.priors), expected, atol=5e-3)


def test_a_samples_own_lab_value_cannot_improve_its_held_out_prediction():
    data = dataset("moisture", 30)
    top = data.target.values.argmax()  # Raising the highest value leaves the folds as they are.
    values = data.target.values + 50 * (np.arange(30) == top)
    altered = replace(data, targets=(Target("moisture", values),))
    before, after = (calibrate(each, RECIPE.defaults, Run()).held_out for each in (data, altered))
    assert before[top] == after[top]
    assert not np.allclose(before, after)


def test_a_covariate_is_used():
    data = dataset("moisture", 40)
    heat = RNG.uniform(15, 25, (40, 1))
    target = Target("y", data.target.values + heat[:, 0])
    data = replace(data, targets=(target,), covariates=heat, covariate_names=("heat",))
    assert target_metrics(target, calibrate(data, RECIPE.defaults, Run()).held_out)["r2"] > 0.99


def test_a_spent_time_budget_still_gives_a_validated_model():
    fit = calibrate(dataset("moisture", 30), RECIPE.defaults, Run(time_budget=1e-9))
    assert len(fit.tried) == 1
    assert np.isfinite(fit.held_out).all()
