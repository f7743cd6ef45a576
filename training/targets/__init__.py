"""The kinds of target in training, one file each. `validated.py` lists what they share."""

from typing import assert_never

from training.data.dataset import Dataset
from training.recipe import Fit
from training.targets.classes import ValidatedClasses
from training.targets.validated import ValidatedTarget
from training.targets.value import ValidatedValue
from training.trust import Domain, Statistics


def validate(
    data: Dataset, fit: Fit, domain: Domain, statistics: Statistics, seed: int
) -> ValidatedTarget:
    """`data` came from `for_target`, and `statistics` are its scans' cross-validated ones."""
    match data.target.kind:
        case "value":
            return ValidatedValue(data, fit, domain, statistics, seed)
        case "class":
            return ValidatedClasses(data, fit)
        case unknown:
            assert_never(unknown)
