"""Checks on the raw signal, for the faults that normalising a spectrum hides."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.trust.control_limits import Span, control_limit

# Spectra that arrive normalised do not vary in level or spread, yet their last digits do.
LEAST_BASELINE_REACH = 0.02  # of the typical spread
LEAST_SCALE_REACH = 0.05  # in log units
# Rounded values tie at a band's top, so a few equal extremes are no sign of clipping.
LEAST_TIES, LEAST_TIED_SHARE = 6, 0.03


def normalise(spectra: Floats, least_spread: float) -> tuple[Floats, Floats, Floats]:
    """SNV that stays finite on flat spectra: shapes [n, points], then levels and spreads [n, 1]."""
    level = np.mean(spectra, axis=1, keepdims=True)
    centred = spectra - level
    # In float32 the mean of a high, flat spectrum is off by more than its noise. This removes that.
    centred = centred - np.mean(centred, axis=1, keepdims=True)
    spread = np.sqrt(np.mean(np.square(centred), axis=1, keepdims=True)) + least_spread
    return centred / spread, level, spread


def tied_extremes(spectra: Floats) -> Floats:
    """How many points [n, 1] lie at their spectrum's highest or lowest value: 2 unless clipped."""
    top, bottom = np.max(spectra, axis=1, keepdims=True), np.min(spectra, axis=1, keepdims=True)
    tied = (spectra >= top).astype(np.float32) + (spectra <= bottom).astype(np.float32)
    count: Floats = np.sum(tied, axis=1, keepdims=True)
    return count


@dataclass(frozen=True)
class SignalRanges:
    """The ordinary baseline, log spread and number of tied extremes."""

    baseline: Span
    scale: Span
    saturation: Span

    @classmethod
    def fit(
        cls, spectra: Floats, level: Floats, spread: Floats, labels: Indices, groups: Indices
    ) -> "SignalRanges":
        ties = control_limit(tied_extremes(spectra), len(np.unique(groups)))
        ties = max(ties, LEAST_TIES, LEAST_TIED_SHARE * spectra.shape[1])
        least_baseline = LEAST_BASELINE_REACH * float(np.median(spread))
        return cls(
            _span_of_all_classes(level, labels, groups, least_baseline),
            _span_of_all_classes(np.log(spread), labels, groups, LEAST_SCALE_REACH),
            Span(np.zeros(1), np.array([ties])),
        )


def _span_of_all_classes(values: Floats, labels: Indices, groups: Indices, least: float) -> Span:
    """Wide enough for each class, however rare it is."""
    spans = [
        Span.ordinary(values[rows], len(np.unique(groups[rows])), least)
        for rows in [labels >= 0, *(labels == label for label in np.unique(labels))]
    ]
    return Span.between(
        np.min([span.centre - span.reach for span in spans], axis=0),
        np.max([span.centre + span.reach for span in spans], axis=0),
    )
