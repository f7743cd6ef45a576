"""Shows long work on stderr: a bar on a terminal, and occasional lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from app.cli.terminal import plain
from training.recipe import Progress

SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _lines(console)
        return
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("starting", total=None)

        def show(stage: str, done: int, total: int) -> None:
            # A bar that once filled up would stop its clock.
            bar.update(
                task, description=plain(stage), completed=done, total=max(total, done + 1e-6)
            )

        yield show


def _lines(console: Console) -> Progress:
    started = time.monotonic()
    due = 0.0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal due
        elapsed = time.monotonic() - started
        if elapsed >= due:
            due = elapsed + SECONDS_BETWEEN_LINES
            console.out(f"[{elapsed:4.0f} s] {plain(stage)}, {done} of {total}", highlight=False)

    return show
