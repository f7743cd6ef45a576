import numpy as np
import pytest

from tests.training.tables import spectra
from training.data.dataset import Target
from training.data.grouping import group_scans
from training.data.loading import load_dataset


def groups_of(scans, values, classes=(), **labels):
    return group_scans(scans, [Target("y", np.asarray(values, float), classes)], labels)[0].tolist()


@pytest.mark.parametrize("scans", [2, 3, 10])
@pytest.mark.parametrize("decimals", [0, 2])
def test_unnamed_repeats_are_found_even_where_samples_share_a_value(scans, decimals):
    amounts = np.random.default_rng(0).uniform(5, 25, 40)
    found = groups_of(spectra(amounts, scans=scans), np.repeat(amounts.round(decimals), scans))
    assert found == np.repeat(range(40), scans).tolist()


@pytest.mark.parametrize("step", [1, 5])
def test_coarse_lab_values_do_not_merge_different_samples(step):
    amounts = (np.random.default_rng(0).uniform(5, 25, 120) / step).round() * step
    assert groups_of(spectra(amounts), amounts) == list(range(120))


@pytest.mark.parametrize("scans", [1, 4])
def test_a_tight_class_is_never_one_sample(scans):
    labels = np.arange(18) % 3
    found = groups_of(spectra(100 * labels, scans=scans), np.repeat(labels, scans), tuple("abc"))
    assert found == np.repeat(found[::scans], scans).tolist()
    assert len(set(found)) >= 17  # Two samples of one class may lie together by chance.


def test_names_groups_and_copies_add_up():
    scans = spectra(range(6))
    scans[5] = scans[4]
    lots, names = ["x", "x", None, None, None, None], [None, "a", "a", None, None, None]
    assert groups_of(scans, range(6), lot=lots, name=names) == [0, 0, 0, 1, 2, 2]


def test_the_leaves_are_recovered_from_leaf_powder_without_their_names(public_data):
    table = public_data / "leaf-powder" / "train.csv"
    found, notes = load_dataset(table, targets=["reference"])
    assert "90 scans were grouped as 30 samples, by near-identical" in notes[-1]
    named, _ = load_dataset(table, targets=["reference"], group="leaf")
    # One of the 29 leaves has two sets of three scans.
    assert set(np.bincount(found.groups)) == {3}
    assert len(set(zip(found.groups, named.groups, strict=True))) == 30


def test_a_column_that_names_samples_keeps_them_together(public_data):
    table = public_data / "textile-fibres" / "train.csv"
    found, _ = load_dataset(table, targets=["fibre"])
    named, _ = load_dataset(table, targets=["fibre"], group="fabric")
    assert found.groups.tolist() == named.groups.tolist()
