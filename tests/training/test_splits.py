import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from training.data.dataset import Dataset, Target
from training.data.splits import (
    grouped_folds,
    kennard_stone,
    kennard_stone_split,
    validation_split,
)
from training.recipe import cross_predict


def dataset(sizes, classes=()):
    groups = np.repeat(7 * np.arange(len(sizes)), sizes)
    values = (groups // 7 % len(classes) if classes else groups).astype(float)
    spectra = np.random.default_rng(0).normal(size=(len(groups), 5))
    names, target = tuple(map(str, groups)), Target("y", values, classes)
    return Dataset(
        spectra, np.arange(1.0, 6), "nm", "absorbance", names, groups, (target,), spectra[:, :0]
    )


SIZES = st.lists(st.integers(1, 4), min_size=6, max_size=30)


@given(SIZES, st.sampled_from([(), ("a", "b", "c")]), st.integers(2, 10), st.integers(0, 99))
def test_no_split_parts_a_sample_and_folds_hold_each_row_once(sizes, classes, count, seed):
    data = dataset(sizes, classes)
    folds = grouped_folds(data, count, seed)
    assert sorted(np.concatenate([rows for _, rows in folds])) == list(range(len(data)))
    for fitted, rows in [*folds, validation_split(data, 0.3, seed), kennard_stone_split(data, 0.3)]:
        assert len(fitted) and len(rows) and len(fitted) + len(rows) == len(data)
        assert not set(data.groups[fitted]) & set(data.groups[rows])


@given(SIZES, st.integers(2, 10), st.integers(0, 99))
def test_every_class_stays_among_the_fitted_rows(sizes, count, seed):
    data = dataset(sizes, ("a", "b", "c"))
    for fitted, _ in [*grouped_folds(data, count, seed), validation_split(data, 0.9, seed)]:
        assert set(data.target.labels[fitted]) == {0, 1, 2}


def test_each_fold_spans_the_range_of_values():
    for _, rows in grouped_folds(dataset([1] * 20), 5, seed=3):
        assert (rows // 5).tolist() == [0, 1, 2, 3]


def test_kennard_stone_takes_the_farthest_pair_and_then_the_loneliest():
    points = np.random.default_rng(0).normal(size=(600, 3))
    distances, chosen = cdist(points, points), kennard_stone(points, 10)
    assert distances[chosen[0], chosen[1]] == distances.max()
    for count in range(2, 10):
        assert chosen[count] == distances[chosen[:count]].min(axis=0).argmax()


def test_a_row_is_predicted_by_a_model_that_never_saw_it():
    def remember(part):
        return lambda spectra, _: np.isin(spectra[:, 0], part.spectra[:, 0]).astype(float)

    data = dataset([2] * 10)
    seen = cross_predict(remember, data, grouped_folds(data, 5, 0)[:4])
    assert np.isnan(seen).sum() == 4
    assert np.nansum(seen) == 0
