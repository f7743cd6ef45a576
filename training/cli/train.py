"""overtone train: from a table of spectra and lab values to a model version in the store."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_STORE, StoreOption
from training.cli.options import (
    AsPublishedOption,
    AxisUnitOption,
    CovariateOption,
    GroupOption,
    JoinInOrderOption,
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
    parse_errors,
    parse_pairs,
)

command = typer.Typer()


@command.command()
def train(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Tables of spectra, or folders of files."),
    ],
    task: Annotated[str, typer.Option(metavar="NAME", help="The name that the model serves as.")],
    targets: TargetOption = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the task's own, or else auto.")
    ] = None,
    group: GroupOption = None,
    covariates: CovariateOption = None,
    no_covariates: NoCovariatesOption = False,
    references: ReferencesOption = None,
    join_in_order: JoinInOrderOption = False,
    test: TestOption = None,
    extend: Annotated[
        bool, typer.Option("--extend", help="Add these samples to the serving model's.")
    ] = False,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="SAMPLE=REASON", help="Leave a sample out, on record. Repeatable."),
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="TARGET=RMSEP", help="The error that you accept, in place of RPD 2."),
    ] = None,
    lab_error: Annotated[
        list[str] | None,
        typer.Option(metavar="TARGET=SEL", help="The reference method's own standard error."),
    ] = None,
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
    from app.cli.terminal import plain
    from app.models.store import ModelStore
    from training.cli.progress import showing_progress
    from training.cli.summary import print_summary, print_version
    from training.job import TrainingJob, run_training

    layout = given_layout(targets, group, covariates, quantity, axis_unit, units, kinds, pure_class)
    job = TrainingJob(
        paths,
        task,
        replace(layout, join_in_order=join_in_order),
        recipe=recipe,
        references=references,
        test=test,
        no_covariates=no_covariates,
        extend=extend,
        exclude=parse_pairs("--exclude", exclude, "SAMPLE=REASON"),
        accept=parse_errors("--accept", accept, "TARGET=RMSEP"),
        lab_error=parse_errors("--lab-error", lab_error, "TARGET=SEL"),
        as_published=as_published,
        options_file=options_file,
        time_budget=time_budget,
        scheduler=scheduler,
        seed=seed,
    )
    store = ModelStore(store_root)
    with showing_progress() as progress:
        version, calibration = run_training(
            job, store, progress, lambda note: print(plain(note), flush=True)
        )
    print_summary(calibration)
    where = [] if store_root == DEFAULT_STORE else ["--store", str(store_root)]
    promote = ["overtone", "models", "promote", task, str(version), *where, "--reason", "WHY"]
    print_version(store, task, version, shlex.join(promote))
