"""Shares one training's time budget and progress bar among the fits that it is made of."""

from dataclasses import replace

from training.recipe import Run


def part_of(run: Run, index: int, count: int, stage: str | None = None) -> Run:
    """The run for part `index` of `count` equal parts."""

    def progress(own_stage: str, done: int, total: int) -> None:
        run.progress(stage or own_stage, round(100 * (index + done / total) / count), 100)

    budget = None if run.time_budget is None else run.time_budget / count
    return replace(run, time_budget=budget, progress=progress)
