from dataclasses import replace

import numpy as np
import pytest

from app.errors import InvalidInputError
from tests.support.mixtures import dataset, mixtures
from training.data.dataset import Target
from training.data.loading import load_dataset
from training.data.splits import grouped_folds
from training.evaluation.figures_of_merit import rmse
from training.export import export, run_graph
from training.recipe import Run
from training.recipes import auto as auto_recipe
from training.recipes import find_recipe, fit_targets
from training.recipes.auto import AutoOptions, fit
from training.search import members

QUICK = Run(validate=False)


def auto(data, run=QUICK):
    return fit(data, AutoOptions(), run)


def through_graph(model, data):
    """Export checks the graph against the model, and raises if they differ."""
    _, graph = export(lambda *inputs: {"y": model.predict(*inputs)}, data)
    return run_graph(graph, data)["y"]


def halves(data, fitted):
    return data.take(np.arange(fitted)), data.take(np.arange(fitted, len(data)))


def test_it_follows_a_curve_that_pls_cannot():
    spectra, amounts = mixtures(140)
    data, test = halves(dataset(spectra, np.sin(4 * amounts[:, 0]) * amounts[:, 1]), 80)
    pls = find_recipe("pls")

    model, linear = auto(data), pls.fit(data, pls.defaults, QUICK)

    ours, theirs = (rmse(through_graph(each, test), test.target.values) for each in (model, linear))
    assert ours < theirs / 4
    assert model.held_out is None
    assert model.tried[0]["model"] in model.summary
    assert sum(trial["weight"] for trial in model.tried) == pytest.approx(1)


def test_it_parts_classes_that_no_line_does():
    spectra, amounts = mixtures(200)
    labels = np.digitize(np.abs(amounts[:, 0] - 0.5), [0.17, 0.33])
    data, test = halves(dataset(spectra, labels, classes=3), 100)

    probabilities = through_graph(auto(data), test)

    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (probabilities.argmax(axis=1) == test.target.labels).mean() > 0.85


def test_it_uses_a_covariate_that_the_spectra_do_not_show():
    spectra, amounts = mixtures(90)
    temperature = np.random.default_rng(1).uniform(20, 60, (90, 1))
    values = amounts[:, 0] * temperature[:, 0]
    data, test = halves(dataset(spectra, values, covariates=temperature), 50)

    assert rmse(through_graph(auto(data), test), test.target.values) < 0.05 * values.std()


def test_a_folds_own_values_cannot_change_its_held_out_predictions():
    spectra, amounts = mixtures(30)
    values = amounts[:, 0] + np.random.default_rng(1).normal(0, 0.05, 30)
    data = dataset(spectra, values)
    others, fold = grouped_folds(data, 5, seed=0)[2]
    # Less than the gap to the next value, so that the folds stay as they are.
    nudged = values.copy()
    nudged[fold] += np.diff(np.sort(values)).min() / 2

    before, after = (auto(each, Run()).held_out for each in (data, dataset(spectra, nudged)))

    assert np.array_equal(before[fold], after[fold])
    assert (before[others] != after[others]).all()


def test_replicate_scans_do_not_make_noise_look_predictable():
    random = np.random.default_rng(0)
    spectra = random.normal(0.5, 0.01, (24, 40)).repeat(3, axis=0)
    values = random.normal(size=24).repeat(3)
    spectra += random.normal(0, 1e-5, spectra.shape)

    model = auto(dataset(spectra, values, groups=np.arange(24).repeat(3)), Run())

    assert rmse(model.held_out, values) > 0.85 * values.std()


def test_a_copy_is_left_out_and_named():
    spectra, amounts = mixtures(30)
    rows = np.append(np.arange(30), 5)

    model = auto(dataset(spectra[rows], amounts[rows, 0], groups=rows))

    assert list(model.removed) == [30]
    assert "copy" in model.removed[30]


def test_targets_with_a_few_blanks_share_a_search_and_each_is_predicted(monkeypatch):
    spectra, amounts = mixtures(90)
    values = np.column_stack([amounts * [1, 1e3, 1e-3, 1], amounts[:, 0] * amounts[:, 1]]).T
    values[0, :3] = values[4, 5:9] = values[3, 20:60] = np.nan
    targets = tuple(Target(name, each) for name, each in zip("abcde", values, strict=True))
    data, test = halves(replace(dataset(spectra, values[0]), targets=targets), 60)
    searches, run_trials = [], auto_recipe.run_trials
    monkeypatch.setattr(
        auto_recipe,
        "run_trials",
        lambda bundle, *rest: (
            searches.append([each.name for each in bundle.targets]) or run_trials(bundle, *rest)
        ),
    )

    fits = auto_recipe.fit_together(data, AutoOptions(folds=3), Run())

    assert searches == [["a", "b", "c", "e"], ["d"]]
    for fitted, new in zip(data.targets, test.targets, strict=True):
        model, limit = fits[new.name], 0.05 * new.values.std()
        assert (
            rmse(through_graph(model, data.for_target(fitted)), fitted.values[fitted.known]) < limit
        )
        assert rmse(model.predict(test.spectra, test.covariates), new.values) < limit
        assert rmse(model.held_out, fitted.values[fitted.known]) < 2 * limit


def test_with_batches_the_stated_error_is_that_for_a_new_batch():
    """Each batch has a signature in its spectra, and a lab bias that a model can learn from it."""
    random = np.random.default_rng(0)
    spectra, amounts = mixtures(48)
    batches = np.arange(48) // 8
    spectra += random.normal(0, 0.003, (6, 40))[batches]
    data = dataset(spectra, amounts[:, 0] + random.normal(0, 0.2, 6)[batches])
    pls = find_recipe("pls")

    for recipe in (auto_recipe.RECIPE, pls):
        mixed, by_batch = (
            fit_targets(recipe, each, recipe.defaults.model_copy(update={"folds": 3}), Run())["y"]
            for each in (data, replace(data, batches=batches))
        )
        errors = [rmse(each.held_out, data.target.values) for each in (mixed, by_batch)]
        assert errors[1] > 3 * errors[0]
        assert (len(mixed.notes), len(by_batch.notes)) == (0, 1)


def test_many_rows_are_fitted_though_only_some_shape_the_features(monkeypatch):
    monkeypatch.setattr(members, "SHAPING_ROWS", 20)
    spectra, amounts = mixtures(80)
    data, test = halves(dataset(spectra, amounts[:, 0]), 50)

    assert rmse(through_graph(auto(data), test), test.target.values) < 0.005


def odd_sets():
    spectra, amounts = mixtures(12)
    values, labels = amounts[:, 0], np.arange(12) % 2
    yield "5 points", dataset(mixtures(12, 5)[0], values)
    yield "4,001 points", dataset(mixtures(12, 4001)[0], values)
    yield "constant columns", dataset(np.where(np.arange(40) > 15, 3.0, spectra), values)
    yield "a flat spectrum", dataset(np.vstack([spectra[:11], np.full(40, 0.5)]), values)
    yield "spectra all alike", dataset(spectra[[0] * 12], values)
    yield "counts", dataset(spectra * 6e4, values * 1e6)
    yield "one value apart", dataset(spectra, np.arange(12) == 0)
    yield "2 samples a class", dataset(spectra, np.arange(12) // 2, classes=6)
    yield "2 groups", dataset(spectra, labels, groups=np.arange(12) // 6, classes=2)
    yield "a group of 1 scan", dataset(spectra, labels, groups=np.arange(12) // 11, classes=2)


@pytest.mark.parametrize("data", [pytest.param(data, id=name) for name, data in odd_sets()])
def test_odd_data_give_a_graph_and_sane_held_out_predictions(data):
    model = fit(data, AutoOptions(folds=3), Run())

    truth = data.target.responses
    for predicted in (through_graph(model, data), model.held_out):
        assert np.abs(predicted.reshape(truth.shape) - truth).max() < 5 * np.ptp(truth)


def test_one_sample_is_refused():
    spectra, amounts = mixtures(10)
    with pytest.raises(InvalidInputError, match="of one sample"):
        auto(dataset(spectra, amounts[:, 0], groups=[0] * 10))


def test_corn_keeps_its_precision_in_float32(public_data):
    data, _ = load_dataset(public_data / "corn-oil" / "train.csv", targets=["moisture"])
    data = replace(data, targets=(replace(data.target, name="y"),))

    model = auto(data)

    exact = model.predict(data.spectra, data.covariates)
    assert model.tried[0]["RMSECV"] < 0.002
    assert np.abs(through_graph(model, data) - exact).max() < 1e-4
