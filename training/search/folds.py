"""Nested cross-validation of the whole search, at a fraction of the usual cost.

Members are fitted without each fold, and without each pair of folds. The first kind of fit weighs
the final blend. To score a fold honestly, a blend is weighed by the fits that lack that fold and
one other, and so has never seen it. Each pair serves both its folds: five need 16 fits, not 31.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import grouped_folds
from training.search.blend import blend_weights
from training.search.members import Member

# The folds that a fit goes without.
Without = tuple[int, ...]
Rows = Mapping[Without, Indices]


def plan_folds(data: Dataset, count: int, seed: int, nested: bool) -> Rows:
    """The rows that each fit holds out. The first fit, the largest, holds out none."""
    folds = [rows for _, rows in grouped_folds(data, count, seed)]
    return {
        without: np.concatenate([np.empty(0, np.intp), *(folds[at] for at in without)])
        for size in range(min(3 if nested else 2, len(folds)))
        for without in combinations(range(len(folds)), size)
    }


@dataclass(frozen=True)
class Trials:
    """What the planned fits gave. `members` come from the fit that holds nothing out.

    Each of the `predictions` is [members, that fit's `held` rows, responses].
    """

    data: Dataset
    held: Rows
    fitted: Rows
    members: list[Member]
    predictions: Mapping[Without, Floats]

    def errors(self, unseen: Without = ()) -> Floats:
        """[members, fitted rows, responses], out of fold, from fits that also lack `unseen`."""
        responses = self.data.target.responses
        predicted = np.zeros((len(self.members), *responses.shape))
        for without, rows in self.held.items():
            if len(without) == len(unseen) + 1 and set(unseen) < set(without):
                predicted[:, rows] = self.predictions[without]
        errors: Floats = (predicted - responses)[:, self.fitted[unseen]]
        return errors

    def weights(self, unseen: Without = ()) -> Floats:
        """With only two folds, a nested blend has no errors to go by, and comes out even."""
        samples = len(np.unique(self.data.groups[self.fitted[unseen]]))
        landmarks = np.array([member.landmarks for member in self.members])
        return blend_weights(self.errors(unseen), samples, landmarks)

    def held_out(self) -> Floats:
        """[rows, responses], each by a blend that saw nothing of its fold."""
        held_out = np.empty_like(self.data.target.responses)
        for without, rows in self.held.items():
            if len(without) == 1:
                held_out[rows] = np.tensordot(self.weights(without), self.predictions[without], 1)
        return held_out
