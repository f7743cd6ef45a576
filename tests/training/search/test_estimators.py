from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge

from tests.support.mixtures import mixtures
from training.estimators import gaussian_process
from training.estimators.band_weighting import band_weightings
from training.estimators.gaussian_process import Curve, ProcessBasis, distances, matern
from training.estimators.ridge import RidgeBasis
from training.evaluation.figures_of_merit import rmse
from training.preprocessing import Treatment
from training.search.blend import LANDMARK_BUDGET, SMALLEST_WEIGHT, blend_weights
from training.search.features import Features, View, binned, noise_weights

seeds = st.integers(0, 1000)


@pytest.mark.parametrize("columns", [5, 60])
@pytest.mark.parametrize("samples", [30, 9])
def test_ridge_and_its_left_out_predictions_match_refitting(columns, samples):
    random = np.random.default_rng(0)
    x = random.normal(size=(30, columns)) * 0.7 ** np.arange(columns)
    y = x[:, :2] + random.normal(5, 0.3, (30, 2))
    groups = random.permutation(np.arange(30) % samples)

    ridge = RidgeBasis(x, groups).fit(y)

    reference = Ridge(alpha=ridge.penalty)
    assert ridge.coefficients == pytest.approx(reference.fit(x, y).coef_.T, abs=1e-6)
    for inside in groups == np.arange(samples)[:, None]:
        refitted = reference.fit(x[~inside], y[~inside]).predict(x[inside])
        assert ridge.left_out[inside] == pytest.approx(refitted, abs=1e-5)


@pytest.mark.parametrize("columns", [5, 60])
def test_blank_rows_have_no_influence_on_a_ridge(columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(30, columns)) * 0.7 ** np.arange(columns)
    y = x[:, :1] + random.normal(5, 0.3, (30, 1))
    blank = np.arange(30) % 7 == 0

    ridge = RidgeBasis(x, np.arange(30)).fit(np.where(blank[:, None], np.nan, y))

    expected = Ridge(alpha=ridge.penalty).fit(x[~blank], y[~blank, 0]).predict(x)
    assert (x @ ridge.coefficients + ridge.intercept)[:, 0] == pytest.approx(expected, abs=1e-6)
    assert ridge.left_out[blank, 0] == pytest.approx(expected[blank], abs=1e-6)


def test_a_noisy_end_gets_little_weight_and_a_band_that_varies_keeps_its_own():
    spectra, _ = mixtures(50, 200)
    spectra[:, 180:] += np.random.default_rng(1).normal(0, 0.01, (50, 20))

    weights = noise_weights(spectra)

    assert weights[:160].min() > 0.8
    assert weights[180:].max() < 0.05


def test_band_weighting_finds_the_one_band_that_matters():
    random = np.random.default_rng(0)
    x = random.normal(size=(60, 120))
    y = x[:, 50:54].sum(axis=1, keepdims=True) + random.normal(0, 0.05, (60, 1))

    plain = RidgeBasis(x, np.arange(60))

    *_, (gains, weighted) = islice(band_weightings(plain, y, np.arange(60), 120, 2), 6)

    assert 50 <= gains.argmax() < 54
    assert rmse(weighted.fit(y).left_out, y) < rmse(plain.fit(y).left_out, y) / 5


def test_the_kernel_is_matern_five_halves():
    points = np.random.default_rng(0).normal(size=(8, 3))
    expected = Matern(length_scale=5**0.5, nu=2.5)(points)
    assert matern(distances(points, points)) == pytest.approx(expected)


def test_a_curves_slopes_are_its_gradient():
    random = np.random.default_rng(0)
    curve = Curve(np.array([0.5, 2.0]), random.normal(size=(6, 2)), random.normal(size=(6, 3)))
    at = random.normal(size=(4, 2))
    steps = [(curve(at + step) - curve(at - step)).T / 2e-6 for step in np.eye(2) * 1e-6]
    assert curve.slopes(at) == pytest.approx(np.stack(steps, axis=2), abs=1e-6)


@pytest.mark.parametrize("landmarks", [1000, 40])
def test_a_process_follows_a_curve_and_ignores_a_useless_block(monkeypatch, landmarks):
    monkeypatch.setattr(gaussian_process, "LANDMARKS", landmarks)
    random = np.random.default_rng(0)
    x = random.uniform(-1.7, 1.7, (150, 2))
    y = np.sin(2 * x[:, :1]) + random.normal(0, 0.02, (150, 1))

    fit = ProcessBasis.tuned(x[:100], [x[:100, :1], x[:100, 1:]], np.arange(100), [y[:100]]).fit(
        y[:100]
    )

    assert len(fit.curve.landmarks) == min(landmarks, 100)
    assert fit.curve.inverse_lengths[0] > 10 * fit.curve.inverse_lengths[1]
    assert rmse(x[100:] @ fit.trend + fit.curve(x[100:]) + fit.intercept, y[100:]) < 0.04


@given(
    seeds,
    st.integers(0, 2),
    st.sampled_from([None, "before", "after"]),
    st.booleans(),
    st.integers(0, 2),
)
def test_a_folded_projection_gives_the_same_scores(seed, derivative, snv, scaled, extra):
    spectra, amounts = mixtures(12, seed=seed)
    covariates = amounts[:, :extra]
    view = View(Treatment(derivative, 7, snv), autoscale=scaled, bent=seed % 2 == 1)
    features = Features.fit(view, spectra[:8], covariates[:8])
    projection = np.random.default_rng(seed).normal(size=(40 + extra, 3))

    folded = features.inputs(spectra, covariates) @ features.fold(projection)

    assert folded == pytest.approx(features(spectra, covariates) @ projection, abs=1e-8)


def test_wide_spectra_are_averaged_in_bins():
    assert binned(np.arange(2050.0)[None]).tolist() == [list(np.arange(1.0, 2049, 3))]


@given(seeds, st.integers(1, 40), st.sampled_from([1, 3]), st.sampled_from([0, 1e-9, 1, 1e9]))
def test_blend_weights_sum_to_one_within_the_graphs_budget(seed, members, responses, scale):
    random = np.random.default_rng(seed)
    landmarks = random.choice([0, 1000], members)

    weights = blend_weights(random.normal(size=(members, 25, responses)) * scale, 25, landmarks)

    assert weights.sum() == pytest.approx(1)
    assert ((weights == 0) | (weights >= SMALLEST_WEIGHT)).all()
    assert landmarks[weights > 0].sum() <= LANDMARK_BUDGET


def test_a_blend_pairs_members_whose_errors_cancel():
    shared, other = np.random.default_rng(0).normal(size=(2, 200, 1))
    weights = blend_weights(np.array([shared, -shared, 5 * other]), 200, np.zeros(3, int))
    assert weights == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize(("robust_ones_error", "its_weight"), [(1.0, 1), (3.0, 0)])
def test_a_blend_shuns_a_brittle_member_unless_that_costs_accuracy(robust_ones_error, its_weight):
    shared, own, other, moved = np.random.default_rng(0).normal(size=(4, 200, 1))
    errors = np.array([robust_ones_error * (shared + 0.1 * own), shared + 0.1 * other])

    weights = blend_weights(errors, 200, np.zeros(2, int), np.array([0 * moved, moved]))

    assert weights[0] == pytest.approx(its_weight, abs=0.05)
