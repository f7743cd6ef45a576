"""Rebuilds the models that ship with Overtone: `python -m training.shipped [TASK]...`."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from app.errors import OvertoneError
from app.models.store import SHIPPED_STORE, ModelStore
from training.cli.progress import showing_progress
from training.data.loading import load_with_test
from training.data.table_layout import Layout
from training.recipe import Progress, Run, no_progress
from training.simulation.description import Description
from training.simulation.simulator import simulate
from training.simulation.tasks import DESCRIPTIONS, find_description
from training.tasks import TASKS
from training.train import Calibration, train

TRAINING_SEED, TEST_SEED = 0, 1
TEST_SAMPLES = 180
SIMULATED = "Every spectrum here is simulated, so these figures say nothing about real samples."


def calibrate(description: Description, progress: Progress = no_progress) -> Calibration:
    """What the paper's recipe makes of the tables that `overtone simulate` writes."""
    task = TASKS[description.name]
    with tempfile.TemporaryDirectory() as folder:
        table, test = Path(folder, "simulated.csv"), Path(folder, "simulated-test.csv")
        simulate(description, seed=TRAINING_SEED).save(table)
        simulate(description, TEST_SAMPLES, TEST_SEED).save(test)
        data, test_data, notes = load_with_test(table, task.complete(Layout()), test=test)
    run = Run(seed=TRAINING_SEED, progress=progress)
    return train(
        data, task.network or task.recipe, run=run, test=test_data, notes=[SIMULATED, *notes]
    )


def install(task: str, calibration: Calibration, store: Path) -> None:
    """Make `calibration` version 1 of the task, in place of the one that was there."""
    store.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=store, prefix=".") as folder:
        staging = ModelStore(Path(folder), shipped=Path(folder))
        staging.publish(task, calibration.files)
        built = staging.load(task).folder
        (store / task).mkdir(exist_ok=True)
        shutil.rmtree(store / task / built.name, ignore_errors=True)
        built.rename(store / task / built.name)


def rebuild(
    tasks: Annotated[list[str] | None, typer.Argument(help="By default, all five.")] = None,
    store: Annotated[Path, typer.Option(help="Where to write them.")] = SHIPPED_STORE,
) -> None:
    """Train each shipped model afresh, by its own recipe, on simulated spectra."""
    for description in [find_description(task) for task in tasks or DESCRIPTIONS]:
        with showing_progress() as progress:
            calibration = calibrate(description, progress)
        install(description.name, calibration, store)
        megabytes = sum(map(len, calibration.files.values())) / 1e6
        print(f"{description.name}: {megabytes:.1f} MB. {calibration.manifest.fitness}")


if __name__ == "__main__":
    try:
        typer.run(rebuild)
    except OvertoneError as error:
        raise SystemExit(f"Error: {error}") from None
