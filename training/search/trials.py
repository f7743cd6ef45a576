"""Running every candidate on every planned set of rows, within the time budget."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.recipe import Run
from training.search.budget import Budget
from training.search.candidates import QUICKEST, Candidate
from training.search.folds import Rows, Trials
from training.search.members import Member, fit_members
from training.search.reference_outliers import SCREENING_WORK, distinct_rows, plausible_rows
from training.search.workers import workers_for


def run_trials(data: Dataset, candidates: Sequence[Candidate], held: Rows, run: Run) -> Trials:
    budget = Budget(run.time_budget)
    distinct = distinct_rows(data)
    fitted = {without: np.setdiff1d(distinct, rows) for without, rows in held.items()}

    def jobs(chosen: Sequence[Candidate], must: bool) -> Iterator[tuple[object, ...]]:
        waiting = list(chosen)
        # One that was passed over gets another look, as the pace becomes better known.
        while affordable := [each for each in waiting if must or budget.allows(each.work)]:
            candidate = affordable[0]
            waiting.remove(candidate)
            budget.charge(candidate.work)
            for without in held:
                if budget.spent and not must:
                    return
                yield candidate, fitted[without], held[without]

    def attempt(chosen: Sequence[Candidate], must: bool) -> Trials | None:
        outcomes = []
        for outcome in workers(_fit_and_predict, jobs(chosen, must)):
            outcomes.append(outcome)
            run.progress("searching", len(outcomes), len(chosen) * len(held))
        return _collect(data, held, dict(fitted), outcomes)

    with workers_for(data, run.scheduler) as workers:
        fallback = None
        if run.time_budget is not None:
            list(workers(_wake, [()] * len(held)))
            fallback = attempt([QUICKEST], must=True)  # It also measures the pace.
        # Screening must leave most of the time for the models.
        if budget.allows(3 * SCREENING_WORK):
            with budget.unmetered():
                screened = workers(plausible_rows, [(rows,) for rows in fitted.values()])
                for done, (without, rows) in enumerate(zip(held, screened, strict=True), 1):
                    fitted[without] = rows
                    run.progress("checking the reference values", done, len(held))
        trials = attempt(candidates, must=fallback is None) or fallback
    assert trials is not None
    return trials


def _wake(data: Dataset) -> None:
    """Makes a worker load this module, so that its start is not mistaken for a slow fit."""


def _fit_and_predict(
    data: Dataset, candidate: Candidate, fitted: Indices, held: Indices
) -> tuple[list[Member], Floats]:
    """Predictions [members, held rows, k]; or, where no row is held out, the members themselves."""
    members = fit_members(candidate, data.take(fitted))
    if not held.size:
        return members, np.empty(0)
    x = members[0].features(data.spectra[held], data.covariates[held])
    return [], np.stack([member.head(x @ member.projection) for member in members])


def _collect(
    data: Dataset, held: Rows, fitted: Rows, outcomes: list[tuple[list[Member], Floats]]
) -> Trials | None:
    """Only candidates that finished all their fits count."""
    finished = outcomes[: len(outcomes) // len(held) * len(held)]
    if not finished:
        return None
    members = [member for found, _ in finished for member in found]
    predictions = {
        without: np.concatenate([predicted for _, predicted in finished[at :: len(held)]])
        for at, without in enumerate(held)
    }
    return Trials(data, held, fitted, members, predictions)
