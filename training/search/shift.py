"""After an extension, corrects the bias and slope that the new samples still show.

A fit learns a shift that shows in the spectra. One that barely does, such as a new season's or a
new lab method's, it splits with the many older samples, and so keeps most of it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset, Mask
from training.data.splits import group_means, latest_addition
from training.estimators.ridge import RidgeBasis
from training.preprocessing import Treatment
from training.recipe import Fit
from training.search.features import Features, View, binned

FEWEST_SAMPLES = 8
# The odds that a scan which could be of either kind is of the new.
ODDS_OF_NEW = 19
VIEW = View(Treatment(1))


@dataclass(frozen=True)
class Shift:
    """Predictions -> what to add to them. Traceable.

    The slope says nothing of values beyond those of the new samples, so it stops at their `ends`.
    """

    bias: float
    slope: float
    centre: float
    ends: tuple[float, float]

    @classmethod
    def fit(cls, predicted: Floats, values: Floats) -> "Shift":
        """Bias and slope are shrunk by empirical Bayes: to nothing, within one standard error."""
        residuals, centre = values - predicted, float(predicted.mean())
        offsets, bias = predicted - centre, float(residuals.mean())
        spread = float(offsets @ offsets) or np.inf
        slope = float(offsets @ residuals) / spread
        noise = float(np.square(residuals - bias - slope * offsets).sum()) / (len(offsets) - 2)

        def shrunk(estimate: float, variance: float) -> float:
            return estimate - variance / estimate if estimate**2 > variance else 0.0

        ends = float(predicted.min()), float(predicted.max())
        return cls(shrunk(bias, noise / len(offsets)), shrunk(slope, noise / spread), centre, ends)

    def __call__(self, predicted: Floats) -> Floats:
        return (np.clip(predicted, *self.ends) - self.centre) * self.slope + self.bias


@dataclass(frozen=True)
class Newness:
    """Spectra -> the probability [n] that each is of the new kind. Traceable."""

    features: Features
    weights: Floats
    offset: float

    @classmethod
    def fit(cls, data: Dataset, new: Mask) -> tuple["Newness", Floats]:
        """A ridge discriminant, and each row's probability when its sample is left out."""
        spectra, none = binned(data.spectra), data.covariates[:, :0]
        features = Features.fit(VIEW, spectra, none)
        ridge = RidgeBasis(features(spectra, none), data.groups).fit(new[:, None] * 1.0)
        scores = ridge.left_out[:, 0]
        low, high = scores[~new].mean(), scores[new].mean()
        # The log likelihood ratio of two normal distributions; floored, so float32 can follow it.
        variance = max((scores[~new].var() + scores[new].var()) / 2, 0.01)
        steepness = max(high - low, 0) / variance
        offset = np.log(ODDS_OF_NEW) - steepness * (low + high) / 2
        weights = steepness * features.fold(ridge.coefficients)[:, 0]
        gate = cls(features, weights, float(offset + steepness * ridge.intercept[0]))
        return gate, special.expit(steepness * scores + offset)

    def __call__(self, spectra: Floats) -> Floats:
        logits = self.features.inputs(binned(spectra), spectra[:, :0]) @ self.weights + self.offset
        probabilities: Floats = (1 + np.tanh(logits / 2)) / 2
        return probabilities


def with_shift_corrected(fit: Fit, data: Dataset) -> Fit:
    """`fit` of a value, corrected for scans like the latest extension's. Else it is unchanged."""
    if fit.held_out is None or data.target.kind != "value":
        return fit
    new = latest_addition(data)
    scored = new & np.isfinite(fit.held_out)
    samples = np.unique(data.groups[scored])
    if len(samples) < FEWEST_SAMPLES or new.all():
        return fit
    predicted, values = (
        group_means(each[scored], data.groups[scored])
        for each in (fit.held_out, data.target.values)
    )
    shift = Shift.fit(predicted, values)
    if not shift.bias and not shift.slope:
        return fit

    newness, left_out = Newness.fit(data, new)
    held_out = fit.held_out.copy()
    for number, sample in enumerate(samples):
        others, rows = np.arange(len(samples)) != number, scored & (data.groups == sample)
        own = Shift.fit(predicted[others], values[others])
        held_out[rows] += left_out[rows] * own(held_out[rows])

    def predict(spectra: Floats, covariates: Floats) -> Floats:
        plain = fit.predict(spectra, covariates)
        return plain + newness(spectra) * shift(plain)

    note = (
        "The added samples still showed a shift, so scans like them get a bias of "
        f"{shift.bias:+.3g} and a slope of {1 + shift.slope:.3f}."
    )
    return replace(fit, predict=predict, held_out=held_out, notes=[*fit.notes, note])
