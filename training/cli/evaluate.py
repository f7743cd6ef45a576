from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.options import (
    DEFAULT_DATABASE_URL,
    DEFAULT_STORE,
    DatabaseOption,
    JsonOption,
    StoreOption,
)
from app.errors import NotFoundError, excerpt
from training.cli.options import JoinInOrderOption

if TYPE_CHECKING:
    from app.models.model import Model
    from app.prediction.correction import Correction, Versioned

command = typer.Typer()


@command.command()
def evaluate(
    task: str,
    file: Annotated[Path, typer.Argument(help="A file or folder of spectra with lab values.")],
    version: Annotated[int | None, typer.Option(help="Default: the serving one.")] = None,
    references: Annotated[
        Path | None, typer.Option(help="Lab values in a file of their own.")
    ] = None,
    join_in_order: JoinInOrderOption = False,
    instrument_id: Annotated[
        str | None, typer.Option(help="Apply this instrument's correction, as the service would.")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
    as_json: JsonOption = False,
) -> None:
    """Score a model on new labelled spectra. Nothing is recorded."""
    import msgspec

    from app.cli.terminal import plain, print_table
    from app.models.store import ModelStore
    from training.evaluation import test_set as evaluation
    from training.evaluation.new_data import load_for_model
    from training.wording import Text

    model = ModelStore(store).load(task, version)
    data, notes = load_for_model(model, file, references, join_in_order=join_in_order)
    if instrument_id is None:
        outputs = model.run(data.spectra, data.covariates)
    else:
        found = _correction(model, instrument_id, store, database_url)
        outputs = found.rule.after(model.run(found.rule.before(data.spectra), data.covariates))
        notes.append(f"Correction {found.version} of {instrument_id} was applied.")
    results = model.judge(outputs, data.covariates)
    scored = evaluation.evaluate(data, outputs, results)
    if "simulated" in (model.identity.trained_on, data.trained_on):
        what = "The model learned from" if data.trained_on == "measured" else "These are"
        notes.append(f"{what} simulated spectra: the scores prove nothing about real samples.")
    if as_json:
        targets = {
            name: {"answered": score.answered, "all_scans": score.all_scans}
            for name, score in scored.targets.items()
        }
        whole = {"scans": scored.scans, "statuses": scored.statuses, "targets": targets}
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
                    "RMSEP" if key == "rmse" else str(Text(key)),
                    *(evaluation.show_metric(each, key) for each in columns.values()),
                ]
                for key in evaluation.METRICS
                if any(key in each for each in columns.values())
            ],
        )
    rejected = [result for result in results if result.status == "rejected"]
    if rejected:
        notes.append(f"The first rejected scan's reason: {' '.join(rejected[0].reasons)}")
    if notes:
        typer.echo(plain("\n" + "\n".join(notes)))


def _correction(
    model: "Model", instrument_id: str, store: Path, database_url: str
) -> "Versioned[Correction]":
    from app.cli.context import open_history
    from app.prediction.rules import load_task_rules

    with open_history(database_url, store, create=False) as database, database.read() as connection:
        instruments = load_task_rules(connection, model.identity.task).instruments
    if (found := instruments.correction(model.identity.sha256, instrument_id)) is None:
        raise NotFoundError(
            f"The instrument {excerpt(instrument_id)} has no correction for {model.name}.",
            f"`overtone corrections list {model.identity.task}` shows those that do. Without "
            "--instrument-id, the scans are scored as they are.",
        )
    return found
