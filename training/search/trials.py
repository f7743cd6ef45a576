"""Running every candidate on every planned set of rows, within the time budget."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.preprocessing.wobble import wobbled
from training.recipe import Run
from training.search.budget import Budget
from training.search.bundles import distinct_rows
from training.search.candidates import Candidate
from training.search.folds import Rows, Trials
from training.search.members import Member, fit_members
from training.search.workers import workers_for

# For each target, the members or their predictions.
Outcome = list[tuple[list[Member], Floats]]


def run_trials(
    data: Dataset, candidates: Sequence[Candidate], held: Rows, run: Run
) -> list[Trials]:
    """The trials of each target. The first candidate is fitted whatever the time budget."""
    budget = Budget(run.time_budget)
    distinct = distinct_rows(data)
    fitted = {without: np.setdiff1d(distinct, rows) for without, rows in held.items()}

    def jobs(chosen: Sequence[Candidate], must: bool) -> Iterator[tuple[object, ...]]:
        waiting = {each: each.work(len(data.targets)) for each in chosen}
        # One that was passed over gets another look, as the pace becomes better known.
        while affordable := [each for each, work in waiting.items() if must or budget.allows(work)]:
            budget.charge(waiting.pop(affordable[0]))
            for without in held:
                if budget.spent and not must:
                    return
                yield affordable[0], fitted[without], held[without]

    def attempt(chosen: Sequence[Candidate], must: bool) -> list[Outcome]:
        """Only candidates that finished all their fits count."""
        outcomes = []
        for outcome in workers(_fit_and_predict, jobs(chosen, must)):
            outcomes.append(outcome)
            run.progress("searching", len(outcomes), len(chosen) * len(held))
        return outcomes[: len(outcomes) // len(held) * len(held)]

    with workers_for(data, run.scheduler) as workers:
        if run.time_budget is None:
            outcomes = attempt(candidates, must=True)
        else:
            list(workers(_wake, [()] * len(held)))
            # The first also measures the pace.
            outcomes = attempt(candidates[:1], must=True) + attempt(candidates[1:], must=False)

    def trials(number: int) -> Trials:
        found, predicted = zip(*(outcome[number] for outcome in outcomes), strict=True)
        predictions = {
            without: np.concatenate(predicted[at :: len(held)]) for at, without in enumerate(held)
        }
        own = replace(data, targets=(data.targets[number],))
        return Trials(own, held, fitted, [each for some in found for each in some], predictions)

    return [trials(number) for number in range(len(data.targets))]


def _wake(data: Dataset) -> None:
    """Makes a worker load this module, so that its start is not mistaken for a slow fit."""


def _fit_and_predict(
    data: Dataset, candidate: Candidate, fitted: Indices, held: Indices
) -> Outcome:
    """Predictions [members, 2, held rows, k]; or, where no row is held out, the members."""
    by_target = fit_members(candidate, data.take(fitted))
    if not held.size:
        return [(members, np.empty(0)) for members in by_target]
    spectra = data.spectra[held]
    moved = wobbled(spectra, np.random.default_rng(held))
    covariates = np.tile(data.covariates[held], (2, 1))
    x = by_target[0][0].features(np.vstack([spectra, moved]), covariates)
    predictions = (np.stack([m.head(x @ m.projection) for m in members]) for members in by_target)
    return [([], each.reshape(len(each), 2, len(held), -1)) for each in predictions]
