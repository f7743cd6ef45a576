"""A named task's default: its paper's network beside `auto`, keeping the better or their blend."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import group_means, sample_count
from training.recipe import Fit, Options, Recipe, Run, stated_error
from training.recipes import auto
from training.search.blend import blend_weights

# The network is slower to serve, so it must bring the held-out error down to this share of auto's.
WORTH_KEEPING = 0.97
# It is not tried on further targets once it has been dropped for this many in a row.
PATIENCE = 3
AUTO_SHARE_OF_BUDGET = 0.5
# Less than this would go on exporting the network, and leave none to train it.
FEWEST_SECONDS = 10.0


def beside_auto(name: str, network: Recipe[Any]) -> Recipe[Any]:
    """It takes the network's options."""

    def fit_together(data: Dataset, options: Options, run: Run) -> dict[str, Fit]:
        started, budget = time.monotonic(), run.time_budget
        first = run.part(0, 2)
        if budget is not None:
            enough = budget * (1 - AUTO_SHARE_OF_BUDGET) >= FEWEST_SECONDS * len(data.targets)
            first = replace(first, time_budget=budget * AUTO_SHARE_OF_BUDGET if enough else budget)
        fits = auto.fit_together(data, auto.AutoOptions(), replace(first, validate=True))

        rest = replace(run.part(1, 2), time_budget=budget, validate=True).since(started)
        dropped = 0
        for target, own in zip(data.targets, rest.in_turn(list(fits)), strict=True):
            searched, labelled = fits[target.name], data.for_target(target)
            if own.time_budget is not None and own.time_budget < FEWEST_SECONDS:
                note = f"The time budget was too short to train {name}, so auto was kept."
            elif dropped >= PATIENCE:
                note = f"{name} was not tried, as it did not help the last {PATIENCE} targets."
            else:
                trained = network.fit(labelled, options, replace(own, splits=searched.splits))
                fits[target.name] = kept = _better(labelled, searched, trained, name)
                dropped = dropped + 1 if kept.predict is searched.predict else 0
                continue
            fits[target.name] = replace(searched, notes=[*searched.notes, note])
        return fits

    return Recipe(
        summary=f"auto or {name}, whichever is better on the same folds, or their blend",
        fit=lambda data, options, run: fit_together(data, options, run)[data.target.name],
        defaults=network.defaults,
        as_published=network.as_published,
        fit_together=fit_together,
    )


def _better(data: Dataset, searched: Fit, trained: Fit, name: str) -> Fit:
    """Each fold's prediction uses the share that the other folds would have given the network."""
    assert searched.held_out is not None and trained.held_out is not None and searched.splits
    both = np.stack([searched.held_out, trained.held_out])
    errors = both.reshape(2, len(data), -1) - data.target.responses
    # A time budget may have left some folds out.
    scored = np.flatnonzero(np.isfinite(errors).all(axis=(0, 2)))

    def error(share: float, rows: Indices = scored) -> tuple[str, Floats]:
        blended = errors[0, rows] + share * (errors[1, rows] - errors[0, rows])
        return stated_error(data.target, np.square(blended).sum(axis=1).mean())

    def share_on(rows: Indices) -> float:
        if not rows.size:
            return 0.0
        samples = sample_count(data.take(rows))
        share = float(blend_weights(errors[:, rows], samples, np.zeros(2, np.intp))[1])
        return share if _clearly_better(errors[:, rows], share, data.groups[rows]) else 0.0

    share = share_on(scored)
    measure, alone = error(0)
    figures = f"{measure} on the same folds: auto {alone:.3g}, {name} {error(1)[1]:.3g}"
    notes = [*searched.notes, *trained.notes]
    if not share:
        summary = f"auto was kept ({figures}). {searched.summary}"
        return replace(searched, summary=summary, notes=notes, pixelwise=trained.pixelwise)

    held_out = np.full_like(searched.held_out, np.nan)
    for fitted, rows in searched.splits:
        own = share_on(np.intersect1d(fitted, scored))
        held_out[rows] = both[0, rows] + own * (both[1, rows] - both[0, rows])
    if share == 1:
        summary = f"{name} was kept ({figures}). {trained.summary}"
        return replace(trained, summary=summary, held_out=held_out, notes=notes)

    def predict(spectra: Floats, covariates: Floats) -> Floats:
        first, second = (fit.predict(spectra, covariates) for fit in (searched, trained))
        return first * (1 - share) + second * share

    return replace(
        searched,
        predict=predict,
        summary=f"A blend of {1 - share:.0%} auto and {share:.0%} {name} was kept ({figures}, "
        f"blend {error(share)[1]:.3g}). {searched.summary}. {trained.summary}",
        held_out=held_out,
        curves=trained.curves,
        notes=notes,
        pixelwise=trained.pixelwise,
    )


def _clearly_better(errors: Floats, share: float, groups: Indices) -> bool:
    """Whether the blend beats auto by enough to matter, and by more than one standard error."""
    blended = errors[0] + share * (errors[1] - errors[0])
    before, after = (group_means(np.square(e).sum(axis=1), groups) for e in (errors[0], blended))
    # Where classes lie apart, tiny scores differ by chance: grant each model one mistake.
    mistake = 1 / len(before) if errors.shape[2] > 1 else 0
    matters = after.mean() + mistake < WORTH_KEEPING**2 * (before.mean() + mistake)
    return bool(matters and (before - after).mean() > (before - after).std() / len(before) ** 0.5)
