import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support.spoiling import faults
from tests.training.trust.mixtures import (
    AXIS,
    Served,
    band,
    covered,
    mixtures,
    share,
    with_temperature,
)
from training.data.dataset import Target
from training.trust import fit_domain

KINDS = ("cotton", "nylon", "wool")
NEW = mixtures(400, seed=2)
FEW = NEW.take(np.arange(20))


@pytest.fixture(scope="module")
def meat():
    return Served(mixtures(120, seed=1))


def test_ordinary_samples_are_mostly_ok_and_never_rejected(meat):
    results = meat(NEW)
    assert 0.88 <= share(results, "ok") < 1
    assert share(results, "rejected") == 0
    for check in ("mahalanobis", "residual"):
        assert 0.8 < np.quantile([result.diagnostics[check] for result in results], 0.98) < 1.1


def test_the_calibrations_own_scans_pass(meat):
    assert share(meat(mixtures(120, seed=1)), "ok") >= 0.92


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("reversed", " nm"),
        ("times 100", "percent or fraction"),
        ("divided by 100", "percent or fraction"),
        ("top fifth of the points clipped", "saturated"),
        ("bottom fifth clipped", "saturated"),
        ("spike a fifth as tall", "spike"),
        ("shifted by +10 nm", "shifted"),
        ("shifted by -10 nm", "shifted"),
        ("flat", "flat"),
        ("all zero", "flat"),
    ],
)
def test_a_fault_is_rejected_and_named(meat, fault, words):
    results = meat(FEW, faults(FEW)[fault])
    assert {(result.status, result.predictions) for result in results} == {("rejected", None)}
    assert all(words in " ".join(result.reasons) for result in results)


def test_a_contaminant_is_found_at_its_own_wavelengths(meat):
    for result in meat(FEW, FEW.spectra + 0.03 * band(1540, 10)):
        ((low, high),) = result.bands_at_fault
        assert result.status == "rejected"
        assert 1515 <= low < 1540 < high <= 1565
        assert f"{low:.0f}-{high:.0f} nm" in result.reasons[0]


def test_a_raised_baseline_is_seen_though_the_shape_is_ordinary(meat):
    results = meat(FEW, FEW.spectra + 1)
    assert share(results, "rejected") == 1
    assert all("higher or lower" in result.reasons[-1] for result in results)


def test_a_value_beyond_the_calibrated_range_is_not_ok(meat):
    richer = FEW.spectra + 0.02 * (29 - FEW.target.values[:, None]) * band(1060)
    results = meat(FEW, richer)
    assert share(results, "ok") == 0
    assert any("fat is above the calibrated range" in each.reasons[0] for each in results)


def test_a_covariate_is_ok_at_the_ends_of_its_range_and_not_beyond():
    served = Served(with_temperature(mixtures(40, seed=1), 15.1, 25.3))
    ordinary = mixtures(40, seed=1).take(np.zeros(5, int))
    sent = replace(ordinary, covariates=np.array([[15.1], [25.3], [25.31], [15.09], [298]]))
    results = served(sent)
    assert [each.status for each in results] == ["ok", "ok", "suspect", "suspect", "rejected"]
    assert (
        "temperature of 25.31 is outside the trained range, 15.1 to 25.3" in results[2].reasons[0]
    )


@given(
    arrays(
        np.float32, len(AXIS), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)
    )
)
def test_any_finite_numbers_get_a_reason_and_a_reply_that_is_json(meat, values):
    (result,) = meat(FEW.take(np.arange(1)), values[None])
    assert (result.status, result.predictions) == ("rejected", None)
    assert result.reasons
    reply = json.loads(msgspec.json.encode(result))
    assert all(0 <= score <= 1e6 for score in reply["diagnostics"].values())


def test_a_ruined_calibration_scan_does_not_let_its_like_pass():
    data = mixtures(80, seed=1)
    ruin = 0.05 * np.sin(AXIS / 9)
    data.spectra[7] += ruin
    served = Served(data)
    assert share(served(FEW, FEW.spectra + ruin), "rejected") == 1
    assert share(served(NEW), "ok") >= 0.85


def test_with_two_specimens_a_class_new_specimens_pass_and_other_materials_do_not():
    served = Served(mixtures(6, seed=1, scans=10, classes=KINDS))
    assert share(served(mixtures(150, seed=2, classes=KINDS)), "ok") >= 0.85
    new = mixtures(80, seed=3, classes=(*KINDS, "silk"))
    assert share(served(new.take(np.flatnonzero(new.target.values == 3))), "ok") == 0


def test_a_noisy_class_does_not_loosen_the_limits_of_a_quiet_one():
    def scans(seed, noises):
        data = mixtures(90, seed=seed, classes=KINDS, noise=0)
        noise = np.random.default_rng(seed).normal(size=data.spectra.shape)
        return replace(
            data, spectra=data.spectra + noise * np.array(noises)[data.target.labels, None]
        )

    served = Served(scans(1, [5e-4, 5e-4, 4e-3]))
    results = np.array(served(scans(2, [4e-3, 5e-4, 4e-3])))
    assert share(results[0::3], "rejected") == 1
    assert share(results[1::3], "ok") >= 0.85
    assert share(results[2::3], "ok") >= 0.85


@pytest.mark.parametrize(
    "treat",
    [
        pytest.param(lambda x: np.gradient(x, axis=1), id="derivatives"),
        pytest.param(lambda x: ((x.T - x.mean(axis=1)) / x.std(axis=1)).T, id="normalised"),
        pytest.param(lambda x: (x * 40_000).round(), id="counts"),
        pytest.param(lambda x: x * (AXIS > 1030), id="padded with zeros"),
    ],
)
def test_spectra_that_arrive_treated_are_judged_alike(treat):
    data = mixtures(60, seed=1)
    served = Served(replace(data, spectra=treat(data.spectra)))
    assert share(served(NEW, treat(NEW.spectra)), "ok") >= 0.85
    assert share(served(FEW, treat(FEW.spectra) * 100), "rejected") == 1
    assert share(served(FEW, FEW.spectra * 0), "rejected") == 1


def test_spectra_without_any_noise_survive_float32():
    served = Served(mixtures(60, seed=1, noise=0))
    assert share(served(mixtures(200, seed=2, noise=0)), "ok") >= 0.85


@pytest.mark.parametrize("points", [4, 9, 35])
def test_a_domain_can_be_fitted_on_a_few_bands(points):
    bands = np.linspace(10, 125, points).astype(int)
    data = mixtures(90, seed=1, classes=KINDS)
    domain, _ = fit_domain(replace(data, spectra=data.spectra[:, bands], axis=AXIS[bands]))
    new = mixtures(300, seed=2, classes=KINDS).spectra[:, bands]
    assert np.mean(domain(new).scores.max(axis=1) <= 1) >= 0.85
    assert (domain(-new).scores.max(axis=1) > 1).all()


@pytest.mark.parametrize("points", [9, 14, 20])
def test_a_small_spike_in_one_of_few_bands_is_found_at_that_band(points):
    bands = np.linspace(8, 125, points).astype(int)

    def filtered(data):
        return replace(data, spectra=data.spectra[:, bands], axis=AXIS[bands])

    served, new = Served(filtered(mixtures(120, seed=1))), filtered(NEW)
    assert share(served(new), "ok") >= 0.8
    spiked = np.arange(len(new)) % points
    results = served(new, new.spectra + 0.02 * np.eye(points)[spiked])
    statuses = np.array([each.status for each in results if each.predictions])
    assert np.sum((statuses == "ok") & (covered(results, new) == 0)) <= 0.05 * len(new)
    blamed = [
        any(low <= new.axis[at] <= high for low, high in each.bands_at_fault)
        for each, at in zip(results, spiked, strict=True)
        if each.status != "ok"
    ]
    assert np.mean(blamed) >= 0.6


def test_targets_with_blanks_share_one_domain():
    data = mixtures(90, seed=1)
    fat = data.target.values
    rows = np.arange(len(data))
    grade = Target("grade", np.where(rows % 5, fat > 15, np.nan), ("lean", "rich"))
    doubled = Target("doubled", np.where(rows % 3, 2 * fat, np.nan))
    results = Served(replace(data, targets=(data.target, grade, doubled)))(NEW)
    assert share(results, "ok") >= 0.85
    answer = next(each.predictions for each in results if each.status == "ok")
    assert answer["doubled"].value == pytest.approx(2 * answer["fat"].value, abs=0.5)
    assert answer["grade"].label in answer["grade"].plausible
