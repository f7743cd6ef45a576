"""Nested cross-validation of the whole search, at a fraction of the usual cost.

Members are fitted without each fold and without each pair of folds. The first kind of fit weighs
the final blend. To score fold i honestly, a blend is weighed by the fits that lack i and one other
fold, and so has never seen i. Each pair serves both of its folds: five folds need 16 fits, not 31.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import grouped_folds
from training.recipe import Run
from training.search.blend import blend_weights
from training.search.candidates import Candidate
from training.search.members import Member, fit_members, responses_of
from training.search.screening import usable_rows
from training.search.workers import workers_for

# The folds that a fit goes without.
Without = tuple[int, ...]


@dataclass(frozen=True)
class Search:
    """`members` are fitted on the `usable` rows; `errors` [members, those rows, k] are out of fold.

    `held_out` [rows, k] is from the nested blends, if the run asked for validation.
    """

    members: list[Member]
    weights: Floats
    errors: Floats
    held_out: Floats | None
    usable: Indices
    candidates_tried: int


def search(data: Dataset, candidates: Sequence[Candidate], fold_count: int, run: Run) -> Search:
    deadline = time.monotonic() + (np.inf if run.time_budget is None else run.time_budget)
    folds = [rows for _, rows in grouped_folds(data, fold_count, run.seed)]
    sizes = (0, 1, 2) if run.validate else (0, 1)
    plan = [each for size in sizes for each in combinations(range(len(folds)), size)]
    held = {each: np.concatenate([folds[0][:0], *(folds[at] for at in each)]) for each in plan}
    every_row = np.arange(len(data))

    def jobs() -> Iterator[tuple[Candidate, Indices, Indices]]:
        for number, candidate in enumerate(candidates):
            for without in plan:
                if number and time.monotonic() > deadline:
                    return
                yield candidate, fitted[without], held[without]

    outcomes = []
    with workers_for(data, run.scheduler) as workers:
        run.progress("Checking the reference values", 0, len(plan))
        remaining = [(np.setdiff1d(every_row, held[each]),) for each in plan]
        fitted = dict(zip(plan, workers(usable_rows, remaining), strict=True))
        for outcome in workers(_fit_and_predict, jobs()):
            outcomes.append(outcome)
            run.progress("Searching", len(outcomes), len(candidates) * len(plan))

    tried = len(outcomes) // len(plan)
    outcomes = outcomes[: tried * len(plan)]
    members = [member for found, _ in outcomes for member in found]
    predictions = {
        without: np.concatenate([predicted for _, predicted in outcomes[at :: len(plan)]])
        for at, without in enumerate(plan)
    }
    responses = responses_of(data.target)
    landmarks = np.array([member.landmarks for member in members])

    def weigh(unseen: Without) -> tuple[Floats, Floats]:
        """The blend's weights, and the errors behind them, from fits that lack `unseen`."""
        out_of_fold = np.empty((len(members), *responses.shape))
        for other in sorted(set(range(len(folds))) - set(unseen)):
            without = tuple(sorted((*unseen, other)))
            out_of_fold[:, held[without]] = predictions[without]
        rows = fitted[unseen]
        errors = out_of_fold[:, rows] - responses[rows]
        return blend_weights(errors, len(np.unique(data.groups[rows])), landmarks), errors

    held_out = None
    if run.validate:
        held_out = np.empty_like(responses)
        for fold, rows in enumerate(folds):
            held_out[rows] = np.tensordot(weigh((fold,))[0], predictions[fold,], 1)
    return Search(members, *weigh(()), held_out, fitted[()], tried)


def _fit_and_predict(
    data: Dataset, candidate: Candidate, fitted: Indices, held: Indices
) -> tuple[list[Member], Floats]:
    """Predictions [members, held rows, k]; or, where no row is held out, the members themselves."""
    members = fit_members(candidate, data.take(fitted))
    if not held.size:
        return members, np.empty(0)
    x = members[0].features(data.spectra[held], data.covariates[held])
    return [], np.stack([member.head(x @ member.projection) for member in members])
