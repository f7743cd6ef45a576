"""overtone import: from a model that was fitted elsewhere to a version in the store."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_STORE, StoreOption
from training.cli.options import (
    AxisUnitOption,
    GroupOption,
    KindOption,
    QuantityOption,
    ReferencesOption,
    SeedOption,
    TargetOption,
    UnitOption,
    given_layout,
)

command = typer.Typer()


@command.command("import")
def import_version(
    model: Annotated[Path, typer.Argument(help="An ONNX file, or a table of coefficients.")],
    task: Annotated[str, typer.Option(metavar="NAME", help="The name that the model serves as.")],
    validate: Annotated[
        Path, typer.Option(metavar="DATA", help="Spectra and lab values that it has not seen.")
    ],
    targets: TargetOption = None,
    preprocess: Annotated[
        str | None,
        typer.Option(metavar="STEPS", help='What comes before it, as "snv, savgol(11, 2, 1)".'),
    ] = None,
    output_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of an ONNX model's several outputs.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME", help="A classifier's classes, in its order."),
    ] = None,
    group: GroupOption = None,
    references: ReferencesOption = None,
    quantity: QuantityOption = None,
    axis_unit: AxisUnitOption = None,
    units: UnitOption = None,
    kinds: KindOption = None,
    store_root: StoreOption = DEFAULT_STORE,
    seed: SeedOption = 0,
) -> None:
    """Give another program's model checks and intervals, and store it as a task's next version."""
    from app.cli.terminal import plain
    from app.models.store import ModelStore
    from training.cli.summary import print_summary, print_version
    from training.data.loading import load_with_test
    from training.importing.importer import import_model, open_model
    from training.tasks import find_task

    store = ModelStore(store_root)
    store.check_writable(task)
    foreign = open_model(model, preprocessing=preprocess, output=output_name, classes=classes or ())
    targets = targets or (foreign.coefficients.targets if foreign.coefficients else None)
    given = given_layout(targets, group, None, quantity, axis_unit, units, kinds)
    layout = find_task(task, store).complete(given, covariates=False)
    data, _, notes = load_with_test(validate, layout, references=references)
    for note in notes:
        print(plain(note))
    calibration = import_model(foreign, data, seed=seed, notes=notes)
    version = calibration.publish(store, task)
    print_summary(calibration)
    where = [] if store_root == DEFAULT_STORE else ["--store", str(store_root)]
    promote = ["overtone", "models", "promote", task, str(version), *where, "--reason", "WHY"]
    print_version(store, task, version, shlex.join(promote))
