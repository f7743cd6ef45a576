from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.options import (
    DEFAULT_DATABASE_URL,
    DEFAULT_STORE,
    CovariateOption,
    DatabaseOption,
    JsonOption,
    StoreOption,
)
from app.cli.results import prediction_cell
from app.cli.terminal import local_actor, plain, print_table
from app.errors import InvalidInputError
from app.history.database import Database
from app.history.schema import open_database
from app.history.writing import encode_json, write_entry
from app.imaging.envi import is_header
from app.models.model import Model
from app.models.result import Reply
from app.models.store import ModelStore
from app.prediction import pipeline
from app.prediction.rules import load_rules
from app.prediction.submission import Submission, admit, make_entry
from app.roles import Caller, Role
from app.spectra.given_fields import described, given_fields, parse_description
from app.spectra.readers import read_file
from app.spectra.spectrum import Spectrum

command = typer.Typer()

CUBE_DATA = ("", ".raw", ".dat", ".img", ".bil", ".bip", ".bsq")

Text = Annotated[str | None, typer.Option(help="Replaces the file's own.")]
Unstated = Annotated[str | None, typer.Option(help="Where the file does not say.")]


def _for_cubes(meaning: str, *names: str) -> Any:
    return typer.Option(*names, help=meaning, rich_help_panel="Cubes")


@command.command()
def predict(
    task: str,
    files: Annotated[list[Path], typer.Argument(help="Spectra, or the .hdr files of cubes.")],
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    version: Annotated[int | None, typer.Option(help="Instead of the serving one.")] = None,
    sample_id: Text = None,
    instrument_id: Text = None,
    lot: Text = None,
    quantity: Unstated = None,
    axis_unit: Unstated = None,
    covariate: CovariateOption = None,
    white: Annotated[Path | None, _for_cubes("The white frame's .hdr.")] = None,
    dark: Annotated[Path | None, _for_cubes("The dark frame's .hdr.")] = None,
    map_path: Annotated[Path | None, _for_cubes("A .png or a folder for maps.", "--map")] = None,
    target: Annotated[str | None, _for_cubes("Which class target to map.")] = None,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Predict from files without a server. The results are kept in history, like any other."""
    model = ModelStore(store).load(task, version)
    names = {"sample_id": sample_id, "instrument_id": instrument_id, "lot": lot}
    fields = given_fields(covariate, **names, quantity=quantity, axis_unit=axis_unit)
    description = parse_description(fields, ())
    if _are_cubes(files):
        from app.cli.cubes import predict_cubes

        with open_database(database_url) as database:
            return predict_cubes(
                database,
                model,
                files,
                description=description,
                white=white,
                dark=dark,
                map_path=map_path,
                as_json=as_json,
                target=target,
            )
    if white or dark or map_path or target:
        raise InvalidInputError("--white, --dark, --map and --target are for cubes only.")
    spectra = [described(spectrum, description) for path in files for spectrum in read_file(path)]
    with open_database(database_url) as database:
        reply = _answer(database, model, spectra)
    return typer.echo(encode_json(reply)) if as_json else _print(reply)


def _are_cubes(files: list[Path]) -> bool:
    kinds = set()
    for path in files:
        with path.open("rb") as file:
            kinds.add(is_header(file.read(256)))
        if path.suffix.lower() in CUBE_DATA and path.with_suffix(".hdr").is_file():
            raise InvalidInputError(f"{path} is a cube's data.", "Give its .hdr file instead.")
    if len(kinds) > 1:
        raise InvalidInputError(
            "Some of the files are cubes' headers and some are not.",
            "Give a cube by its .hdr file alone, and spectra in a command of their own.",
        )
    return True in kinds


def _answer(database: Database, model: Model, spectra: list[Spectrum]) -> Reply:
    with database.read() as connection:
        rules = load_rules(connection)
    task = model.identity.task
    submission = Submission(task, spectra, Caller(local_actor(), Role.ADMIN), "cli")
    admitted = admit(submission, model)
    results = pipeline.predict(model, admitted, rules.for_task(task))
    reply, entry = make_entry(submission, model, rules, admitted, results)
    write_entry(database, entry)
    return reply


def _print(reply: Reply) -> None:
    model = reply.model
    typer.echo(f"{model.task} version {model.version}, trained on {model.trained_on} spectra")
    targets = list({name: None for result in reply.results for name in result.predictions or ()})
    names = [result.sample_id or f"#{index}" for index, result in enumerate(reply.results)]
    print_table(
        ["Sample", "Status", *targets, "Verdict"],
        [
            [
                name,
                result.status,
                *(prediction_cell((result.predictions or {}).get(target)) for target in targets),
                result.verdict or "-",
            ]
            for name, result in zip(names, reply.results, strict=True)
        ],
    )
    for name, result in zip(names, reply.results, strict=True):
        for reason in result.reasons:
            typer.echo(plain(f"{name}: {reason}"))
