"""The support vector machine and random forest that the papers measure themselves against.

Both get the preprocessing search that the networks get, so that the comparison is fair.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.svm import SVC, SVR

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.splits import grouped_folds
from training.evaluation.comparison.fitted_method import FittedMethod
from training.preprocessing import Standardise
from training.recipe import Predictor, classifies
from training.selection.treatment_search import TreatmentOptions, search_treatments

TREES = 200
PENALTIES = (2, 30, 500)
# Over the number of features, which are standardised.
GAMMAS = (1, 0.1, 0.01)
SEARCH_FOLDS = 3
SEARCH_SCANS = 600
NUMBER_BYTES = 4
# A split holds its feature, its threshold and two children.
SPLIT_NUMBERS = 4


def fit_svm(data: Dataset, seed: int, *, derivatives: bool = True) -> FittedMethod:
    features = _fit_features(data, seed, derivatives)
    x, classes = features(data.spectra, data.covariates), classifies(data.target)
    y, restore = _scaled_target(data)

    def machine(penalty: float, gamma: float) -> SVC | SVR:
        settings = {"C": penalty, "gamma": gamma / x.shape[1]}
        return SVC(**settings) if classes else SVR(**settings, epsilon=0.05)

    some = np.random.default_rng(seed).permutation(len(data))[:SEARCH_SCANS]
    folds = [
        (some[fitted], some[held_out])
        for fitted, held_out in grouped_folds(data.take(some), SEARCH_FOLDS, seed)
        if len(np.unique(y[some[fitted]])) > 1
    ]

    def error(settings: tuple[float, float]) -> float:
        total = 0.0
        for fitted, held_out in folds:
            misses = machine(*settings).fit(x[fitted], y[fitted]).predict(x[held_out]) - y[held_out]
            total += np.count_nonzero(misses) if classes else misses @ misses
        return total

    penalty, gamma = min(product(PENALTIES, GAMMAS), key=error)
    svm = machine(penalty, gamma).fit(x, y)
    return FittedMethod(
        lambda spectra, covariates: restore(svm.predict(features(spectra, covariates))),
        f"RBF SVM with C = {penalty} and {len(svm.support_)} support vectors",
        lambda: NUMBER_BYTES * int(svm.support_vectors_.size + svm.dual_coef_.size),
    )


def fit_forest(data: Dataset, seed: int) -> FittedMethod:
    features = _fit_features(data, seed, derivatives=True)
    y, restore = _scaled_target(data)
    forest = (
        RandomForestClassifier(TREES, random_state=seed)
        if classifies(data.target)
        else RandomForestRegressor(TREES, max_features=1 / 3, random_state=seed)
    ).fit(features(data.spectra, data.covariates), y)
    leaves = sum(int(tree.get_n_leaves()) for tree in forest.estimators_)
    return FittedMethod(
        lambda spectra, covariates: restore(forest.predict(features(spectra, covariates))),
        f"{TREES} trees with {leaves:,} leaves",
        lambda: NUMBER_BYTES * (SPLIT_NUMBERS * (leaves - TREES) + leaves),
    )


def _fit_features(data: Dataset, seed: int, derivatives: bool) -> Predictor:
    """Derivatives need neighbouring points, which selected bands are not."""
    options = (
        TreatmentOptions() if derivatives else TreatmentOptions(derivatives=(0,), max_points=None)
    )
    pretreat = search_treatments(data, options, seed)[0]
    standardise = Standardise.fit(np.hstack([pretreat(data.spectra), data.covariates]))
    return lambda spectra, covariates: standardise(np.hstack([pretreat(spectra), covariates]))


def _scaled_target(data: Dataset) -> tuple[Floats, Callable[[Floats], Floats]]:
    """What to fit, and the way back from its predictions to values or one-hot classes."""
    target = data.target
    if classifies(target):
        return target.values, lambda labels: np.eye(len(target.classes))[labels.astype(np.intp)]
    scale = Standardise.fit(target.values)
    return scale(target.values), lambda values: values * scale.scale + scale.mean
