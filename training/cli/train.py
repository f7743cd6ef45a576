"""overtone train: from a table of spectra and lab values to a model version in the store."""

import math
import shlex
import time
from typing import Annotated

import typer

from app.cli.options import DEFAULT_STORE, StoreOption
from app.errors import InvalidInputError
from training.cli.options import (
    AsPublishedOption,
    AxisUnitOption,
    CovariateOption,
    DataArgument,
    GroupOption,
    KindOption,
    NoCovariatesOption,
    OptionsFileOption,
    QuantityOption,
    ReferencesOption,
    SeedOption,
    TargetOption,
    TestOption,
    UnitOption,
    given_layout,
)

command = typer.Typer()


@command.command()
def train(
    path: DataArgument,
    task: Annotated[str, typer.Option(metavar="NAME", help="The name that the model serves as.")],
    targets: TargetOption = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the task's own, or else auto.")
    ] = None,
    group: GroupOption = None,
    covariates: CovariateOption = None,
    no_covariates: NoCovariatesOption = False,
    references: ReferencesOption = None,
    test: TestOption = None,
    quantity: QuantityOption = None,
    axis_unit: AxisUnitOption = None,
    units: UnitOption = None,
    kinds: KindOption = None,
    pure_class: Annotated[
        str | None, typer.Option(metavar="CLASS", help="For cubes: the unadulterated class.")
    ] = None,
    as_published: AsPublishedOption = False,
    options_file: OptionsFileOption = None,
    time_budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Bounds the whole training.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask cluster for auto's search.")
    ] = None,
    store_root: StoreOption = DEFAULT_STORE,
    seed: SeedOption = 0,
) -> None:
    """Fit a calibration to spectra and lab values, and store it as a task's next version."""
    started = time.monotonic()
    from app.cli.terminal import plain
    from app.models.store import ModelStore, check_task_name
    from training import train as training
    from training.cli.progress import showing_progress
    from training.cli.summary import print_summary, print_version
    from training.data.loading import load_with_test
    from training.data.trainability import check_trainable
    from training.recipe import Run
    from training.recipe_options import recipe_options
    from training.tasks import find_task

    check_task_name(task)
    if time_budget is not None and not 0 < time_budget < math.inf:
        raise InvalidInputError(f"--time-budget is {time_budget:g}.", "Give a number of seconds.")
    store = ModelStore(store_root)
    usual = find_task(task, store)
    recipe = recipe or usual.recipe
    given = given_layout(targets, group, covariates, quantity, axis_unit, units, kinds, pure_class)
    layout = usual.complete(given, covariates=not no_covariates)
    data, test_data, notes = load_with_test(path, layout, references=references, test=test)
    for note in notes:
        print(plain(note))
    check_trainable(data)
    options = recipe_options(recipe, options_file, as_published=as_published)
    with store.lock(task):
        pass  # A store that cannot be written to must fail before the work, not after it.

    print(f"Training {task} with the recipe {recipe}.", flush=True)
    if time_budget is not None:
        time_budget = max(time_budget - (time.monotonic() - started), time_budget / 10)
    with showing_progress() as progress:
        run = Run(seed=seed, time_budget=time_budget, scheduler=scheduler, progress=progress)
        calibration = training.train(
            data, recipe, options=options, run=run, test=test_data, notes=notes
        )
    version = store.publish(task, calibration.files)
    print_summary(calibration, data)
    where = [] if store_root == DEFAULT_STORE else ["--store", str(store_root)]
    promote = ["overtone", "models", "promote", task, str(version), *where, "--reason", "WHY"]
    print_version(store, task, version, shlex.join(promote))
