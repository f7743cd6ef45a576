"""On simulated spectra, with a model that reads one band."""

import numpy as np
import pytest

from app.models.spectral_drift import RunJudge
from training.data.dataset import Dataset, Target
from training.trust.spectral_drift import fit_drift_reference

AXIS = np.linspace(1000, 2000, 200)
BANDS = np.exp(-0.5 * np.square((AXIS - np.linspace(1050, 1950, 30)[:, None]) / 20))
# A few constituents vary much, and many hardly at all.
SPREADS = 0.05 / np.arange(1, 31) ** 1.5
FILM = 0.004 * np.exp(-0.5 * np.square((AXIS - 1700) / 6))
READ = np.argmin(np.abs(AXIS - 1700))


def samples(count, seed):
    random = np.random.default_rng(seed)
    amounts = np.linspace(0.2, 1, 30) + random.normal(0, SPREADS, (count, 30))
    return amounts @ BANDS + random.normal(0, 2e-4, (count, len(AXIS)))


def judge_for(half_width):
    spectra = samples(150, 0)
    target = Target("fat", spectra[:, READ])
    names, groups, covariates = ("",) * 150, np.arange(150), np.empty((150, 0))
    data = Dataset(spectra, AXIS, "nm", "absorbance", names, groups, (target,), covariates)
    predictors = {"fat": lambda scans, _: scans[:, READ] - scans[:, READ - 4]}
    return RunJudge(fit_drift_reference(data, predictors, {"fat": half_width}))


@pytest.fixture(scope="module")
def judge():
    return judge_for(1e-4)


def run(judge, spectra, lots=None, **options):
    numbers = np.arange(len(spectra))
    return judge(spectra, numbers, numbers if lots is None else lots, **options)


def test_steady_samples_never_drift(judge):
    assert [run(judge, samples(60, seed)[: 10 + seed]) for seed in range(1, 51)] == [None] * 50


def test_a_shared_shift_is_found_with_its_band(judge):
    drift = run(judge, np.vstack([samples(25, 1), samples(10, 2) + FILM]))
    assert drift.first == 25
    assert any(low <= 1700 <= high for low, high in drift.bands)
    assert drift.offsets["fat"] > 1e-4
    assert len(set(drift.to_lab)) == 6
    assert min(drift.to_lab) >= 25


def test_a_shift_that_cannot_move_a_result_is_no_drift():
    assert run(judge_for(1.0), samples(60, 2) + FILM) is None


def test_fewer_than_ten_samples_are_not_judged_however_often_they_were_scanned(judge):
    scans = np.repeat(samples(9, 2) + FILM, 5, axis=0)
    numbers = np.repeat(np.arange(9), 5)
    assert judge(scans, numbers, numbers) is None


def test_one_odd_lot_is_no_drift_named_or_not(judge):
    assert run(judge, samples(50, 2) + FILM, lots=np.zeros(50, int)) is None
    one_material = samples(1, 2) + FILM + np.random.default_rng(3).normal(0, 1e-4, (50, len(AXIS)))
    assert run(judge, one_material) is None


def test_an_accepted_shift_is_the_new_normal(judge):
    normals = [run(judge, samples(10, 2) + FILM).signature]
    assert run(judge, samples(60, 3) + FILM, normals=normals) is None
    assert run(judge, samples(60, 3) + 3 * FILM, normals=normals)
    assert run(judge, samples(60, 3), normals=normals) is None
    assert run(judge, samples(60, 3), normals=normals, origin_is_normal=False)
