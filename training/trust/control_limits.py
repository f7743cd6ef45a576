"""Robust control limits for the outlier statistics, from few samples that may include outliers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from app.spectra.spectrum import Floats, Indices

# The share of ordinary spectra that one check passes. Several checks together pass about 92%.
ORDINARY_SHARE = 0.985
# Tails are extrapolated from this quantile, which a few gross outliers cannot move.
TAIL_QUANTILE = 0.9
# Scores that hardly vary in a calibration still do in use.
LEAST_LOG_SPREAD = 0.1
# A few samples can agree by luck. The spread of measured spectra's scores counts as a few more.
USUAL_LOG_SPREAD, USUAL_SPREAD_SAMPLES = 0.35, 5
# A class's own typical score counts as much as the common one once it has this many samples.
CLASS_PRIOR_SAMPLES = 2


def t_quantile(samples: int, share: float = ORDINARY_SHARE) -> float:
    """Student's t: the standard deviations that hold `share` of new samples, after `samples`."""
    return float(stdtrit(max(samples - 1, 4), share))


def control_limit(scores: Floats, samples: int) -> float:
    """The upper control limit of positive `scores`, whose upper tail is taken to be log-normal."""
    middle, shoulder = np.quantile(np.log(np.maximum(scores, 1e-30)), [0.5, TAIL_QUANTILE])
    spread = max((shoulder - middle) / ndtri(TAIL_QUANTILE), LEAST_LOG_SPREAD)
    usual = USUAL_SPREAD_SAMPLES / (samples + USUAL_SPREAD_SAMPLES)
    spread = max(spread, np.sqrt((1 - usual) * spread**2 + usual * USUAL_LOG_SPREAD**2))
    return float(np.exp(middle + spread * t_quantile(samples)))


def class_limits(scores: Floats, labels: Indices, groups: Indices, classes: int) -> Floats:
    """A control limit for each class: its own typical score times a tail that all share."""
    logs = np.log(np.maximum(scores, 1e-30))
    typical = np.full(classes, np.median(logs))
    samples = 0
    for label in np.unique(labels):
        own = labels == label
        count = len(np.unique(groups[own]))
        weight = count / (count + CLASS_PRIOR_SAMPLES)
        typical[label] += weight * (np.median(logs[own]) - typical[label])
        samples += count
    limits: Floats = np.exp(typical) * control_limit(np.exp(logs - typical[labels]), samples)
    return limits


@dataclass(frozen=True)
class Span:
    """A range for each column. Values [n, columns] -> 0 at its centre and ±1 at its ends."""

    centre: Floats
    reach: Floats

    @classmethod
    def between(cls, low: Floats, high: Floats) -> "Span":
        return cls((low + high) / 2, (high - low) / 2)

    @classmethod
    def ordinary(cls, values: Floats, samples: int, least_reach: float) -> "Span":
        """The range of new samples' values, each side as wide as its own tail."""
        lowest, low, middle, high, highest = np.quantile(
            values, [0.01, 1 - TAIL_QUANTILE, 0.5, TAIL_QUANTILE, 0.99], axis=0
        )
        stretch = t_quantile(samples, (1 + ORDINARY_SHARE) / 2) / ndtri(TAIL_QUANTILE)
        return cls.between(
            np.minimum(middle - np.maximum(stretch * (middle - low), least_reach), lowest),
            np.maximum(middle + np.maximum(stretch * (high - middle), least_reach), highest),
        )

    def __call__(self, values: Floats) -> Floats:
        return (values - self.centre) / self.reach


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    """The least value with at least `share` of the weight at or below it."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order]) / weights.sum()
    return float(values[order][np.searchsorted(reached[:-1], share - 1e-9)])


def sample_weights(groups: Indices) -> Floats:
    """A weight for each scan, such that every sample's scans add up to 1."""
    _, sample, scans = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / scans[sample]


def specimens(groups: Indices, labels: Indices) -> Indices:
    """Numbers each class within each group: one operator may have scanned every material."""
    return np.unique(groups * (labels.max() + 1) + labels, return_inverse=True)[1]
