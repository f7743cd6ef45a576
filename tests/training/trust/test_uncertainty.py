from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from app.models.doubt import unwidened_at_rates, widened, widened_at_rates
from app.models.graph import Graph
from app.models.manifest import DIAGNOSTICS_OUTPUT, MODEL_FILE
from tests.training.trust.mixtures import Served, band, covered, mixtures, share
from training.recipe import Fit
from training.train import build_calibration
from training.trust.intervals import IntervalModel
from training.trust.probabilities import (
    fit_temperature,
    plausible_coverage,
    plausible_threshold,
    temperature_scaled,
)


def half_widths(results):
    return np.array([np.ptp(each.predictions["fat"].interval) / 2 for each in results])


@pytest.mark.parametrize(("samples", "scans"), [(8, 1), (8, 20), (25, 3), (200, 1)])
def test_intervals_hold_95_percent_of_new_samples_however_often_each_was_scanned(samples, scans):
    random, coverages = np.random.default_rng(0), []
    for _ in range(150):
        groups = np.repeat(np.arange(samples), scans)
        values, errors = random.uniform(0, 9, samples), random.normal(size=samples)
        distances = random.uniform(0.3, 0.9, (samples, 2))
        scale = IntervalModel.fit(values[groups], errors[groups], distances[groups], groups)
        widths = scale(random.uniform(0, 9, 300), random.uniform(0.3, 0.9, (300, 2)))
        coverages.append(np.mean(np.abs(random.normal(size=300)) <= widths))
    assert 0.93 <= np.mean(coverages) <= 0.97


def test_intervals_follow_an_error_that_grows_with_level():
    served = Served(mixtures(300, seed=1, lab_error=lambda fat: 0.03 * fat))
    new = mixtures(1500, seed=2, lab_error=lambda fat: 0.03 * fat)
    results = served(new)
    lean = new.target.values < 12
    assert np.median(half_widths(results)[~lean]) > 1.5 * np.median(half_widths(results)[lean])
    assert 0.91 <= covered(results, new)[lean].mean() <= 0.99
    assert 0.91 <= covered(results, new)[~lean].mean() <= 0.99


def test_a_suspect_spectrum_gets_an_interval_that_still_holds():
    served, new = (
        Served(mixtures(120, seed=1, lab_error=lambda fat: 0.02)),
        mixtures(100, seed=2, lab_error=lambda fat: 0.02),
    )
    # Another instrument: part of its difference looks just like more fat.
    results = served(new, new.spectra + 0.01 * band(1060) + 0.004 * band(1540, 12))
    ordinary = np.median(half_widths(served(new)))
    assert share(results, "suspect") >= 0.9
    assert covered(results, new).mean() >= 0.95
    assert ordinary < 0.25  # Half of the 0.5 by which the values moved.


def test_held_out_predictions_for_a_part_of_the_rows_are_enough():
    data = mixtures(200, seed=1)
    held_out = data.target.values + np.random.default_rng(0).normal(0, 0.5, len(data))
    held_out[60:] = np.nan
    fit = Fit(lambda spectra, _: spectra[:, 12] * 50, "One band", held_out)
    metrics = build_calibration(data, {"fat": fit}, recipe="band").manifest.targets[0].metrics
    assert metrics["half_width"] == pytest.approx(1.96 * 0.5, rel=0.25)
    with pytest.raises(ValueError, match="no held-out predictions"):
        build_calibration(data, {"fat": replace(fit, held_out=None)}, recipe="band")


@pytest.mark.parametrize("exaggeration", [0.3, 1, 4])
def test_probabilities_are_calibrated_whether_a_model_is_timid_or_brash(exaggeration):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    stated, groups = softmax(logits * exaggeration, axis=1), np.arange(1000)
    calibrated = temperature_scaled(stated, fit_temperature(stated[:1000], labels[:1000], groups))
    assert np.abs(calibrated - softmax(logits, axis=1)).max() < 0.04
    threshold = plausible_threshold(calibrated[:1000], labels[:1000], groups)
    assert 0.93 <= plausible_coverage(calibrated[1000:], labels[1000:], threshold) <= 0.97


def test_a_few_samples_without_a_mistake_do_not_make_a_model_certain():
    labels = np.repeat([0, 1, 0, 1], 25)
    stated = np.where(np.eye(2)[labels], 0.999, 0.001)
    few, many = np.repeat(np.arange(4), 25), np.arange(100)
    assert temperature_scaled(stated, fit_temperature(stated, labels, few)).max() == pytest.approx(
        5 / 6, 1e-3
    )
    assert temperature_scaled(stated, fit_temperature(stated, labels, many)).max() > 0.99


def test_a_suspect_spectrum_is_less_sure_of_the_same_class():
    kinds = ("cotton", "nylon", "wool")
    served, new = Served(mixtures(60, seed=1, classes=kinds)), mixtures(30, seed=2, classes=kinds)
    noisier = new.spectra + np.random.default_rng(0).normal(0, 1e-3, new.spectra.shape)
    for before, after in zip(served(new), served(new, noisier), strict=True):
        sure, unsure = before.predictions["kind"], after.predictions["kind"]
        assert (after.status, unsure.label) == ("suspect", sure.label)
        assert unsure.probabilities[sure.label] < sure.probabilities[sure.label]


@given(st.floats(1e-3, 10), st.floats(1, 100), st.floats(0, 100))
def test_widening_can_be_undone(half_width, doubt, growth):
    wide = widened(np.array([half_width]), np.array([doubt]), growth)
    assert wide >= half_width
    assert widened(wide, 1 / np.array([doubt]), growth) == pytest.approx(half_width)


@given(st.floats(1e-3, 10), st.floats(0, 4), st.floats(0, 10))
def test_widening_at_rates_leaves_an_ordinary_scan_alone_and_can_be_undone(half_width, score, rate):
    scores, rates = np.array([[0.9, score]]), [50.0, rate]
    wide = widened_at_rates(np.array([half_width]), scores, rates)
    assert wide == pytest.approx(np.hypot(half_width, rate * max(score - 1, 0)))
    assert unwidened_at_rates(wide, scores, rates) == pytest.approx(half_width, abs=1e-6)


@pytest.mark.parametrize("normalises", [True, False])
def test_an_interval_widens_by_what_the_departure_does_to_this_model(normalises):
    def predict(spectra, _):
        height = spectra[:, 12] - spectra[:, -1]
        return 15 * height / (spectra[:, 58] - spectra[:, -1]) if normalises else 50 * height

    def samples(count, seed):
        data = mixtures(count, seed=seed, noise=1e-4)
        lab = predict(data.spectra, None) + np.random.default_rng(seed).normal(0, 0.1, count)
        return replace(data, targets=(replace(data.target, values=lab),))

    data, new = samples(120, 1), samples(200, 2)
    fit = Fit(predict, "One band", predict(data.spectra, None))
    graph = Graph(build_calibration(data, {"fat": fit}, recipe="band").files[MODEL_FILE])
    level = new.spectra.mean(axis=1, keepdims=True)
    ordinary = graph(new.spectra.astype(np.float32))
    weaker = graph((level + 0.7 * (new.spectra - level)).astype(np.float32))
    suspect = weaker[DIAGNOSTICS_OUTPUT].max(axis=1) > 1.3
    widths = weaker["overtone.half_width.fat"]
    assert suspect.mean() > 0.5
    assert np.mean((abs(weaker["fat"] - new.target.values) <= widths)[suspect]) >= 0.85
    growth = np.median((widths / ordinary["overtone.half_width.fat"])[suspect])
    assert growth < 2 if normalises else growth > 10


def test_a_fragile_models_interval_is_wider_than_its_held_out_errors():
    def on_a_steep_flank(spectra, _):
        return 1000 * spectra[:, 40]

    data = mixtures(60, seed=1)
    lab = on_a_steep_flank(data.spectra, None)
    data = replace(data, targets=(replace(data.target, values=lab),))
    fit = Fit(on_a_steep_flank, "One band", lab + np.random.default_rng(0).normal(0, 1e-3, 60))
    metrics = build_calibration(data, {"fat": fit}, recipe="band").manifest.targets[0].metrics
    assert metrics["half_width"] > 50 * metrics["rmse"]


def test_an_interval_wider_than_the_calibrated_range_is_no_result():
    served, new = Served(mixtures(120, seed=1)), mixtures(200, seed=2)
    target = served.calibration.manifest.targets[0]
    strengths = np.linspace(0, 0.01, len(new))[:, None]
    results = served(new, new.spectra + strengths * np.sin(np.arange(141) / 3))
    assert any("wider than the calibrated range" in " ".join(each.reasons) for each in results)
    answered = [each for each in results if each.predictions]
    assert target.span / 4 < half_widths(answered).max() <= target.span / 2


def test_a_model_that_levels_off_is_doubted_beyond_the_calibrated_range():
    data = mixtures(150, seed=1)

    def levelling_off(spectra, _):
        return np.minimum((spectra[:, 12] - spectra[:, -1]) * 50, 24)

    fit = Fit(levelling_off, "One band", levelling_off(data.spectra, None))
    calibration = build_calibration(data, {"fat": fit}, recipe="band")
    column = [check.name for check in calibration.manifest.checks].index("range")
    new = mixtures(30, seed=2)
    for fat, beyond in ((20, False), (33, True)):
        spectra = new.spectra + 0.02 * (fat - new.target.values[:, None]) * band(1060)
        outputs = Graph(calibration.files[MODEL_FILE])(spectra.astype(np.float32))
        assert ((outputs[DIAGNOSTICS_OUTPUT][:, column] > 1) == beyond).all()
