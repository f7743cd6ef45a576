from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.training.selection.planted import planted
from training.selection.class_outliers import isolation_outliers, mahalanobis_outliers

SCREENS = [mahalanobis_outliers, partial(isolation_outliers, seed=0, threshold=0.65)]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_scan_of_another_class_is_an_outlier_in_its_own(screen):
    data = planted(rows=120, classes=True)
    data.spectra[data.target.labels == 1] += 5
    data.spectra[0] = data.spectra[1]
    outliers = screen(data)
    assert list(outliers) == [0]
    assert "the other a scans" in outliers[0]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_spoilt_scan_is_found_where_there_are_no_classes(screen):
    data = planted()
    data.spectra[17] *= 10
    assert list(screen(data)) == [17]


@pytest.mark.parametrize("screen", [mahalanobis_outliers, partial(isolation_outliers, seed=0)])
def test_identical_scans_and_small_classes_are_left_alone(screen):
    data = planted()
    assert screen(replace(data, spectra=np.ones_like(data.spectra))) == {}
    data.spectra[3] *= 100
    assert screen(data.take(np.arange(8))) == {}


def test_a_class_never_loses_more_than_half():
    assert len(isolation_outliers(planted(), 0, threshold=0.0)) == 45
