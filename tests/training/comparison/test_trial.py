import time
from dataclasses import replace

import numpy as np
import pytest

from tests.training.selection.planted import TELLING, planted
from training.evaluation.comparison.fitted_method import FittedMethod, Fold
from training.evaluation.comparison.methods import Method, MethodSettings, find_methods
from training.evaluation.comparison.trial import compare


def formula(name, predict):
    return Method(name, lambda fold: FittedMethod(lambda x, _: predict(x), name, lambda: 0))


def test_every_method_gets_the_same_folds_and_never_a_scan_of_a_sample_that_scores_it():
    data = replace(planted(), groups=np.arange(90) // 3)
    data.spectra[:, 0] = data.groups
    seen = {"a": [], "b": []}

    def spy(name):
        def fit(fold):
            def predict(spectra, covariates):
                seen[name].append((set(fold.data.groups), set(spectra[:, 0])))
                return spectra[:, 1]

            return FittedMethod(predict, name, lambda: 0)

        return Method(name, fit)

    comparison = compare(data, [spy("a"), spy("b")], folds=4)
    assert (comparison.folds, comparison.samples, comparison.scans) == (4, 30, 90)
    assert seen["a"] == seen["b"]
    assert all(not fitted & scored and len(fitted | scored) == 30 for fitted, scored in seen["a"])


def test_band_selection_finds_nothing_in_noise():
    """Bands chosen on all the rows would fit the noise, and score an R² of about 0.8."""
    data = planted(rows=40, points=300)
    noise = replace(data.target, values=np.random.default_rng(1).normal(size=40))
    (row,) = compare(
        replace(data, targets=(noise,)), find_methods(["pls-cars"], MethodSettings())
    ).rows
    assert row.metrics["rpd"] < 1.05


def test_a_gap_that_chance_explains_is_not_called_behind():
    def exact(x):
        return x[:, TELLING].sum(axis=1)

    methods = [
        formula("shaky", lambda x: exact(x) + 0.003 * x[:, 0]),
        formula("exact", exact),
        formula("wrong", lambda x: x[:, 7]),
        formula("broken", lambda x: x[:, 7] * np.nan),
    ]
    standings = [row.standing for row in compare(planted(), methods).rows]
    assert sorted(standings[:2]) == ["best", "close"]
    assert standings[2:] == ["behind", "behind"]


def test_precision_is_by_predicted_class_and_absent_for_one_never_predicted():
    def never_c(x):
        return np.eye(3)[(x[:, 23] > 3).astype(int)]

    (row,) = compare(planted(classes=True), [formula("never c", never_c)]).rows
    assert row.class_precision == pytest.approx({"a": 0.5, "b": 1}, abs=0.04)
    assert row.metrics["accuracy"] == pytest.approx(2 / 3, abs=0.02)


def test_shared_work_is_done_once_and_charged_to_all(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def rank():
        clock[0] += 7
        return "ranking"

    fold = Fold(planted(), 0)
    timings = [fold.timed(lambda: fold.shared("camm", rank)) for _ in range(3)]
    assert timings == [("ranking", 7)] * 3
    assert clock == [7]
