from dataclasses import replace

import numpy as np
import pytest

from app.errors import InvalidInputError
from tests.training.networks.samples import ANALYTE_NM, dataset
from training.networks.pretreatment import Pretreatment, PretreatmentOptions, choose_pretreatment
from training.preprocessing.gls_weighting import Declutter


def chosen(data, **options):
    return choose_pretreatment(data, PretreatmentOptions(**options), seed=0)


def test_bins_are_means_of_neighbours_within_the_band():
    binned = Pretreatment(start=2, stop=9, binning=3)(np.arange(12.0)[None])

    assert binned.tolist() == [[3, 6]]


@pytest.mark.parametrize("points", [128, 129, 1557, 4000])
def test_a_long_axis_is_binned_to_fit(points):
    data = dataset(12, points)

    assert 64 <= chosen(data)(data.spectra).shape[1] <= 128


def test_snv_is_chosen_where_the_path_length_varies():
    data = dataset(60)
    paths = np.random.default_rng(1).uniform(0.3, 3, (60, 1))

    assert chosen(replace(data, spectra=data.spectra * paths)).normalise


def test_the_loadings_find_the_analytes_band_away_from_a_noisy_end():
    data = dataset(60, 128)
    data.spectra[:, 80:] += np.random.default_rng(1).normal(0, 0.03, (60, 48))
    band = chosen(data, band="loadings", derivatives=(0,))

    assert data.axis[band.start] < ANALYTE_NM < data.axis[band.stop - 1]
    assert band.stop <= 80


def test_a_stated_band_is_kept_on_a_descending_axis():
    data = dataset(12, 71)
    data = replace(data, axis=data.axis[::-1], spectra=data.spectra[:, ::-1])

    assert chosen(data, band=(1100, 1300)).describe(data).startswith("1300-1100 nm")
    with pytest.raises(InvalidInputError, match="4200-4400"):
        chosen(data, band=(4400, 4200))


def test_decluttering_leaves_the_target_as_the_largest_variation():
    data = dataset(60)
    offsets = np.random.default_rng(1).normal(0, 0.3, (60, 1))
    data = replace(data, spectra=data.spectra + offsets)

    def first_component_follows_target(spectra):
        scores = np.linalg.svd(spectra - spectra.mean(axis=0))[0][:, 0]
        return abs(np.corrcoef(scores, data.target.values)[0, 1])

    assert first_component_follows_target(data.spectra) < 0.5
    assert first_component_follows_target(Declutter.fit(data, 0)(data.spectra)) > 0.99
