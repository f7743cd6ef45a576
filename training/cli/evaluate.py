from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_STORE, JsonOption, StoreOption

command = typer.Typer()


@command.command()
def evaluate(
    task: str,
    file: Annotated[Path, typer.Argument(help="A file or folder of spectra with lab values.")],
    version: Annotated[int | None, typer.Option(help="Default: the serving one.")] = None,
    references: Annotated[
        Path | None, typer.Option(help="Lab values in a file of their own.")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Score a model on new labelled spectra. Nothing is recorded."""
    import msgspec

    from app.cli.terminal import plain, print_table
    from app.models.store import ModelStore
    from training.evaluation import test_set as evaluation
    from training.evaluation.new_data import load_for_model

    model = ModelStore(store).load(task, version)
    data, notes = load_for_model(model, file, references)
    outputs = model.run(data.spectra, data.covariates)
    results = model.judge(outputs, data.covariates)
    scored = evaluation.evaluate(data, outputs, results)
    if "simulated" in (model.identity.trained_on, data.trained_on):
        what = "The model learned from" if data.trained_on == "measured" else "These are"
        notes.append(f"{what} simulated spectra: the scores prove nothing about real samples.")
    if as_json:
        whole = {"scans": scored.scans, "statuses": scored.statuses, "targets": scored.targets}
        typer.echo(msgspec.json.encode({"model": model.identity, **whole, "notes": notes}))
        return

    counts = ", ".join(f"{count} {status}" for status, count in scored.statuses.items())
    typer.echo(plain(f"{model.name} on {scored.scans} scans: {counts}."))
    for name, score in scored.targets.items():
        columns = {"Answered": score.answered}
        if scored.statuses["rejected"]:
            columns["With the rejected"] = score.all_scans
        typer.echo()
        print_table(
            [name, *columns],
            [
                [
                    "RMSEP" if key == "rmse" else label,
                    *(evaluation.show_metric(each, key) for each in columns.values()),
                ]
                for key, label in evaluation.METRIC_NAMES.items()
                if any(key in each for each in columns.values())
            ],
        )
    rejected = [result for result in results if result.status == "rejected"]
    if rejected:
        notes.append(f"The first rejected scan's reason: {' '.join(rejected[0].reasons)}")
    if notes:
        typer.echo(plain("\n" + "\n".join(notes)))
