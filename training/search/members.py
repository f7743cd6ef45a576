"""The models that one candidate gives: each is a projection of the features and a small head."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.estimators.band_weighting import reweighted_ridges
from training.estimators.discriminants import QuadraticDiscriminant, fit_inverse_temperature
from training.estimators.gaussian_process import Curve, Process, fit_process, spread_rows
from training.estimators.kernel_axes import half_whitened_axes, regional_axes, steepest_axes
from training.estimators.partial_least_squares import fit_pls
from training.estimators.ridge import Ridge, fit_ridge
from training.graph.operations import softmax
from training.recipe import classifies
from training.search.candidates import Candidate
from training.search.features import Features

Head = Callable[[Floats], Floats]

PLS_COMPONENTS = (10, 20)
# Band weights and principal axes are learned from at most this many rows.
SHAPING_ROWS = 2000


@dataclass(frozen=True)
class Regression:
    """The first scores are the linear part of the answer, and the curve reads the rest.

    With an `inverse_temperature`, the responses are class indicators and it gives probabilities.
    """

    intercept: Floats
    curve: Curve | None = None
    inverse_temperature: float | None = None

    def __call__(self, scores: Floats) -> Floats:
        width = len(self.intercept)
        answer = scores[:, :width] + self.intercept
        if self.curve is not None:
            answer = answer + self.curve(scores[:, width:])
        return (
            answer
            if self.inverse_temperature is None
            else softmax(answer * self.inverse_temperature)
        )


@dataclass(frozen=True)
class Member:
    """Predicts `head(features(spectra, covariates) @ projection)`: [n, responses]."""

    candidate: Candidate
    family: str
    features: Features
    projection: Floats
    head: Head

    @property
    def is_linear(self) -> bool:
        head = self.head
        return (
            isinstance(head, Regression) and head.curve is None and head.inverse_temperature is None
        )

    @property
    def landmarks(self) -> int:
        curve = self.head.curve if isinstance(self.head, Regression) else None
        return 0 if curve is None else len(curve.landmarks)


def fit_members(candidate: Candidate, data: Dataset) -> list[Member]:
    """Each tunes itself on `data` alone. Their number and order depend only on the candidate."""
    features = Features.fit(candidate.treatment, data.spectra, data.covariates, candidate.autoscale)
    x = features(data.spectra, data.covariates)
    members = []
    for count, gains, ridge in _weightings(candidate, x, data):
        weighted = x * gains
        weighting = f", bands weighted {count}×" if count else ""
        members += [
            Member(candidate, family + weighting, features, gains[:, None] * projection, head)
            for family, projection, head in _models(candidate, count, weighted, data, ridge)
        ]
    return members


def _weightings(
    candidate: Candidate, x: Floats, data: Dataset
) -> Iterator[tuple[int, Floats, Ridge | None]]:
    """(rounds of band weighting so far, the gains, their ridge if it has seen all of `data`)."""
    if not candidate.rounds:
        yield 0, np.ones(x.shape[1]), None
        return
    some, points = spread_rows(len(x), SHAPING_ROWS), data.spectra.shape[1]
    y, groups = data.target.responses[some], data.groups[some]
    rounds = reweighted_ridges(x[some], y, groups, points, candidate.smoothing)
    for count, (gains, ridge) in enumerate(islice(rounds, candidate.rounds + 1)):
        yield count, gains, ridge if len(some) == len(x) else None


def _models(
    candidate: Candidate, count: int, x: Floats, data: Dataset, ridge: Ridge | None
) -> Iterator[tuple[str, Floats, Head]]:
    """(family, projection of `x`, head) for what is due after `count` rounds of band weighting."""
    y, groups, classify = data.target.responses, data.groups, classifies(data.target)
    some = x[spread_rows(len(x), SHAPING_ROWS)]

    def head(fit: Ridge | Process) -> Regression:
        factor = fit_inverse_temperature(fit.left_out, y) if classify else None
        return Regression(fit.intercept, fit.curve if isinstance(fit, Process) else None, factor)

    if count in candidate.ridges:
        ridge = ridge or fit_ridge(x, y, groups)
        yield "ridge", ridge.coefficients, head(ridge)
    if count in candidate.processes:
        axes = half_whitened_axes(some)
        fit = fit_process(x, [x @ axes], y, groups)
        yield "Gaussian process", np.hstack([fit.trend, axes]), head(fit)
        if candidate.refocus:
            axes = steepest_axes(some, axes, fit)
            fit = fit_process(x @ axes, [x @ axes], y, groups)
            projection = np.hstack([axes @ fit.trend, axes])
            yield "refocused Gaussian process", projection, head(fit)
    if candidate.regional and not count:
        blocks = regional_axes(some, data.spectra.shape[1])
        fit = fit_process(x, [x @ axes for axes in blocks], y, groups)
        projection = np.hstack([fit.trend, *blocks])
        yield "regional Gaussian process", projection, head(fit)
    if candidate.discriminants and classify and not count:
        pls = fit_pls(x, y, min(max(PLS_COMPONENTS), max(1, len(x) // 4)))
        spread = pls.scores.std(axis=0)
        for components in PLS_COMPONENTS:
            axes = (pls.rotations / np.where(spread > 0, spread, 1))[:, :components]
            family = f"quadratic discriminant on up to {components} PLS scores"
            yield family, axes, QuadraticDiscriminant.fit(x @ axes, y)
