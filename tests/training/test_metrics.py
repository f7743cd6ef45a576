import numpy as np
import pytest
from sklearn import metrics as reference

from training.evaluation.figures_of_merit import classification_metrics, regression_metrics

RNG = np.random.default_rng(0)


def test_regression_figures_match_their_definitions_and_skip_blanks():
    y = RNG.uniform(5, 10, 30)
    fitted = 0.9 * y + RNG.normal(1, 0.2, 30)
    rmse = reference.root_mean_squared_error(y, fitted)
    assert regression_metrics(np.append(y, np.nan), np.append(fitted, 1)) == pytest.approx(
        {
            "n": 30,
            "rmse": rmse,
            "bias": np.mean(fitted - y),
            "sep": np.std(fitted - y, ddof=1),
            "slope": np.polyfit(fitted, y, 1)[0],
            "r": np.corrcoef(y, fitted)[0, 1],
            "r2": np.corrcoef(y, fitted)[0, 1] ** 2,
            "rpd": np.std(y, ddof=1) / rmse,
            "mre": 100 * reference.mean_absolute_percentage_error(y, fitted),
        }
    )


def test_figures_without_a_value_are_left_out():
    assert regression_metrics(np.zeros(1), np.ones(1)) == {"n": 1, "rmse": 1, "bias": 1}


def test_classification_figures_match_scikit_learn():
    labels = RNG.choice(3, 60, p=[0.6, 0.3, 0.1])
    shares = RNG.random((60, 3)) + 0.4 * np.eye(3)[labels]
    pair = labels, shares.argmax(axis=1)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(*pair, average="weighted")
    assert classification_metrics(labels, shares) == pytest.approx(
        {
            "n": 60,
            "accuracy": reference.accuracy_score(*pair),
            "balanced_accuracy": reference.balanced_accuracy_score(*pair),
            "kappa": reference.cohen_kappa_score(*pair),
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }
    )
