"""Whether a calibration is good enough to pass or fail a product, by its held-out error alone."""

from collections.abc import Mapping

import numpy as np
from scipy.special import bdtrc

from training.data.dataset import Dataset

# The usual floor for quantitative work: an error of at most half the samples' spread.
LEAST_RPD = 2.0
# How much of the way from guessing to perfect a classifier must get.
LEAST_SKILL = 0.6
LUCK = 0.05


def judge_fitness(data: Dataset, metrics: Mapping[str, Mapping[str, float]]) -> tuple[bool, str]:
    """The verdict and its sentence. Every target must be fit, as a verdict may rest on any."""
    findings = [
        _judge_classes(data.for_target(target), metrics[target.name])
        if target.classes
        else _judge_values(target.name, metrics[target.name])
        for target in data.targets
    ]
    if faults := [finding for passed, finding in findings if not passed]:
        return False, f"Not fit for use, so it gives no pass or fail: {'; '.join(faults)}."
    opening = "Fit for use" if data.trained_on == "measured" else "Fit for simulated spectra only"
    return True, f"{opening}: {'; '.join(finding for _, finding in findings)}."


def _judge_values(name: str, metrics: Mapping[str, float]) -> tuple[bool, str]:
    rpd = metrics.get("rpd")
    if rpd is None:
        return False, f"{name} has too few held-out samples to judge its error"
    finding = f"the held-out error of {name} is {1 / max(rpd, 1e-3):.0%} of the samples' spread"
    if rpd < LEAST_RPD:
        return (
            False,
            f"{finding} (RPD {np.floor(rpd * 100) / 100:g}, where {LEAST_RPD:g} is needed)",
        )
    return True, f"{finding} (RPD {rpd:.1f})"


def _judge_classes(data: Dataset, metrics: Mapping[str, float]) -> tuple[bool, str]:
    """By balanced accuracy, which naming the commonest class every time cannot raise."""
    accuracy, chance = metrics.get("balanced_accuracy", 0.0), 1 / len(data.target.classes)
    finding = (
        f"{data.target.name} is right for {accuracy:.1%} of held-out scans, averaged over its "
        f"classes, where guessing gives {chance:.0%}"
    )
    needed = chance + LEAST_SKILL * (1 - chance)
    if accuracy < needed:
        return False, f"{finding} and {needed:.0%} is needed"
    # Repeat scans are no new evidence, so luck is reckoned by samples.
    samples = len(np.unique(np.column_stack([data.groups, data.target.labels]), axis=0))
    if bdtrc(round(accuracy * samples) - 1, samples, chance) > LUCK:
        return False, f"{finding}, but with only {samples} samples that may be luck"
    return True, finding
