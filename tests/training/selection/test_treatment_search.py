from dataclasses import replace

import numpy as np
import pytest

from app.errors import InvalidInputError
from tests.training.networks.samples import ANALYTE_NM, dataset
from training.networks.gls_weighting import GlsWeighting
from training.selection.treatment_search import TreatmentOptions, search_treatments


def chosen(data, **options):
    return search_treatments(data, TreatmentOptions(**options), seed=0)[0]


@pytest.mark.parametrize("points", [128, 129, 1557, 4000])
def test_a_long_axis_is_binned_to_fit(points):
    data = dataset(12, points)

    assert 64 <= chosen(data)(data.spectra).shape[1] <= 128


def test_snv_is_chosen_where_the_path_length_varies():
    data = dataset(60)
    paths = np.random.default_rng(1).uniform(0.3, 3, (60, 1))

    assert chosen(replace(data, spectra=data.spectra * paths)).treatment.snv


def test_snv_is_tried_on_both_sides_of_the_derivative():
    options = TreatmentOptions(derivatives=(1,), windows=(5,), snv=(True,))

    assert {str(each.treatment) for each in search_treatments(dataset(), options, 0)} == {
        "SNV, then derivative 1 over 5 points",
        "derivative 1 over 5 points, then SNV",
    }


def test_the_loadings_find_the_analytes_band_away_from_a_noisy_end():
    data = dataset(60, 128)
    data.spectra[:, 80:] += np.random.default_rng(1).normal(0, 0.03, (60, 48))
    band = chosen(data, band="loadings", derivatives=(0,)).band

    assert data.axis[band.start] < ANALYTE_NM < data.axis[band.stop - 1]
    assert band.stop <= 80


def test_a_stated_band_is_kept_on_a_descending_axis():
    data = dataset(12, 71)
    data = replace(data, axis=data.axis[::-1], spectra=data.spectra[:, ::-1])

    assert chosen(data, band=(1100, 1300)).describe(data).startswith("1300-1100 nm")
    with pytest.raises(InvalidInputError, match="4200-4400"):
        chosen(data, band=(4400, 4200))


def test_gls_weighting_leaves_the_target_as_the_largest_variation():
    data = dataset(60)
    offsets = np.random.default_rng(1).normal(0, 0.3, (60, 1))
    data = replace(data, spectra=data.spectra + offsets)

    def first_component_follows_target(spectra):
        scores = np.linalg.svd(spectra - spectra.mean(axis=0))[0][:, 0]
        return abs(np.corrcoef(scores, data.target.values)[0, 1])

    assert first_component_follows_target(data.spectra) < 0.5
    assert first_component_follows_target(GlsWeighting.fit(data, 0)(data.spectra)) > 0.99
