from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.linalg import qr

from tests.training.selection.planted import TELLING, planted
from training.selection.boss import boss_bands
from training.selection.cars import cars_bands
from training.selection.spa import projection_chain, spa_bands

SELECTORS = [cars_bands, partial(boss_bands, subsets=30), spa_bands]


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("select", SELECTORS[:2])
def test_the_bands_that_carry_the_target_are_found(select, classes):
    bands = select(planted(classes=classes), 0)
    assert set(TELLING) <= set(bands)
    assert len(bands) <= 20


def test_spa_takes_one_band_from_each_peak():
    data = planted()
    peaks = np.exp(-0.5 * ((np.arange(50) - np.array(TELLING)[:, None]) / 2) ** 2)
    overlapping = data.spectra[:, TELLING] @ peaks + 1e-3 * data.spectra[::-1]
    bands = spa_bands(replace(data, spectra=overlapping), 0, count=3)
    np.testing.assert_allclose(bands, TELLING, atol=6)


def test_a_chain_follows_the_pivots_of_qr():
    centred = planted().spectra
    pivots = qr(centred, pivoting=True)[2][:12]
    assert list(projection_chain(centred, pivots[0], 12)) == list(pivots)


@pytest.mark.parametrize("select", SELECTORS)
def test_a_tiny_table_with_a_dead_band_gives_the_same_valid_bands_twice(select):
    data = planted(rows=7, points=42)
    data.spectra[:, 0] = 1
    bands = select(data, 3)
    assert list(bands) == sorted(set(bands) & set(range(42))) != []
    assert list(select(data, 3)) == list(bands)
