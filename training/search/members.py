"""The models that one candidate gives: each is a projection of the features and a small head."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Target
from training.graph.operations import softmax
from training.pls import fit_pls
from training.search.bands import reweighted_ridges
from training.search.candidates import Candidate
from training.search.discriminants import fit_discriminant, fit_sharpness
from training.search.gaussian_process import Curve, Process, fit_process, spread_rows
from training.search.ridge import Ridge, fit_ridge, principal_axes
from training.search.treatments import Features

# Principal components that a curve reads.
COMPONENTS = 60
# Band weights and principal axes are learned from at most this many rows.
SHAPING_ROWS = 2000


@dataclass(frozen=True)
class Regression:
    """The first scores are the linear part of the answer, and the curve reads the rest.

    With a `sharpness`, the responses are class indicators and the answer is probabilities.
    """

    intercept: Floats
    curve: Curve | None = None
    sharpness: float | None = None

    def __call__(self, scores: Floats) -> Floats:
        width = len(self.intercept)
        answer = scores[:, :width] + self.intercept
        if self.curve is not None:
            answer = answer + self.curve(scores[:, width:])
        return answer if self.sharpness is None else softmax(answer * self.sharpness)


@dataclass(frozen=True)
class Member:
    """Predicts `head(features(spectra, covariates) @ projection)`: [n, responses]."""

    family: str
    features: Features
    projection: Floats
    head: Callable[[Floats], Floats]

    @property
    def is_linear(self) -> bool:
        head = self.head
        return isinstance(head, Regression) and head.curve is None and head.sharpness is None

    @property
    def landmarks(self) -> int:
        curve = self.head.curve if isinstance(self.head, Regression) else None
        return 0 if curve is None else len(curve.landmarks)


def responses_of(target: Target) -> Floats:
    """[rows, 1] of values, or [rows, classes] of indicators."""
    return np.eye(len(target.classes))[target.labels] if target.classes else target.values[:, None]


def fit_members(candidate: Candidate, data: Dataset) -> list[Member]:
    """Each tunes itself on `data` alone. Their number and order depend only on the candidate."""
    features = Features.fit(candidate.treatment, data.spectra, data.covariates)
    x, y, groups = features(data.spectra, data.covariates), responses_of(data.target), data.groups
    classify = bool(data.target.classes)
    members = []

    def add(family: str, projection: Floats, ridge: Ridge, curve: Curve | None = None) -> None:
        sharpness = fit_sharpness(ridge.left_out, y) if classify else None
        head = Regression(ridge.intercept, curve, sharpness)
        members.append(Member(family, features, projection, head))

    some = spread_rows(len(x), SHAPING_ROWS)
    for count, gains, ridge in _rounds(candidate, x[some], y[some], groups[some], data):
        weighting = f", bands weighted {count}×" if count else ""
        if count in candidate.ridges:
            ridge = ridge or fit_ridge(x * gains, y, groups)
            add(f"ridge{weighting}", gains[:, None] * ridge.coefficients, ridge)
        if count in candidate.processes:
            axes = gains[:, None] * _half_whitened_axes(x[some] * gains)
            process = fit_process(x * gains, x @ axes, y, groups)
            trend = gains[:, None] * process.trend
            add(f"Gaussian process{weighting}", np.hstack([trend, axes]), *_parts(process))
            if candidate.refocus:
                axes = _steepest_axes(x[some], axes, trend, process.curve)
                process = fit_process(x @ axes, x @ axes, y, groups)
                projection = np.hstack([axes @ process.trend, axes])
                add(f"refocused Gaussian process{weighting}", projection, *_parts(process))
        if classify and count in candidate.discriminants:
            for components, rotations in _pls_rotations(x * gains, y, groups):
                axes = gains[:, None] * rotations
                head = fit_discriminant(x @ axes, y, pooling=axes.shape[1])
                family = f"quadratic discriminant on {components} PLS scores{weighting}"
                members.append(Member(family, features, axes, replace(head, sharpness=0.5)))
    return members


def _parts(process: Process) -> tuple[Ridge, Curve]:
    return process.ridge, process.curve


def _rounds(
    candidate: Candidate, x: Floats, y: Floats, groups: Indices, data: Dataset
) -> Iterator[tuple[int, Floats, Ridge | None]]:
    """(rounds of band weighting so far, the gains, their ridge if it covers all of `data`)."""
    last = max(candidate.ridges + candidate.processes + candidate.discriminants)
    if not last:
        yield 0, np.ones(x.shape[1]), None
        return
    rounds = reweighted_ridges(x, y, groups, data.spectra.shape[1], candidate.smoothing)
    for count, (gains, ridge) in enumerate(islice(rounds, last + 1)):
        yield count, gains, ridge if len(x) == len(data) else None


def _half_whitened_axes(x: Floats) -> Floats:
    """Principal axes, scaled halfway to equal variance.

    Unscaled, distances see little but scatter; fully whitened, they see mostly noise.
    """
    values, directions = (each[..., :COMPONENTS] for each in principal_axes(x))
    return _normalised(x, x.T @ directions / values**0.75)


def _steepest_axes(x: Floats, axes: Floats, trend: Floats, curve: Curve) -> Floats:
    """`axes`, stretched along the directions in which the fitted surface changes most.

    This is one step of a recursive feature machine (Radhakrishnan and others, 2024).
    """
    scores = x @ axes
    tilt = np.linalg.lstsq(scores, x @ trend)[0]
    slopes = (curve.slopes(scores) + tilt.T[:, None]).reshape(-1, axes.shape[1])
    values, directions = np.linalg.eigh(slopes.T @ slopes)
    return _normalised(x, axes @ directions * (values / (values[-1] or 1) + 1e-8) ** 0.25)


def _normalised(x: Floats, axes: Floats) -> Floats:
    if not axes.size:  # Spectra that are all alike.
        return np.zeros((len(axes), 1))
    normalised: Floats = axes / (np.sqrt((x @ axes).var(axis=0).sum()) or 1)
    return normalised


def _pls_rotations(x: Floats, y: Floats, groups: Indices) -> Iterator[tuple[int, Floats]]:
    """Axes of unit variance, for a few and for many components."""
    pls = fit_pls(x, y, min(20, max(1, len(x) // 4)))
    spread = pls.scores.std(axis=0)
    rotations = pls.rotations / np.where(spread > 0, spread, 1)
    for components in (10, 20):
        yield components, rotations[:, :components]
