import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from sklearn.preprocessing import StandardScaler, scale

from app.errors import InvalidInputError
from app.models.graph import Graph
from training.graph.tracing import trace
from training.preprocessing import Crop, SavitzkyGolay, Standardise, Treatment, snv
from training.preprocessing.treatment import points_between
from training.preprocessing.wobble import BLUR, SHIFT, wobble_effects, wobbled

X = 1 + np.random.default_rng(0).normal(size=(9, 60)).cumsum(axis=1) / 20


def in_graph(step, x):
    model = trace(lambda spectra, _: {"y": step(spectra)}, x.shape[1])
    return Graph(model.SerializeToString())(x.astype(np.float32))["y"]


@given(st.integers(2, 15), st.integers(0, 4), st.data())
def test_savitzky_golay_matches_scipy(half, order, data):
    window, derivative = 2 * half + 1, data.draw(st.integers(0, order))
    expected = savgol_filter(X, window, order, derivative)
    np.testing.assert_allclose(SavitzkyGolay(window, order, derivative)(X), expected, atol=1e-8)


def test_scaling_matches_scikit_learn():
    x = np.column_stack([X, np.full(len(X), 0.1)])
    np.testing.assert_allclose(snv(x), scale(x, axis=1), atol=1e-12)
    expected = StandardScaler().fit(x).transform(x + 1)
    np.testing.assert_allclose(Standardise.fit(x)(x + 1), expected, atol=1e-12)


@pytest.mark.parametrize(
    "step",
    [snv, Standardise.fit(X), Treatment(1, 7, "after"), Treatment(2, 9, "before"), Crop(5, 40, 3)],
)
def test_steps_give_the_same_inside_the_graph_and_keep_a_blank_scan_finite(step):
    np.testing.assert_allclose(in_graph(step, X), step(X), atol=1e-3)
    assert np.isfinite(in_graph(step, np.zeros((1, 60)))).all()


def test_derivatives_keep_their_digits_in_float32_on_a_high_baseline():
    x = (X / 100 + 50).astype(np.float32)
    exact = SavitzkyGolay(15, 2, 2)(x.astype(np.float64))
    assert np.abs(in_graph(SavitzkyGolay(15, 2, 2), x) - exact).max() < 1e-5 * exact.std()


def test_bins_are_means_of_neighbours_within_the_band():
    assert Crop(start=2, stop=9, binning=3)(np.arange(12.0)[None]).tolist() == [[3, 6]]


def test_a_band_is_found_on_a_descending_axis():
    axis = np.arange(4500.0, 4000, -100)
    assert Crop(*points_between(axis, 4400, 4200))(axis[None]).tolist() == [[4400, 4300, 4200]]
    with pytest.raises(InvalidInputError, match="covers 4100-4500"):
        points_between(axis, 1100, 2500)


@pytest.mark.parametrize("settings", [(8, 2, 1), (5, 1, 2), (3, 3, 0), (61, 2, 0)])
def test_an_impossible_filter_is_refused(settings):
    with pytest.raises(InvalidInputError, match="window"):
        SavitzkyGolay(*settings)(X)


def test_wobble_moves_and_widens_a_band_by_its_stated_sizes():
    def band(centre=350, variance=400):
        return np.exp(-((np.arange(700.0)[None] - centre) ** 2) / 2 / variance) / variance**0.5

    shift, blur, *_ = wobble_effects(band())

    np.testing.assert_allclose(shift, band(centre=350 - 700 * SHIFT) - band(), atol=1e-6)
    np.testing.assert_allclose(blur, band(variance=400 + (700 * BLUR) ** 2) - band(), atol=1e-8)


def test_each_scan_wobbles_its_own_way_in_proportion_to_the_strength():
    alike = X[[0, 0]]
    slight, strong = (wobbled(alike, np.random.default_rng(0), each) - alike for each in (1, 3))

    np.testing.assert_allclose(strong, 3 * slight, atol=1e-12)
    assert not np.allclose(slight[0], slight[1])
