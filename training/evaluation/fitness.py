"""Whether a calibration may pass or fail a product: criteria, and the verdict that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import bdtr

from app.models.manifest import TrainedOn
from training.evaluation.test_set import Score
from training.trust.intervals import COVERAGE
from training.wording import Share, Text, Wording

# A model that refuses more of its own test set than this is of no use on such samples.
MOST_REJECTED = 0.2
# Coverage fails under this share, unless so few scans could fall that short by this chance.
LEAST_COVERAGE, CHANCE = 0.8, 0.001


@dataclass(frozen=True)
class LabCriteria:
    """By target: the RMSEP that the lab accepts, and its reference method's standard error."""

    accept: Mapping[str, float] = field(default_factory=dict)
    lab_error: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Criterion:
    """`finding` is the sentence for the verdict, which says a met one only if it is `headline`."""

    name: Text
    required: Text
    found: float
    met: bool
    finding: Text
    headline: bool = False


def criteria_on_test_set(name: str, score: Score | None) -> list[Criterion]:
    """What any kind of target must do on a test set: answer, and be as sure as it says."""
    if score is None:
        return []
    scans, answered = len(score.data), round(score.answered["n"])
    rejected = Share(1 - answered / scans)
    criteria = [
        Criterion(
            Text("test_rejected"),
            Text("at_most", limit=Share(MOST_REJECTED)),
            rejected,
            scans - answered <= MOST_REJECTED * scans,
            Text("test_rejected_finding", name=name, scans=scans, rejected=scans - answered),
        )
    ]
    if "coverage" in score.answered:
        fewest = np.searchsorted(bdtr(np.arange(answered + 1), answered, COVERAGE), CHANCE)
        least = min(LEAST_COVERAGE, int(fewest) / answered)
        coverage = Share(score.answered["coverage"])
        finding = Text("test_coverage_finding", name=name, share=coverage)
        required = Text("at_least", limit=Share(least))
        criteria.append(
            Criterion(Text("test_coverage"), required, coverage, bool(coverage >= least), finding)
        )
    return criteria


def all_met(criteria: Sequence[Criterion]) -> bool:
    return all(each.met for each in criteria)


def verdict(criteria: Mapping[str, Sequence[Criterion]], trained_on: TrainedOn) -> Wording:
    """Whether the targets are fit for use, then what failed or else what was found."""
    fit = [name for name, own in criteria.items() if all_met(own)]
    everything = [each for own in criteria.values() for each in own]
    if len(fit) == len(criteria):
        opening = Text("fit" if trained_on == "measured" else "fit_simulated")
        return opening, *(each.finding for each in everything if each.headline)
    opening = Text("unfit")
    if fit and trained_on == "measured":
        unfit = ", ".join(name for name in criteria if name not in fit)
        opening = Text("partly_fit", fit=", ".join(fit), unfit=unfit)
    return opening, *(each.finding for each in everything if not each.met)
