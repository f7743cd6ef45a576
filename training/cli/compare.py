"""overtone compare: recipes, their ablations and baselines on the same folds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import typer

from app.cli.options import DEFAULT_STORE, JsonOption, StoreOption
from app.errors import InvalidInputError, excerpt
from training.cli import options

command = typer.Typer()


@command.command()
def compare(
    path: options.DataArgument,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take its targets, recipe and usual rivals.")
    ] = None,
    targets: options.TargetOption = None,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--recipe",
            "--method",
            metavar="NAME",
            help="A recipe, ablation or baseline. Repeatable.",
        ),
    ] = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Try twelve counts of CAMM bands, from 3 to 50.")
    ] = False,
    bands: Annotated[
        list[str] | None,
        typer.Option(metavar="N|A-B", help="Try these counts of CAMM bands. Repeatable."),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=1000, help="At most one a sample.")] = 5,
    group: options.GroupOption = None,
    covariates: options.CovariateOption = None,
    no_covariates: options.NoCovariatesOption = False,
    references: options.ReferencesOption = None,
    join_in_order: options.JoinInOrderOption = False,
    test: options.TestOption = None,
    quantity: options.QuantityOption = None,
    axis_unit: options.AxisUnitOption = None,
    units: options.UnitOption = None,
    kinds: options.KindOption = None,
    as_published: options.AsPublishedOption = False,
    options_file: options.OptionsFileOption = None,
    store_root: StoreOption = DEFAULT_STORE,
    seed: options.SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Score several methods on the same held-out samples. Nothing is stored."""
    import msgspec

    from app.cli.terminal import plain
    from app.models.store import ModelStore
    from training.cli.progress import showing_progress
    from training.data.loading import load_with_test
    from training.data.trainability import check_trainable
    from training.evaluation.comparison import methods, tables, trial
    from training.tasks import find_task

    usual = find_task(task, ModelStore(store_root))
    given = options.given_layout(targets, group, covariates, quantity, axis_unit, units, kinds)
    given = replace(given, join_in_order=join_in_order)
    layout = usual.complete(given, covariates=not no_covariates)
    data, test_data, notes = load_with_test(path, layout, references=references, test=test)
    check_trainable(data)
    if data.trained_on == "simulated":
        notes.append("These spectra are simulated: the scores prove nothing about real samples.")

    counts = _band_counts(bands or (), len(data.axis))
    if sweep:
        counts |= {min(count, len(data.axis)) for count in methods.SWEEP}
    settings = methods.MethodSettings(options_file, as_published, sorted(counts))
    usual_names = methods.ON_CAMM_BANDS if counts else methods.usual_methods(usual.recipe, data)
    chosen = methods.find_methods(names or usual_names, settings)

    tests = (
        {each.name: test_data.for_target(each) for each in test_data.targets} if test_data else {}
    )
    if not as_json:
        print(plain("\n".join(notes)), flush=True)
    comparisons = []
    for target in data.targets:
        with showing_progress() as progress:
            comparison = trial.compare(
                data.for_target(target),
                chosen,
                folds=folds,
                seed=seed,
                test=tests.get(target.name),
                progress=progress,
            )
        comparisons.append(comparison)
        if not as_json:
            tables.print_comparison(comparison)
    whole = {"trained_on": data.trained_on, "seed": seed, "notes": notes, "targets": comparisons}
    typer.echo(msgspec.json.encode(whole) if as_json else f"\n{tables.LEGEND}")


def _band_counts(texts: Sequence[str], points: int) -> set[int]:
    counts: set[int] = set()
    for text in texts:
        match = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", text.strip())
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= low <= high <= points:
            raise InvalidInputError(
                f"--bands cannot be {excerpt(text)}.",
                f"Give a count such as 35, or a range such as 3-50, within the {points} points "
                "of these spectra.",
            )
        counts.update(range(low, high + 1))
    return counts
