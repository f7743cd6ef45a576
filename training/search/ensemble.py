"""A blend of members as one predictor, arranged so that its graph is small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.search.features import Features, binned
from training.search.members import Head, Member


@dataclass(frozen=True)
class Branch:
    """Members that read the same inputs, through one matrix.

    Its first column sums the linear members. Each head has a weight and columns of its own.
    """

    features: Features
    matrix: Floats
    heads: tuple[tuple[float, slice, Head], ...]

    def __call__(self, spectra: Floats, covariates: Floats) -> Floats:
        scores = self.features.inputs(spectra, covariates) @ self.matrix
        parts = (weight * head(scores[:, columns]) for weight, columns, head in self.heads)
        return sum(parts, scores[:, :1])


@dataclass(frozen=True)
class Ensemble:
    """A `Predictor`. `offset` is the linear members' intercept."""

    branches: tuple[Branch, ...]
    offset: float
    classify: bool

    def __call__(self, spectra: Floats, covariates: Floats) -> Floats:
        spectra = binned(spectra)
        first, *rest = (branch(spectra, covariates) for branch in self.branches)
        total = sum(rest, first)
        return total if self.classify else total[:, 0] + self.offset


def join(members: Sequence[Member], weights: Floats, classify: bool) -> Ensemble:
    """The members must have been fitted on the same rows."""
    sharing: dict[object, list[tuple[float, Member]]] = {}
    offset = 0.0
    for weight, member in zip(weights.tolist(), members, strict=True):
        if not weight:
            continue
        sharing.setdefault(member.features.view.nonlinear_part, []).append((weight, member))
        if member.is_linear:
            offset += weight * float(member.head(np.zeros((1, 1)))[0, 0])
    return Ensemble(tuple(map(_branch, sharing.values())), offset, classify)


def _branch(weighted: list[tuple[float, Member]]) -> Branch:
    _, first = weighted[0]
    matrix, heads = np.zeros((len(first.projection), 1)), []
    for weight, member in weighted:
        folded, width = member.features.fold(member.projection), matrix.shape[1]
        if member.is_linear:
            matrix[:, :1] += weight * folded
        else:
            matrix = np.hstack([matrix, folded])
            heads.append((weight, slice(width, matrix.shape[1]), member.head))
    return Branch(first.features, matrix, tuple(heads))
