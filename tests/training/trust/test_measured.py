from dataclasses import replace

import numpy as np
import pytest

from tests.training.trust.mixtures import Served, covered, share
from training.data.loading import load_dataset


def load(folder, name, target, group=None):
    return load_dataset(folder / f"{name}.csv", targets=[target], group=group)[0]


@pytest.mark.parametrize(
    ("name", "target", "strange"),
    [
        ("corn-oil", "oil", "test_mp5"),
        ("tablets-idrc2002", "assay", "test_instrument2"),
        ("tecator", "fat", "test_extrapolation"),
    ],
)
def test_a_model_answers_its_own_kind_and_is_not_wrong_about_another(
    public_data, name, target, strange
):
    train, test, other = (
        load(public_data / name, part, target) for part in ("train", "test", strange)
    )
    served = Served(train)
    results = served(test)
    assert share(results, "ok") >= 0.8
    assert share(results, "rejected") <= 0.01
    assert covered(results, test).mean() >= 0.85
    assert np.sum(covered(served(other), other) == 0) <= 0.15 * len(other)


def test_wool_is_not_taken_for_a_known_fibre_but_a_new_fabric_is(public_data):
    train, test = (
        load(public_data / "textile-fibres", p, "fibre", "fabric") for p in ("train", "test")
    )
    target = train.target
    wool = target.classes.index("wool")
    assert wool == len(target.classes) - 1
    values = np.where(target.values == wool, np.nan, target.values)
    served = Served(train.for_target(replace(target, values=values, classes=target.classes[:-1])))
    results = np.array(served(test))
    assert share(results[test.target.values == wool], "ok") == 0
    assert share(results[test.target.values != wool], "ok") >= 0.85
