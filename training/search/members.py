"""The models that one candidate gives: each is a projection of the features and a small head."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import assert_never

import numpy as np

from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.estimators.band_weighting import band_weightings
from training.estimators.discriminants import QuadraticDiscriminant, fit_inverse_temperature
from training.estimators.gaussian_process import Curve, Process, ProcessBasis, spread_rows
from training.estimators.kernel_axes import regional_axes, scaled_axes, steepest_axes
from training.estimators.partial_least_squares import fit_pls
from training.estimators.ridge import Ridge, RidgeBasis
from training.graph.operations import softmax
from training.recipe import classifies
from training.search.candidates import Candidate, Family, Model
from training.search.features import Features

Head = Callable[[Floats], Floats]
Fitted = tuple[Floats, Head]  # a projection of the features, and what reads it

# Band weights and regional axes are learned from at most this many rows.
SHAPING_ROWS = 2000
# The SD of the interaction's features, beside the spectra's one.
INTERACTION_WEIGHT = 0.15
WHITENED_COMPONENTS = 20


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
        if self.inverse_temperature is None:
            return answer
        return softmax(answer * self.inverse_temperature)


@dataclass(frozen=True)
class Interaction:
    """The first score, plus the product of the other two."""

    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        return scores[:, :1] + scores[:, 1:2] * scores[:, 2:] + self.intercept


@dataclass(frozen=True)
class Member:
    """Predicts `head(features(spectra, covariates) @ projection)`: [n, responses]."""

    model: Model
    features: Features
    projection: Floats
    head: Head

    @property
    def is_linear(self) -> bool:
        """Whether its one score is its answer, but for the intercept."""
        return self.model.family == "ridge" and self.projection.shape[1] == 1

    @property
    def landmarks(self) -> int:
        curve = self.head.curve if isinstance(self.head, Regression) else None
        return 0 if curve is None else len(curve.landmarks)


def fit_members(candidate: Candidate, data: Dataset) -> list[list[Member]]:
    """For each target, a member for each of the candidate's models, tuned on `data` alone.

    Targets may have a few blanks. They share whatever work does not depend on them.
    """
    features = Features.fit(candidate.view, data.spectra, data.covariates)
    x = features(data.spectra, data.covariates)
    common = Families(x, data, [target.responses for target in data.targets])
    members: list[list[Member]] = [[] for _ in data.targets]
    for model in (each for each in candidate.models if not each.rounds):
        for own, fitted in zip(members, common.fit(model.family), strict=True):
            own.append(Member(model, features, *fitted))
    for own, y in zip(members, common.targets, strict=True):
        for rounds, (gains, weighted) in enumerate(_weighted(common, y, candidate), 1):
            for model in (each for each in candidate.models if each.rounds == rounds):
                ((projection, head),) = weighted.fit(model.family)
                own.append(Member(model, features, gains[:, None] * projection, head))
    return members


class Families:
    """Fits each family of models to the features `x`, for each of the `targets`' responses."""

    def __init__(self, x: Floats, data: Dataset, targets: Sequence[Floats]) -> None:
        self.x, self.data, self.targets = x, data, targets
        self.shaping_rows = spread_rows(len(x), SHAPING_ROWS)

    @cached_property
    def basis(self) -> RidgeBasis:
        return RidgeBasis(self.x, self.data.groups)

    def fit(self, family: Family) -> Iterator[Fitted]:
        match family:
            case "ridge":
                return map(self._ridge, self.targets)
            case "Gaussian process":
                return self._with_curves(self._processes, [self._axes])
            case "whitened Gaussian process":
                # More components than this would be mostly noise.
                components = min(WHITENED_COMPONENTS, max(1, len(self.x) // 4))
                return self._on_axes([scaled_axes(self.basis, 1, components)])
            case "unwhitened Gaussian process":
                return self._on_axes([scaled_axes(self.basis, whitening=0)])
            case "regional Gaussian process":
                points = self.data.spectra.shape[1]
                return self._on_axes(regional_axes(self.x[self.shaping_rows], points))
            case "refocused Gaussian process":
                return map(self._refocused, self.targets, self._processes)
            case "ridge with interaction":
                return map(self._interacting, self.targets)
            case "quadratic discriminant on 10 PLS scores":
                return (self._discriminant(y, 10) for y in self.targets)
            case "quadratic discriminant on 20 PLS scores":
                return (self._discriminant(y, 20) for y in self.targets)
            case _:
                assert_never(family)

    @cached_property
    def _axes(self) -> Floats:
        return scaled_axes(self.basis)

    @cached_property
    def _processes(self) -> list[Process]:
        return self._tuned(self.x, [self._axes], self.targets)

    def _tuned(self, trend: Floats, axes: list[Floats], targets: Sequence[Floats]) -> list[Process]:
        basis = ProcessBasis.tuned(
            trend, [self.x @ each for each in axes], self.data.groups, targets
        )
        return [basis.fit(y) for y in targets]

    def _on_axes(self, axes: list[Floats]) -> Iterator[Fitted]:
        return self._with_curves(self._tuned(self.x, axes, self.targets), axes)

    def _with_curves(self, fits: list[Process], axes: list[Floats]) -> Iterator[Fitted]:
        for y, fit in zip(self.targets, fits, strict=True):
            yield np.hstack([fit.trend, *axes]), self._head(y, fit)

    def _ridge(self, y: Floats) -> Fitted:
        ridge = self.basis.fit(y)
        return ridge.coefficients, self._head(y, ridge)

    def _refocused(self, y: Floats, first: Process) -> Fitted:
        axes = steepest_axes(self.x[self.shaping_rows], self._axes, first)
        (fit,) = self._tuned(self.x @ axes, [axes], [y])
        return np.hstack([axes @ fit.trend, axes]), self._head(y, fit)

    def _interacting(self, y: Floats) -> Fitted:
        """Coefficients that change with a first estimate of the value.

        To first order, that undoes a varying path length and the bending of Beer's law.
        """
        estimate = self.basis.fit(y).coefficients
        estimate *= INTERACTION_WEIGHT / ((self.x @ estimate).std() or 1)
        design = np.hstack([self.x, self.x @ estimate * self.x])
        ridge = RidgeBasis(design, self.data.groups).fit(y)
        parts = [*np.split(ridge.coefficients, 2), estimate]
        return np.hstack(parts), Interaction(float(ridge.intercept[0]))

    def _discriminant(self, y: Floats, components: int) -> Fitted:
        pls = fit_pls(self.x, y, min(components, max(1, len(y) // 4)))
        spread = pls.scores.std(axis=0)
        axes = pls.rotations / np.where(spread > 0, spread, 1)
        return axes, QuadraticDiscriminant.fit(self.x @ axes, y)

    def _head(self, y: Floats, fit: Ridge | Process) -> Regression:
        curve = fit.curve if isinstance(fit, Process) else None
        classes = classifies(self.data.targets[0])
        factor = fit_inverse_temperature(fit.left_out, y) if classes else None
        return Regression(fit.intercept, curve, factor)


def _weighted(
    common: Families, y: Floats, candidate: Candidate
) -> Iterator[tuple[Floats, Families]]:
    """(the gains, the families on features times gains) after each round of band weighting."""
    if not candidate.rounds:
        return
    some, data = common.shaping_rows, common.data
    whole = len(some) == len(y)
    start = common.basis if whole else RidgeBasis(common.x[some], data.groups[some])
    points = data.spectra.shape[1]
    rounds = band_weightings(start, y[some], data.groups[some], points, candidate.smoothing)
    for gains, basis in islice(rounds, candidate.rounds):
        weighted = Families(common.x * gains, data, [y])
        if whole:
            weighted.basis = basis
        yield gains, weighted
