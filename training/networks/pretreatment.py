"""Chooses a network's preprocessing by PLS, which can try dozens in the time of one epoch."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.estimators.partial_least_squares import fit_pls
from training.networks.options import NetworkOptions
from training.preprocessing import Crop, SavitzkyGolay, snv
from training.selection.scoring import BandScorer

COMPONENTS = 12
# More scans than this would not change the choice, only slow it.
MAX_SCANS = 800
# A band narrower than this is not tried, and fewer points than this get no SNV.
MIN_POINTS = 16


class PretreatmentOptions(NetworkOptions):
    """Cross-validation picks one of each list."""

    derivatives: tuple[Literal[0, 1, 2], ...] = Field(default=(0, 1, 2), min_length=1)
    windows: tuple[Annotated[int, Field(ge=3)], ...] = Field(default=(5, 11), min_length=1)
    snv: tuple[bool, ...] = Field(default=(False, True), min_length=1)
    # Two positions on the axis, or "loadings" to read them off the PLS x-loadings.
    band: tuple[float, float] | Literal["whole", "loadings"] = "whole"
    # Neighbouring points are averaged until there are no more than this.
    max_points: int = Field(default=128, ge=4, le=4096)


@dataclass(frozen=True)
class Pretreatment:
    """Crop to the points `start` to `stop`, average in bins, differentiate, normalise."""

    start: int
    stop: int
    binning: int = 1
    derivative: int = 0
    window: int = 0
    normalise: bool = False

    @property
    def points(self) -> int:
        return (self.stop - self.start) // self.binning

    def __call__(self, spectra: Floats) -> Floats:
        treated = spectra[:, self.start : self.start + self.points * self.binning]
        if self.binning > 1:
            treated = treated.reshape(-1, self.points, self.binning).mean(axis=2)
        if self.derivative:
            treated = SavitzkyGolay(self.window, 2, self.derivative)(treated)
        return snv(treated) if self.normalise else treated

    def applied_to(self, data: Dataset) -> Dataset:
        axis = replace(self, derivative=0, normalise=False)(data.axis[None])[0]
        return replace(data, spectra=self(data.spectra), axis=axis)

    def describe(self, data: Dataset) -> str:
        steps = [f"{data.axis[self.start]:.0f}-{data.axis[self.stop - 1]:.0f} {data.axis_unit}"]
        if self.binning > 1:
            steps.append(f"means of {self.binning} points")
        if self.derivative:
            order = ("first", "second")[self.derivative - 1]
            steps.append(f"{order} derivative over {self.window} points")
        if self.normalise:
            steps.append("SNV")
        return ", ".join(steps)


def choose_pretreatment(data: Dataset, options: PretreatmentOptions, seed: int) -> Pretreatment:
    """As in the tobacco paper: the band comes from the loadings, and RMSECV picks the rest."""
    best = best_of(_variants(*_stated_band(data, options), options), data, seed)
    if options.band != "loadings":
        return best
    bands = _loaded_bands(data, best)
    return best_of([best, *(v for band in bands for v in _variants(*band, options))], data, seed)


def best_of(candidates: Iterable[Pretreatment], data: Dataset, seed: int) -> Pretreatment:
    """The one on which PLS has the lowest cross-validated error."""
    distinct = list(dict.fromkeys(candidates))
    if len(distinct) == 1:
        return distinct[0]
    scorer = BandScorer.of(_thinned(data, seed), seed)

    def error(candidate: Pretreatment) -> float:
        treated = replace(scorer, spectra=candidate(scorer.spectra))
        return treated.rmsecv(np.arange(candidate.points), COMPONENTS)[0]

    return min(distinct, key=error)


def _variants(start: int, stop: int, options: PretreatmentOptions) -> Iterable[Pretreatment]:
    cropped = Pretreatment(start, stop, binning=-((start - stop) // options.max_points))
    widest = cropped.points - 1 + cropped.points % 2
    for derivative, window, normalise in product(options.derivatives, options.windows, options.snv):
        variant = replace(cropped, normalise=normalise and cropped.points >= MIN_POINTS)
        if derivative and widest >= 3:
            variant = replace(variant, derivative=derivative, window=min(window | 1, widest))
        yield variant


def _stated_band(data: Dataset, options: PretreatmentOptions) -> tuple[int, int]:
    if isinstance(options.band, str):
        return 0, len(data.axis)
    kept = Crop.between(data.axis, *options.band)
    return kept.start, kept.stop or len(data.axis)


def _loaded_bands(data: Dataset, whole: Pretreatment) -> Iterable[tuple[int, int]]:
    """The half and the quarter of the axis with the largest loadings that explain the target."""
    pls = fit_pls(whole(data.spectra), data.target.responses, COMPONENTS)
    explained = np.square(pls.scores).sum(axis=0) * np.square(pls.y_loadings).sum(axis=1)
    importance = np.square(pls.loadings) @ explained
    for width in (len(importance) // 2, len(importance) // 4):
        if width >= MIN_POINTS:
            first = int(np.convolve(importance, np.ones(width), "valid").argmax())
            yield first * whole.binning, (first + width) * whole.binning


def _thinned(data: Dataset, seed: int) -> Dataset:
    return data.take(np.sort(np.random.default_rng(seed).permutation(len(data))[:MAX_SCANS]))
