import numpy as np
import pytest
from msgspec.structs import replace

from app.errors import InvalidInputError
from app.models.store import ModelStore
from app.prediction.correction import Correction
from app.quality.corrections.deriving import no_correction
from app.quality.corrections.slope_bias import cross_validate, fit_adjustment, time_of_last_step
from app.quality.corrections.transfer import pair_up, standardise
from app.spectra.readers import read_file
from app.spectra.spectrum import Spectrum
from benchmarks import transfer as benchmark
from tests.quality.plant import second_instrument
from tests.support.calibrations import KINDS, band, scan
from tests.support.libraries import scans_of, write_library
from training.data.splits import kennard_stone
from training.data.table_layout import Layout
from training.job import TrainingJob, run_training


def scans(like, count=15, seed=0, kinds=(None,)):
    moistures = np.linspace(9, 15, count)
    return [
        Spectrum(like(m, seed=[seed, row], kind=kinds[row % len(kinds)]), sample_id=f"T-{row}")
        for row, m in enumerate(moistures)
    ]


def noisy_instrument(moisture, seed, kind):
    noise = np.random.default_rng([*seed, 7]).normal(0, 6e-3, 71)
    return second_instrument(moisture, seed, kind=kind) + noise


def derive(model, reference, instrument):
    transfer = standardise(model, pair_up(model, reference, instrument))
    made = Correction(model_version=1, model_sha256="", transfer=transfer)
    return Correction.model_validate_json(made.model_dump_json())


def results(model, correction, spectra):
    values, covariates = model.aligner(spectra)
    outputs = correction.after(model.run(correction.before(values), covariates))
    return model.judge(outputs, covariates)


@pytest.fixture(scope="module")
def model(trained_store):
    return ModelStore(trained_store).load("moisture")


def test_intervals_stay_true_and_useful_on_a_noisier_instrument(model):
    coverages, widths, ok = [], [], []
    truths = np.linspace(9, 15, 100)
    own = model.manifest.targets[0].metrics["half_width"]
    for seed in range(0, 20, 2):
        correction = derive(model, scans(scan, seed=seed), scans(noisy_instrument, seed=seed + 1))
        found = results(model, correction, scans(noisy_instrument, 100, seed=99))
        low, high = np.array([each.predictions["moisture"].interval for each in found]).T
        coverages.append(np.mean((low <= truths) & (truths <= high)))
        needed = np.hypot(own, 2 * np.sqrt(np.mean(((low + high) / 2 - truths) ** 2)))
        widths.append(np.median(high - low) / 2 / needed)
        ok.append(np.mean([each.status == "ok" for each in found]))
    assert np.mean(coverages) >= 0.93
    assert np.mean(ok) >= 0.85
    assert np.mean(widths) < 1.5


def test_a_foreign_band_is_not_transferred_away(model):
    correction = derive(model, scans(scan), scans(second_instrument, seed=1))
    foreign = Spectrum(second_instrument(12, seed=5) + 0.02 * band(1600, 15))
    assert results(model, correction, [foreign])[0].status == "rejected"


def test_classes_are_told_apart_again_after_a_transfer(trained_store):
    model = ModelStore(trained_store).load("grain")
    sides = scans(scan, kinds=KINDS), scans(noisy_instrument, seed=1, kinds=KINDS)
    found = results(model, derive(model, *sides), scans(noisy_instrument, 30, 9, KINDS))
    sure = [
        each.predictions["kind"].plausible == [KINDS[row % 3]] for row, each in enumerate(found)
    ]
    assert np.mean(sure) >= 0.9


def test_one_wrong_pair_is_left_out_and_shuffled_or_swapped_files_are_refused(model):
    reference, other = scans(scan), scans(second_instrument, seed=1)
    spoilt = [*other[:-1], replace(other[-1], values=other[-1].values + 0.05 * band(1600, 15))]
    assert derive(model, reference, spoilt).transfer.left_out == ["T-14"]

    order = np.random.default_rng(0).permutation(15)
    shuffled = [replace(each, sample_id=f"T-{n}") for each, n in zip(other, order, strict=True)]
    with pytest.raises(InvalidInputError, match="same sample on both instruments"):
        derive(model, reference, shuffled)
    with pytest.raises(InvalidInputError, match="not swapped"):
        derive(model, other, reference)


def test_an_instrument_paired_with_itself_is_left_as_it_is(model):
    values, _ = model.aligner(scans(scan, seed=3))
    assert derive(model, scans(scan), scans(scan)).before(values) == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(("slope", "samples"), [(1.0, 5), (1.0, 20), (1.2, 20)])
def test_intervals_stay_true_after_a_slope_and_bias(slope, samples):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        predicted = random.uniform(8, 16, samples + 20)
        lab = 0.5 + slope * predicted + random.normal(0, 0.2, len(predicted))
        line = fit_adjustment(predicted[:samples], lab[:samples], 2.3)
        error = np.abs(line.intercept + line.slope * predicted - lab)
        # The model's own interval is far too narrow for this instrument.
        covered.append((error <= line.widen(predicted, np.full(len(lab), 0.1)))[samples:])
    assert 0.93 < np.mean(covered) < 0.98


def test_a_step_is_found_where_there_is_one_and_seldom_otherwise():
    random, times = np.random.default_rng(0), np.arange(20.0)
    steady, stepped, sloped = [], [], []
    for _ in range(300):
        lab, noise = random.uniform(0, 50, 20), random.normal(size=20)
        steady.append(time_of_last_step(lab + noise, lab, times))
        stepped.append(time_of_last_step(lab + noise + 6 * (times >= 13), lab, times))
        sloped.append(time_of_last_step(1.4 * np.sort(lab) + noise, np.sort(lab), times))
    assert np.mean(np.array(steady) > 0) < 0.02
    assert np.mean(np.array(stepped) == 13) > 0.95
    assert np.mean(np.array(sloped) > 0) < 0.03
    assert time_of_last_step(lab + noise + 6 * (times >= 13), lab, np.zeros(20)) == 0


def test_cross_validation_is_that_of_refitting_without_each_sample():
    predicted, lab = np.random.default_rng(0).normal(size=(2, 12))
    missed = []
    for row in range(12):
        x, y = np.delete(predicted, row), np.delete(lab, row)
        with_slope = np.polyval(np.polyfit(x, y, 1), predicted[row])
        missed.append(np.array([predicted[row] + np.mean(y - x), with_slope]) - lab[row])
    assert cross_validate(predicted, lab) == pytest.approx(np.sqrt(np.mean(np.square(missed), 0)))


@pytest.mark.parametrize("side", [0, 1], ids=["reference", "instrument"])
@pytest.mark.parametrize("spoil", [lambda x: x + 0.3 * band(1600, 15), lambda x: 0 * x + 5])
def test_one_rejected_scan_is_left_out_and_named(model, side, spoil):
    sides = [scans(scan), scans(second_instrument, seed=1)]
    sides[side][4] = replace(sides[side][4], values=spoil(sides[side][4].values))
    correction = derive(model, *sides)
    assert (correction.transfer.left_out, correction.transfer.samples) == (["T-4"], 14)
    (result,) = results(model, correction, [Spectrum(second_instrument(12, seed=5))])
    assert result.predictions["moisture"].value == pytest.approx(12, abs=0.1)


def test_the_corn_oil_model_carries_over_to_both_other_instruments(public_data, tmp_path):
    folder = public_data / "corn-oil"
    model = benchmark.calibrate(ModelStore(tmp_path), folder, "oil", "pls")
    reference = read_file(folder / "train.csv")
    rows = kennard_stone(np.array([each.values for each in reference]), 15)
    for name in ("mp5", "mp6"):
        correction = benchmark.derive(
            model, reference, read_file(folder / f"train_{name}.csv"), rows
        )
        test = read_file(folder / f"test_{name}.csv")
        rmsep, ok, *_ = benchmark.score(model, "oil", test, correction)
        assert (rmsep <= 0.09, ok >= 0.85) == (True, True)


def test_materials_are_identified_again_after_a_transfer(tmp_path):
    materials, store = {"Lactose": 1, "Starch": 2, "Talc": 3}, ModelStore(tmp_path / "store")
    table = write_library(tmp_path / "library.csv", materials, lots=20)
    run_training(
        TrainingJob([table], "raw", Layout(targets=["material"]), recipe="identity"), store
    )
    model = store.load("raw")

    def on_both(seed, lots):
        values = [x for n in materials.values() for x in scans_of(n, lots=lots, scans=1, seed=seed)]
        ripple = 0.01 * np.sin(np.arange(len(values[0])) / 9)
        reference = [Spectrum(each, sample_id=f"T-{row}") for row, each in enumerate(values)]
        return reference, [replace(each, values=1.05 * each.values + ripple) for each in reference]

    def share_identified(correction):
        found = (each.predictions for each in results(model, correction, on_both(2, 20)[1]))
        pairs = zip(found, np.repeat(list(materials), 20), strict=True)
        return np.mean([bool(each) and each["material"].matches == [name] for each, name in pairs])

    assert share_identified(no_correction(model)) < 0.2
    assert share_identified(derive(model, *on_both(1, 6))) >= 0.85
