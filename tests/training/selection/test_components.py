import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA, KernelPCA

from training.graph.tracing import trace
from training.preprocessing import SavitzkyGolay
from training.selection.kernel_pca import KernelPca
from training.selection.pca import Pca
from training.simulation.simulator import simulate
from training.simulation.tasks import DESCRIPTIONS


@pytest.fixture(scope="module")
def spectra():
    return np.split(simulate(DESCRIPTIONS["guzheng"], 80).spectra, [60])


def assert_same_but_for_sign(ours, theirs):
    signs = np.sign((ours * theirs).sum(axis=0))
    np.testing.assert_allclose(ours * signs, theirs, atol=1e-7 * np.abs(theirs).max())


def test_pca_gives_scikit_learns_scores(spectra):
    known, new = spectra
    reference = PCA(6, svd_solver="full").fit(known)
    pca = Pca.fit(known, 6)
    assert_same_but_for_sign(pca(new), reference.transform(new))
    np.testing.assert_allclose(pca.variances, reference.explained_variance_)


def test_kernel_pca_gives_scikit_learns_scores(spectra):
    known, new = spectra
    reference = KernelPCA(12, kernel="rbf", gamma=10, eigen_solver="dense").fit(known)
    assert_same_but_for_sign(KernelPca.fit(known, 12, 10)(new), reference.transform(new))


@pytest.mark.parametrize("gamma", [None, 10])
def test_kernel_pca_of_faint_derivatives_survives_float32(spectra, gamma):
    known, new = map(SavitzkyGolay(11, 2, 1), spectra)
    step = KernelPca.fit(known, 30, gamma)
    graph = trace(lambda x, _: {"scores": step(x)}, new.shape[1])
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    (scores,) = session.run(None, {"spectra": new.astype(np.float32)})
    assert (np.abs(scores - step(new)) < 0.002 * step(known).std(axis=0)).all()


@given(scale=st.floats(1e-6, 1e6))
def test_the_default_kernel_is_the_same_at_any_scale(scale):
    x = np.random.default_rng(0).normal(size=(15, 6))
    np.testing.assert_allclose(
        KernelPca.fit(x * scale, 3)(x * scale), KernelPca.fit(x, 3)(x), atol=1e-8
    )


def test_components_past_the_rank_are_dropped():
    two_kinds = np.tile([[0.0, 1, 2], [1, 1, 5]], (4, 1))
    assert Pca.fit(two_kinds, 3)(two_kinds).shape == (8, 1)
    assert KernelPca.fit(two_kinds, 30)(two_kinds).shape == (8, 1)


def test_a_large_table_does_not_make_a_large_kernel(spectra):
    assert len(KernelPca.fit(spectra[0], 5, max_support=25).support) == 25
