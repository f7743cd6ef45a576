import numpy as np

from tests.training.networks.samples import PEAKS_NM, dataset
from training.networks.camm import CammOptions, camm_ranking, camm_weights
from training.recipe import Run


def test_the_best_bands_are_those_that_carry_the_spectras_variation():
    data = dataset(100, 90)
    ranking = camm_ranking(data, Run())

    assert sorted(ranking) == list(range(90))
    distances = np.abs(data.axis[ranking[:8], None] - PEAKS_NM)
    assert distances.min(axis=1).max() < 30  # Each of the best bands is on a peak,
    assert distances.min(axis=0).max() < 30  # and no peak is missed.


def test_sparsity_lowers_the_weights():
    data = dataset(64)
    free, priced = (
        camm_weights(data, CammOptions(sparsity=price, max_steps=100), Run()) for price in (0, 0.1)
    )

    assert np.median(priced) < np.median(free) / 5
