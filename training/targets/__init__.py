"""The kinds of target in training, one file each. `validated.py` lists what they share."""

from collections.abc import Mapping
from typing import assert_never

from training.data.dataset import Dataset
from training.evaluation.fitness import LabCriteria
from training.recipe import Fit
from training.targets.classes import ValidatedClasses
from training.targets.identity import ValidatedLibrary
from training.targets.validated import ValidatedTarget
from training.targets.value import ValidatedValue
from training.trust import Domain, OutlierChecks, Statistics
from training.trust.widening import disturb


def validate(
    data: Dataset,
    fits: Mapping[str, Fit],
    domain: Domain,
    statistics: Statistics,
    criteria: LabCriteria,
    seed: int,
) -> tuple[list[ValidatedTarget], OutlierChecks]:
    """Each target with its uncertainty, and the checks that guard them all."""
    targets: list[ValidatedTarget] = []
    values = []
    for target in data.targets:
        own, fit = data.for_target(target), fits[target.name]
        match target.kind:
            case "value":
                values.append(
                    ValidatedValue(own, fit, domain, statistics.take(target.known), criteria, seed)
                )
                targets.append(values[-1])
            case "class":
                targets.append(ValidatedClasses(own, fit))
            case "identity":
                targets.append(ValidatedLibrary(own, fit, seed))
            case unknown:
                assert_never(unknown)
    checks = OutlierChecks(domain, {each.name: each.checks for each in values}, data.covariates)
    if values:
        disturbed = disturb(data, checks, seed)
        predictions = {
            v.name: v.fit.predict(disturbed.spectra, disturbed.covariates) for v in values
        }
        diagnosis = checks(disturbed.spectra, disturbed.covariates, predictions)
        for each in values:
            each.learn_widening(disturbed, predictions[each.name], diagnosis, checks)
    return targets, checks
