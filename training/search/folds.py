"""Nested cross-validation of the whole search, at a fraction of the usual cost.

Members are fitted without each fold, and without each pair of folds. The first kind of fit weighs
the final blend. To score a fold honestly, a blend is weighed by the fits that lack that fold and
one other, and so has never seen it. Each pair serves both its folds: five need 16 fits, not 31.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import Split, latest_addition
from training.search.blend import blend_weights
from training.search.members import Member

# The samples of an extension carry at least this share of the error that a blend is fitted to.
ADDED_SHARE = 0.5
FEWEST_ADDED = 8

# The folds that a fit goes without.
Without = tuple[int, ...]
Rows = Mapping[Without, Indices]


def plan_fits(splits: Sequence[Split], nested: bool) -> Rows:
    """The rows that each fit holds out. The first fit, the largest, holds out none."""
    folds = [rows for _, rows in splits]
    return {
        without: np.concatenate([np.empty(0, np.intp), *(folds[at] for at in without)])
        for size in range(min(3 if nested else 2, len(folds)))
        for without in combinations(range(len(folds)), size)
    }


@dataclass(frozen=True)
class Trials:
    """What the planned fits gave for `data`'s one target, which may have blanks.

    `members` come from the fit that holds nothing out. Each of the `predictions` is
    [members, 2, that fit's `held` rows, responses]: for the scans as they are, and with wobble.
    """

    data: Dataset
    held: Rows
    fitted: Rows
    members: list[Member]
    predictions: Mapping[Without, Floats]

    def errors(self, unseen: Without = ()) -> tuple[Floats, Floats]:
        """The errors, and the changes that wobble made: each [members, scored rows, responses].

        They are out of fold, from fits that also lack the folds `unseen`.
        """
        responses = self.data.target.responses
        predicted = np.zeros((len(self.members), 2, *responses.shape))
        for without, rows in self.held.items():
            if len(without) == len(unseen) + 1 and set(unseen) < set(without):
                predicted[:, :, rows] = self.predictions[without]
        rows = self._scored(unseen)
        plain, wobbled = predicted[:, :, rows].swapaxes(0, 1)
        return plain - responses[rows], wobbled - plain

    def weights(self, unseen: Without = ()) -> Floats:
        """With only two folds, a nested blend has no errors to go by, and comes out even."""
        rows = self._scored(unseen)
        groups, added = self.data.groups[rows], latest_addition(self.data)[rows]
        landmarks = np.array([member.landmarks for member in self.members])
        errors, changes = self.errors(unseen)
        if len(np.unique(groups[added])) >= FEWEST_ADDED and (share := added.mean()) < ADDED_SHARE:
            scale = np.sqrt(np.where(added, ADDED_SHARE / share, (1 - ADDED_SHARE) / (1 - share)))
            errors, changes, groups = (
                errors * scale[:, None],
                changes * scale[:, None],
                groups[added],
            )
        return blend_weights(errors, len(np.unique(groups)), landmarks, changes)

    def held_out(self) -> Floats:
        """[rows, responses], each by a blend that saw nothing of its fold."""
        held_out = np.empty_like(self.data.target.responses)
        for without, rows in self.held.items():
            if len(without) == 1:
                plain = self.predictions[without][:, 0]
                held_out[rows] = np.tensordot(self.weights(without), plain, 1)
        return held_out

    def _scored(self, unseen: Without) -> Indices:
        return np.intersect1d(self.fitted[unseen], self.data.target.known)
